//! The commands and code that the docs show.

use std::process::Command;

use test_servers::{Launcher, Page, our_module};

use crate::support::*;

fn printed(command: &mut Command) -> String {
    let output = command.output().expect("scripts/test installs the client");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_page_starts_a_server_uses_it_and_copies_a_filter() {
    let page = Page::read("module.md", &["sh", "console", "console", "python"]);

    // A release build would take a minute, so the one for the tests stands in.
    let start = page.code("sh");
    let (build, arguments) = start.split_once("\nredis-server ").unwrap();
    assert_eq!(build, concat!("cargo build --release --package ", env!("CARGO_PKG_NAME")));
    let built = our_module().parent().unwrap().display().to_string();
    let arguments = arguments.split_whitespace().map(|word| word.replace("target/release", &built));
    let (old, new) = (Launcher::new().args(arguments).server(), server());

    let (script, shown) = page.console();
    let script = format!("redis-cli() {{ command redis-cli -u {} \"$@\"; }}\n{script}", old.url());
    assert_eq!(printed(Command::new("bash").args(["-c", &script])), shown);

    let call = "import sys, redis; copy_filter(*map(redis.from_url, sys.argv[1:]), 'seen')";
    let mut python = Command::new(target().join("redis-py/bin/python"));
    printed(python.args(["-c", &(page.code("python") + call), &old.url(), &new.url()]));
    assert_eq!(digest(&new), digest(&old));
}
