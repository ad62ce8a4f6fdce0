//! The real Redisson, behind `crates/redis/tests/java/Driver.java`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Server;

/// A Java process that is connected to a server.
#[derive(Debug)]
pub struct Java {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Java {
    /// Starts the driver that `crates/redis/tests/setup.sh` left in Cargo's target directory.
    pub fn start(server: &Server) -> Self {
        let program = std::env::current_exe().expect("a program has a path");
        let mut homes = program.ancestors().map(|directory| directory.join("redisson"));
        let home = homes.find(|home| home.join("Driver.class").exists());
        let home = home.expect("no Redisson: scripts/test installs it");
        let class_path = std::env::join_paths([home.join("*"), home]).expect("a plain path");
        let mut child = Command::new("java")
            .arg("-cp")
            .arg(class_path)
            .args(["Driver", &server.url()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("java starts");
        Self { replies: BufReader::new(child.stdout.take().expect("a pipe")), child }
    }

    /// Runs one of the driver's commands.
    pub fn call(&mut self, words: &[&str]) -> String {
        let input = self.child.stdin.as_mut().expect("a pipe");
        writeln!(input, "{}", words.join("\t")).expect("the driver is running");
        let mut reply = String::new();
        self.replies.read_line(&mut reply).expect("the driver prints text");
        assert!(!reply.is_empty(), "the driver failed on {words:?}");
        reply.trim_end().to_owned()
    }
}

impl Drop for Java {
    fn drop(&mut self) {
        // Either call fails only if the process has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
