//! One server process.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use redis::{Connection, FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::{Launcher, free_port, wait_until};

const DEFAULTS: &str = "--bind 127.0.0.1 --enable-debug-command yes --enable-module-command yes \
                        --repl-diskless-sync-delay 0";

/// A running server with a folder of its own.
#[derive(Debug)]
pub struct Server {
    command: Command,
    child: Child,
    port: u16,
    dir: TempDir,
}

impl Server {
    /// `more` gives further arguments for each attempt, from its port.
    pub(crate) fn start(launcher: &Launcher, more: impl Fn(u16) -> Vec<String>) -> Self {
        let mut log = String::new();
        // Another process may take a port between our choosing it and the server's binding it.
        for _ in 0..5 {
            let (port, dir) = (free_port(), TempDir::new().expect("a temporary folder"));
            let mut command = Command::new(&launcher.binary);
            command.current_dir(&dir).args(DEFAULTS.split_whitespace()).args(["--save", ""]);
            command.args(["--port", &port.to_string()]).args(more(port)).args(&launcher.args);
            let child = spawn(&mut command, dir.path());
            let mut server = Self { command, child, port, dir };
            if server.comes_up() {
                return server;
            }
            log = server.log();
            if !log.contains("Address already in use") {
                break;
            }
        }
        panic!("{:?} did not start:\n{log}", launcher.binary);
    }

    /// Reads the log, because whatever answers on the port may be someone else's server.
    fn comes_up(&mut self) -> bool {
        let mut is_ready = false;
        wait_until("the server is ready", || {
            is_ready = self.log().contains("Ready to accept connections");
            is_ready || !self.is_running()
        });
        is_ready
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// `redis://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The folder of its snapshots and append-only files.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// What it has printed since it last started.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir().join("log")).expect("the log")).into_owned()
    }

    /// A new connection.
    pub fn connection(&self) -> Connection {
        self.connect().unwrap_or_else(|error| panic!("{error}\n{}", self.log()))
    }

    fn connect(&self) -> RedisResult<Connection> {
        redis::Client::open(self.url())?.get_connection()
    }

    /// Runs a command on a new connection.
    pub fn try_call<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connect()?)
    }

    /// Runs a command that must succeed.
    pub fn call<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_call(words).unwrap_or_else(|error| panic!("{words:?}: {error}"))
    }

    /// One field of `INFO everything`, such as `used_memory`.
    pub fn info(&self, field: &str) -> Option<String> {
        let info: String = self.call(&["INFO", "everything"]);
        info.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.to_owned()))
    }

    /// Starts a replica of this server with `launcher`, and waits for its first copy.
    pub fn replica(&self, launcher: &Launcher) -> Self {
        let primary = ["--replicaof", "127.0.0.1", &self.port.to_string()].map(String::from);
        let replica = Self::start(launcher, |_| primary.to_vec());
        replica.catch_up_with(self);
        replica
    }

    /// Waits until this replica has applied all that `primary` has written so far.
    pub fn catch_up_with(&self, primary: &Self) {
        let offset = |server: &Self| server.info("master_repl_offset")?.parse::<u64>().ok();
        let goal = offset(primary);
        wait_until("the replica has caught up", || {
            self.try_call::<String>(&["PING"]).is_ok()
                && self.info("master_link_status").as_deref() == Some("up")
                && offset(self) >= goal
        });
    }

    /// False once it has exited or been killed.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("the server's status").is_none()
    }

    /// Ends it as a crash would.
    pub fn kill(&mut self) {
        // Either call fails only if the process has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it, and starts it again on the same port and folder.
    pub fn restart(&mut self) {
        self.kill();
        self.child = spawn(&mut self.command, self.dir.path());
        assert!(self.comes_up(), "the server did not restart:\n{}", self.log());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(command: &mut Command, dir: &Path) -> Child {
    let log = File::create(dir.join("log")).expect("a log file");
    command.stdin(Stdio::null()).stderr(log.try_clone().expect("a second handle")).stdout(log);
    command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()))
}
