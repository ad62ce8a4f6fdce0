//! Running the real binary in a folder of its own.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

pub(crate) struct Sandbox(tempfile::TempDir);

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn piped(&self, mut command: Command) -> Child {
        command
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// `bloomline` with arguments separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bloomline"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    /// Starts it with all three streams piped.
    pub(crate) fn spawn(&self, arguments: &str) -> Child {
        self.piped(self.command(arguments))
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    /// Runs `bloomline` with `input` on its standard input.
    pub(crate) fn feed(&self, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
        finish(self.spawn(arguments), input.as_ref())
    }

    /// Runs a Bash script with `bloomline` on its path.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_bloomline")).with_file_name("");
        let mut command = Command::new("bash");
        command
            .args(["-c", script])
            .env("PATH", format!("{}:{}", programs.display(), env!("PATH")));
        finish(self.piped(command), b"")
    }

    pub(crate) fn info(&self, filter: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("info {filter} --json")).ok()).unwrap()
    }
}

/// Sends a child the rest of its input, and waits for it.
pub(crate) fn finish(mut child: Child, input: &[u8]) -> Ran {
    let stdin = child.stdin.take();
    thread::scope(|scope| {
        // The child may rightly stop reading.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Ran { code: output.status.code(), stdout: output.stdout, stderr }
    })
}

impl Ran {
    /// Asserts the exit status, and returns the output.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    pub(crate) fn ok(self) -> String {
        self.exits(0)
    }

    /// Asserts an error whose message has `cause` in it.
    #[track_caller]
    pub(crate) fn fails(self, cause: &str) {
        assert!(self.stderr.contains(cause), "no {cause:?} in {:?}", self.stderr);
        self.exits(2);
    }
}

/// One address a line.
pub(crate) fn addresses(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!("user{number}@example.org\n")).collect()
}
