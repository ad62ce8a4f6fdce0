//! Racing whole commands.

use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Where the races keep their lists, filters and peers: `bench` in Cargo's target directory.
pub fn scratch() -> PathBuf {
    let directory = programs().with_file_name("bench");
    std::fs::create_dir_all(&directory).expect("the target directory is writable");
    directory
}

fn programs() -> PathBuf {
    std::env::current_exe()
        .ok()
        .and_then(|race| Some(race.parent()?.to_owned()))
        .expect("a race has a path")
}

/// A program and its arguments, separated by spaces, to run in [`scratch`]. The release build of
/// `bloomline` and the peers installed under `scratch` come first on its path.
pub fn command(line: &str) -> Command {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path =
        [programs(), scratch().join("bin")].into_iter().chain(std::env::split_paths(&inherited));
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command
        .args(words)
        .current_dir(scratch())
        .env("PATH", std::env::join_paths(path).expect("it was a path"));
    command
}

/// Runs a command with its output discarded. Exit status 1, grep's "none", is not a failure.
pub fn run(command: &mut Command) {
    let status = command
        .stdout(Stdio::null())
        .status()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?}: {status}");
}

/// Runs a command, and returns what it printed.
pub fn output(command: &mut Command) -> Vec<u8> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(matches!(output.status.code(), Some(0 | 1)), "{command:?}: {}", output.status);
    output.stdout
}

/// Runs a command, and counts the lines that it printed.
pub fn lines_printed(command: &mut Command) -> usize {
    output(command).iter().filter(|&&byte| byte == b'\n').count()
}
