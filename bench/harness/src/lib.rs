//! What the races share: keys, timing and tables.

pub mod keys;
pub mod shell;

use std::time::Instant;

/// Seconds for one call of `run`.
pub fn seconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

/// The best time of each runner, in seconds. They take turns, so that a slow spell on a shared
/// machine falls on all of them.
pub fn best_of(rounds: usize, runners: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; runners.len()];
    for _ in 0..rounds {
        for (best, run) in best.iter_mut().zip(&mut *runners) {
            *best = best.min(seconds(run));
        }
    }
    best
}

/// Checks the answers to [`keys::queries`], and returns the share of strangers that passed.
pub fn measured_rate(name: &str, answers: &[bool]) -> f64 {
    let (mut strangers, mut passed) = (0, 0);
    for (place, &answer) in (0..).zip(answers) {
        if keys::is_member(place) {
            assert!(answer, "{name} missed a member");
        } else {
            strangers += 1;
            passed += u32::from(answer);
        }
    }
    f64::from(passed) / f64::from(strangers)
}

/// Prints the head of a Markdown table.
pub fn header(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// The sizes named on the command line, or `default`.
pub fn sizes(default: &[u64]) -> Vec<u64> {
    let named: Vec<u64> =
        std::env::args().filter_map(|arg| arg.parse().ok()).map(|n: f64| n as u64).collect();
    if named.is_empty() { default.to_vec() } else { named }
}
