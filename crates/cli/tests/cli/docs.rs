//! The commands in the docs print what the docs show.

use test_servers::{Launcher, Page};

use crate::support::Sandbox;

/// Exit status 1 is an answer, and `cargo run` stands for the program that is built already.
const PRELUDE: &str = r#"bloomline() { command bloomline "$@" || [ $? = 1 ]; }
cargo() { [ "${*:1:5}" = "run --release -p bloomline-cli --" ] && bloomline "${@:6}"; }
"#;

/// Runs a script in a folder that has the samples, and returns what it printed.
fn run(script: &str) -> String {
    let dir = Sandbox::new();
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples");
    std::os::unix::fs::symlink(samples, dir.path("samples")).unwrap();
    dir.shell(&format!("{PRELUDE}{script}")).ok()
}

fn readme() -> Page {
    Page::read("../README.md", &["sh", "rust", "console", "console", "console"])
}

#[test]
fn the_pages_show_real_output() {
    let server = Launcher::new().server();
    server.call::<()>(&["ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all"]);
    let address = format!("127.0.0.1:{}", server.port());
    for page in [
        readme(),
        Page::read("../README.zh-CN.md", &["sh", "console", "console"]),
        Page::read("command-line.md", &["console"; 3]),
        Page::read("deleting.md", &["console"; 4]),
        Page::read("keys.md", &["console"; 3]),
        Page::read("compact.md", &["console", "rust", "text", "text"]),
        Page::read("other-systems.md", &["console", "rust"]),
        Page::read("redis.md", &["console", "rust"]),
    ] {
        server.call::<()>(&["FLUSHALL"]);
        let (script, shown) = page.console();
        let script = script.replace("localhost:6379", &address);
        assert_eq!(script.matches("redis://").count(), script.matches(&address).count());
        assert_eq!(run(&script), shown, "{script}");
    }
}

#[test]
fn the_readmes_first_command_prints_each_page_once() {
    let printed = run(readme().code("sh").lines().next().unwrap());
    assert!(printed.lines().count() == 4 && readme().console().1.contains(&printed));
}
