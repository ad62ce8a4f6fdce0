//! Writes the keys that the other races use, and runs `race.py` on them.

use std::process::{Command, ExitCode};

use harness::{keys, shell};

fn main() -> std::io::Result<ExitCode> {
    let scratch = shell::scratch();
    let (members, queries) = (scratch.join("python-members"), scratch.join("python-queries"));
    for len in harness::sizes(&[2_000_000]) {
        std::fs::write(&members, keys::lines(0..len, keys::address))?;
        std::fs::write(&queries, keys::lines(keys::queries(len, len), keys::address))?;
        let status = Command::new(scratch.join("python/bin/python"))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/race.py"))
            .args([&members, &queries])
            .status()?;
        if !status.success() {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
