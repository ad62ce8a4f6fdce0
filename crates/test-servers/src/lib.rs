//! Real Redis and Valkey servers on free loopback ports. Each ends when it is dropped, and every
//! failure is a panic.
//!
//! ```
//! let server = test_servers::Launcher::new().args(["--maxmemory", "10mb"]).server();
//! assert_eq!(server.call::<String>(&["ECHO", "hello"]), "hello");
//! ```

mod cluster;
mod page;
mod redisson;
mod server;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use page::Page;
pub use redisson::Java;
pub use server::Server;

/// Which program to start, and how.
#[derive(Clone, Debug)]
pub struct Launcher {
    binary: OsString,
    args: Vec<OsString>,
}

impl Default for Launcher {
    fn default() -> Self {
        let binary = std::env::var_os("BLOOMLINE_TEST_SERVER");
        Self { binary: binary.unwrap_or_else(|| "redis-server".into()), args: Vec::new() }
    }
}

impl Launcher {
    /// Starts the program named by `BLOOMLINE_TEST_SERVER`, or else `redis-server`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads a module. Arguments that are added next are its own, up to the first with `--`.
    pub fn module(self, path: impl Into<OsString>) -> Self {
        self.args(["--loadmodule".into(), path.into()])
    }

    /// Adds arguments, such as `["--maxmemory", "10mb"]`. They overrule the defaults.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Starts one server, which saves nothing unless told to and allows `DEBUG` and `MODULE`.
    pub fn server(&self) -> Server {
        Server::start(self, |_| Vec::new())
    }

    /// Starts a cluster, and waits until it serves every slot and its replicas are in step.
    pub fn cluster(&self, primaries: usize, replicas_each: usize) -> Cluster {
        Cluster::start(self, primaries, replicas_each)
    }
}

/// bloomline's `BF.*` module, which Cargo leaves beside a test or a race.
pub fn our_module() -> PathBuf {
    let name = format!("{DLL_PREFIX}bloomline_module{DLL_SUFFIX}");
    std::env::current_exe().expect("a program has a path").with_file_name(name)
}

/// Polls until `done`, and panics after a minute.
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !done() {
        assert!(Instant::now() < deadline, "waited a minute in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a loopback port");
    listener.local_addr().expect("a bound address").port()
}
