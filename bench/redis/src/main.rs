//! Shared filters against the real Redisson, on servers that the race starts.
//!
//!     bench/run redis [calls] [lists] [width] [commands] [cluster] [KEYS]

mod calls;
mod cluster;
mod commands;
mod lists;
mod width;

use harness::keys;

const RATE: f64 = 0.01;

fn main() {
    let named = |part: &str| std::env::args().any(|arg| arg == part);
    let all = !["calls", "lists", "width", "commands", "cluster"].into_iter().any(named);
    if all || named("calls") {
        calls::race(harness::sizes(&[10_000_000])[0]);
    }
    if all || named("lists") {
        lists::race(harness::sizes(&[10_000_000])[0]);
    }
    if all || named("width") {
        width::race();
    }
    if all || named("commands") {
        commands::race();
    }
    // It takes 4 GB of memory and 8 GB of disk, so it runs only when asked.
    if named("cluster") {
        cluster::build(harness::sizes(&[1_000_000_000])[0]);
    }
}

/// Writes the addresses with these numbers to a list, and returns its path and its text.
fn list(name: &str, numbers: impl IntoIterator<Item = u64>) -> (String, Vec<u8>) {
    let (path, text) = (harness::shell::scratch().join(name), keys::lines(numbers, keys::address));
    std::fs::write(&path, &text).expect("room for a list");
    (path.display().to_string(), text)
}

fn count(answers: &[bool]) -> usize {
    answers.iter().filter(|&&answer| answer).count()
}
