//! Getting a request to the node that holds its key, and deciding when to send it again.
//!
//! The `redis` crate has a cluster client, but it resends a request whose reply was lost. A second
//! copy of an add calls every key old, and a deduper would silently drop them.

mod node;
mod request;
mod slots;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, io};

use redis::{FromRedisValue, RedisError, RedisResult, Value};
use tokio::time::{Instant, sleep, timeout_at};

use self::node::Node;
pub(crate) use self::request::{Lua, Request, lua, on};
use self::slots::Slots;
pub(crate) use self::slots::{SLOTS, slot_of};
use crate::{Error, Result};

/// Connections to a server, or to all the nodes of a cluster. Clones share them.
///
/// It follows slots as they move, reconnects, and waits for a failover, all within a time-out.
///
/// ```
/// # let server = test_servers::Launcher::new().server();
/// # let url = server.url();
/// # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
/// use bloomline_redis::{Client, Settings};
///
/// let client = Client::connect(&url).await?;
/// let seen = client.create("seen", Settings::new().capacity(1000)).await?;
/// assert!(seen.insert("a").await?);
/// assert!(seen.contains("a").await?);
/// # Ok::<(), bloomline_redis::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Client {
    slots: Arc<Mutex<Slots>>,
    pub(crate) timeout: Duration,
}

/// How an attempt went wrong.
enum Failure {
    /// The request did not leave.
    Unsent(RedisError),
    /// It may have taken effect.
    Unanswered(RedisError),
    /// The node replied with an error.
    Refused(RedisError),
}

impl Client {
    /// Connects to a server, or to a cluster through any one node, with a time-out of ten seconds.
    ///
    /// The URL is `redis://[USER:PASSWORD@]HOST[:PORT][/DB]`, `rediss://` for TLS, or `unix://PATH`.
    pub async fn connect(url: &str) -> Result<Self> {
        let server = redis::Client::open(url).map_err(Error::Url)?;
        Self::connect_with(server, Duration::from_secs(10)).await
    }

    /// Connects with the `redis` crate's settings, such as client certificates. The time-out
    /// bounds each request, with all of its retries.
    pub async fn connect_with(server: redis::Client, timeout: Duration) -> Result<Self> {
        let seed = Arc::new(Node::new(server));
        let mut slots = Slots::new(Arc::clone(&seed));
        let greeting = async {
            let mut greeting = redis::pipe();
            greeting.cmd("CLUSTER").arg("SLOTS");
            match request::outcome(seed.link().await?.send(&greeting).await?) {
                Ok(ranges) => slots.learn(&request::parse::<Vec<_>>(ranges)?),
                Err(error) if error.code() == Some("NOAUTH") => Err(error),
                // It is no cluster, or will not tell.
                Err(_) => Ok(()),
            }
        };
        let greeted = by(Instant::now() + timeout, greeting).await;
        greeted.map_err(|cause| Error::Connect { node: seed.address().to_string(), cause })?;
        Ok(Self { slots: Arc::new(Mutex::new(slots)), timeout })
    }

    /// The same servers, for another runtime: a connection works only while the one that made it runs.
    pub(crate) fn unconnected(&self) -> Self {
        Self { slots: Arc::new(Mutex::new(self.slots().unconnected())), timeout: self.timeout }
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().expect("no panic holds the lock")
    }

    /// The error for a key that is not where it should be.
    pub(crate) fn lost(&self, key: &str) -> Error {
        let node = self.slots().owner(slot_of(key)).address().to_string();
        Error::Lost { node, key: key.to_owned() }
    }

    /// Sends a request until a node takes it, it is refused for good, or time runs out.
    pub(crate) async fn send<T: FromRedisValue>(&self, mut request: Request<'_>) -> Result<T> {
        let key = request.key;
        let (slot, deadline) = (slot_of(key), Instant::now() + self.timeout);
        let failed = |node: &Node, cause| Error::Node {
            node: node.address().to_string(),
            key: key.to_owned(),
            cause,
        };
        // The first trouble names the cause; what follows is other nodes' hearsay.
        let mut trouble = None;
        let (mut importer, mut lacks_script, mut tries) = (None, false, 0);
        loop {
            let is_asking = importer.is_some();
            let node = importer.take().unwrap_or_else(|| self.slots().owner(slot));
            let cause = match self.attempt(&node, &request, is_asking, lacks_script, deadline).await
            {
                Ok(reply) => return request::parse(reply).map_err(|cause| failed(&node, cause)),
                Err(Failure::Unanswered(cause)) if !request.is_repeatable => {
                    self.slots().avoid(&node, slot);
                    let (node, key) = (node.address().to_string(), key.to_owned());
                    return Err(Error::Unanswered { node, key, cause });
                }
                Err(Failure::Unsent(cause) | Failure::Unanswered(cause)) => {
                    self.slots().avoid(&node, slot);
                    Some(cause)
                }
                Err(Failure::Refused(cause)) => match (cause.code(), redirection(&node, &cause)) {
                    (Some("ASK"), Some(next)) => {
                        importer = Some(self.slots().follow(next, None));
                        None
                    }
                    (_, Some(next)) => {
                        self.slots().follow(next, Some(slot));
                        None
                    }
                    (Some("NOSCRIPT"), _) if !lacks_script => {
                        lacks_script = true;
                        None
                    }
                    (Some("OOM"), _) if request.only_reads => {
                        request = request.as_script();
                        None
                    }
                    (Some("TRYAGAIN" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "BUSY"), _) => {
                        Some(cause)
                    }
                    (Some("CROSSSLOT"), _) => return Err(Error::Slots { key: key.into() }),
                    _ => return Err(failed(&node, cause)),
                },
            };
            trouble = trouble.or_else(|| Some(failed(&node, cause?)));
            tries += 1;
            let pause = Duration::from_millis(if tries < 3 { 0 } else { 1 << tries.min(7) });
            if Instant::now() + pause >= deadline {
                return Err(trouble.unwrap_or_else(|| failed(&node, timed_out())));
            }
            if !pause.is_zero() {
                sleep(pause).await;
            }
        }
    }

    async fn attempt(
        &self,
        node: &Node,
        request: &Request<'_>,
        is_asking: bool,
        lacks_script: bool,
        deadline: Instant,
    ) -> Result<Value, Failure> {
        // A host that has vanished must leave time to ask another.
        let soon = deadline.min(Instant::now() + self.timeout / 2);
        let link = by(soon, node.link()).await.map_err(Failure::Unsent)?;
        let give_up = |_: &RedisError| link.give_up();
        if let Some(lua) = request.lua.filter(|_| lacks_script) {
            let mut load = redis::pipe();
            load.cmd("SCRIPT").arg("LOAD").arg(lua.source);
            let loaded = by(deadline, link.send(&load)).await.inspect_err(give_up);
            request::outcome(loaded.map_err(Failure::Unsent)?).map_err(Failure::Refused)?;
        } else if !request.is_repeatable {
            by(deadline, link.wake()).await.inspect_err(give_up).map_err(Failure::Unsent)?;
        }
        let asking = is_asking.then(|| request.asking());
        let replies = by(deadline, link.send(asking.as_ref().unwrap_or(&request.commands))).await;
        let outcome = request::outcome(replies.inspect_err(give_up).map_err(Failure::Unanswered)?);
        outcome.map_err(|cause| {
            if cause.code() == Some("READONLY") {
                // A primary has been demoted, and its host name may now lead to the new one.
                link.give_up();
            }
            Failure::Refused(cause)
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// The node that a `MOVED` or an `ASK` points to.
fn redirection(from: &Node, error: &RedisError) -> Option<Node> {
    let (host, port) = error.redirect_node()?.0.rsplit_once(':')?;
    from.neighbour(host, port.parse().ok()?).ok()
}

async fn by<T>(deadline: Instant, work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    timeout_at(deadline, work).await.unwrap_or_else(|_| Err(timed_out()))
}

fn timed_out() -> RedisError {
    io::Error::from(io::ErrorKind::TimedOut).into()
}
