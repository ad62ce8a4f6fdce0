//! Runs `race.py` on the keys that the other races use, or `width.py`, which makes its own.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Command;

use harness::{keys, shell};

fn main() -> io::Result<()> {
    if std::env::args().nth(1).as_deref() == Some("width") {
        return run("width.py", std::env::args().skip(2));
    }
    let scratch = shell::scratch();
    let (members, queries) = (scratch.join("python-members"), scratch.join("python-queries"));
    for len in harness::sizes(&[2_000_000]) {
        std::fs::write(&members, keys::lines(0..len, keys::address))?;
        std::fs::write(&queries, keys::lines(keys::queries(len, len), keys::address))?;
        run("race.py", [&members, &queries])?;
    }
    Ok(())
}

fn run(script: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> io::Result<()> {
    let status = Command::new(shell::scratch().join("python/bin/python"))
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script))
        .args(arguments)
        .status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{script}: {status}"))) }
}
