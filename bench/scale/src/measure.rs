//! One run of `bloomline` on a stream of addresses.

use std::fs;
use std::process::Stdio;

use harness::shell::{command, scratch};

use crate::stream;

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) seconds: f64,
    /// In the command and in the kernel on its behalf, but not in making its input.
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_mb: f64,
    /// What `-c` printed.
    pub(crate) count: Option<u64>,
}

/// Pipes the blocks to `bloomline ARGUMENTS`, or to `cat`. Only a count is kept of its output.
pub(crate) fn measure(arguments: &str, blocks: impl Iterator<Item = u64>) -> Run {
    let program = if arguments == "cat" { "" } else { "bloomline " };
    let mut command = command(&format!("time -q -f %U,%S,%M -o usage {program}{arguments}"));
    let stdout = if arguments.ends_with(" -c") { Stdio::piped() } else { Stdio::null() };
    let mut printed = String::new();
    let seconds = harness::seconds(|| {
        let mut child = command.stdin(Stdio::piped()).stdout(stdout).spawn().unwrap();
        stream::write(blocks, child.stdin.take().unwrap()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{arguments}: {}", output.status);
        printed = String::from_utf8(output.stdout).unwrap();
    });
    let usage = fs::read_to_string(scratch().join("usage")).unwrap();
    let usage: Vec<f64> = usage.trim().split(',').map(|field| field.parse().unwrap()).collect();
    let (cpu_seconds, peak_mb) = (usage[0] + usage[1], usage[2] * 1024.0 / 1e6);
    Run { seconds, cpu_seconds, peak_mb, count: printed.trim().parse().ok() }
}
