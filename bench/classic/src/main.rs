//! The classic layout against fastbloom, and foreign files against their own programs:
//! bench/run classic [library|files] [KEYS...]
//! bench/run classic width [library|files]

mod ballast;
mod files;
mod library;
mod width;

const RATE: f64 = 0.01;
const ROUNDS: usize = 3;

/// The keys that are really added and asked about. The rest of a filter is ballast.
const MEMBERS: u64 = 1_500_000;
const QUERIES: u64 = 2_000_000;

fn main() {
    let sizes = harness::sizes(&[10_000_000, 300_000_000]);
    assert!(sizes.iter().all(|&size| size >= 2 * MEMBERS), "the least size is 3M keys");
    let is_named = |part| std::env::args().any(|argument| argument == part);
    if is_named("width") {
        (!is_named("files")).then(width::race_library);
        (!is_named("library")).then(width::race_commands);
        return;
    }
    if !is_named("files") {
        library::race(&sizes);
    }
    if !is_named("library") {
        files::race_guava(&sizes);
        files::race_dcso(&sizes);
    }
}

/// Prints a row of times per key, the first being ours, with the filter's rate and size.
fn row(job: &str, size: u64, seconds: &[f64], keys: u64, filters: &[(f64, u64)]) {
    let [ours, theirs] = [0, 1].map(|at| seconds[at] * 1e9 / keys as f64);
    let filters = filters
        .iter()
        .map(|&(rate, bits)| format!(" {:.2}%, {:.2} |", rate * 100.0, bits as f64 / size as f64));
    let (millions, ratio, filters) = (size / 1_000_000, theirs / ours, filters.collect::<String>());
    println!("| {job} | {millions}M | {ours:.1} | {theirs:.1} | {ratio:.1}x |{filters}");
}
