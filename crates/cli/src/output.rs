//! Results to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use same_file::Handle;

/// The reader of standard output has gone.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(crate) struct Closed;

/// Writes whole lines and flushes them. A terminal gets no control characters from users' data.
pub(crate) fn write(lines: &[u8]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    let written = match stdout.is_terminal() {
        true => String::from_utf8_lossy(lines)
            .lines()
            .try_for_each(|line| writeln!(stdout, "{}", escaped(line))),
        false => stdout.write_all(lines),
    };
    match written.and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub(crate) fn write_json(value: &serde_json::Value) -> Result<()> {
    write(format!("{value:#}\n").as_bytes())
}

/// Whether standard output is a regular file, which unlike a pipe never makes a writer wait.
pub(crate) fn is_file() -> Result<bool> {
    Ok(Handle::stdout()?.as_file().metadata()?.is_file())
}

/// If standard output is a file, waits until what was written would survive a power cut.
pub(crate) fn sync() -> Result<()> {
    if is_file()? {
        Handle::stdout()?.as_file().sync_data().context("cannot write to standard output")?;
    }
    Ok(())
}

/// An error or a notice, which scripts and logs should see too.
pub(crate) fn tell(message: impl Display) {
    // There is nowhere to report that standard error is closed.
    let _ = writeln!(io::stderr(), "bloomline: {}", escaped(&message.to_string()));
}

/// What a command did, for a person at a terminal.
pub(crate) fn summarise(message: impl Display) {
    if io::stderr().is_terminal() {
        tell(message);
    }
}

fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\t' { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}
