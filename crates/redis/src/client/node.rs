//! One server, and the connection to it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr, Pipeline, RedisError, RedisResult, Value};

/// After so long, a server or a firewall may have closed a connection unnoticed.
const IDLE: Duration = Duration::from_millis(500);

pub(super) struct Node {
    client: redis::Client,
    link: tokio::sync::Mutex<Option<Arc<Link>>>,
}

/// A connection that any number of requests share.
pub(super) struct Link {
    connection: MultiplexedConnection,
    /// `None` once it has failed.
    last_reply: Mutex<Option<Instant>>,
}

impl Node {
    pub(super) fn new(client: redis::Client) -> Self {
        Self { client, link: tokio::sync::Mutex::default() }
    }

    pub(super) fn unconnected(&self) -> Self {
        Self::new(self.client.clone())
    }

    pub(super) fn address(&self) -> &ConnectionAddr {
        self.client.get_connection_info().addr()
    }

    /// Another node of the cluster, with this one's password and certificates. A node that does
    /// not know a host means its own.
    pub(super) fn neighbour(&self, new_host: &str, new_port: u16) -> RedisResult<Self> {
        let mut address = self.address().clone();
        match &mut address {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                if !matches!(new_host, "" | "?") {
                    new_host.trim_matches(['[', ']']).clone_into(host);
                }
                *port = new_port;
            }
            _ => address = ConnectionAddr::Tcp(new_host.to_owned(), new_port),
        }
        let info = self.client.get_connection_info().clone().set_addr(address);
        redis::Client::open(info).map(Self::new)
    }

    /// The connection, made afresh if the last one failed.
    pub(super) async fn link(&self) -> RedisResult<Arc<Link>> {
        let mut slot = self.link.lock().await;
        if let Some(link) = slot.as_ref().filter(|link| link.last_reply().is_some()) {
            return Ok(Arc::clone(link));
        }
        // The client has one deadline for all the steps of a request.
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await;
        let connection = connection.map_err(without_arguments)?;
        let link = Link { connection, last_reply: Mutex::new(Some(Instant::now())) };
        Ok(Arc::clone(slot.insert(Arc::new(link))))
    }
}

/// A server that lacks `HELLO` or `AUTH` quotes their arguments, and so the password.
fn without_arguments(error: RedisError) -> RedisError {
    match error.to_string().split_once(", with args") {
        Some((start, _)) => (error.kind(), "the login was refused", start.to_owned()).into(),
        None => error,
    }
}

impl Link {
    fn last_reply(&self) -> Option<Instant> {
        *self.last_reply.lock().expect("no panic holds the lock")
    }

    /// Makes the next request connect again.
    pub(super) fn give_up(&self) {
        *self.last_reply.lock().expect("no panic holds the lock") = None;
    }

    /// Finds out that an idle connection is dead while nothing is yet at stake.
    pub(super) async fn wake(&self) -> RedisResult<()> {
        if self.last_reply().is_none_or(|last| last.elapsed() > IDLE) {
            self.send(redis::pipe().cmd("PING")).await?;
        }
        Ok(())
    }

    /// Fails only if the connection does. A server's refusals are among the replies.
    pub(super) async fn send(&self, commands: &Pipeline) -> RedisResult<Vec<Value>> {
        let replies =
            self.connection.clone().send_packed_commands(commands, 0, commands.len()).await;
        let mut last_reply = self.last_reply.lock().expect("no panic holds the lock");
        *last_reply = last_reply.filter(|_| replies.is_ok()).map(|_| Instant::now());
        replies
    }
}
