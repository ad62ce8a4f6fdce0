//! Builds static filters from 64-bit keys on every core, then asks them on one.
//!
//! `bench/run compact [KEYS...]` runs the race. `bench/run compact memory [KEYS...]` streams keys
//! into a collector and reports the process's peak memory.

use bloomline::{Filter, Layout};
use harness::{best_of, header, keys, measured_rate, seconds, sizes};

const QUERIES: u64 = 4_000_000;

/// A filter's batch lookup.
pub type Ask = Box<dyn Fn(&[u64], &mut [bool])>;

/// Makes a filter of the keys, and returns its bytes and its batch lookup.
pub type Build = fn(&[u64]) -> (usize, Ask);

/// A rate, and the entrants at it by name, bloomline first.
pub type Race = (&'static str, [(&'static str, Build); 5]);

/// Its size is that of the whole file, and its build time includes making that.
pub fn ours(keys: &[u64], rate: f64) -> (usize, Ask) {
    let filter = Filter::builder().layout(Layout::Compact).rate(rate).build_from(keys).unwrap();
    (filter.to_bytes().len(), Box::new(move |keys, answers| filter.contains_many(keys, answers)))
}

fn race(len: u64, rate: &str, entrants: &[(&str, Build)]) {
    let members: Vec<u64> = (0..len).map(keys::integer).collect();
    let queries: Vec<u64> = keys::queries(len, QUERIES).map(keys::integer).collect();
    let mut builds = vec![f64::INFINITY; entrants.len()];
    let mut filters = Vec::new();
    for _ in 0..(20_000_000 / len).clamp(1, 3) {
        filters.clear();
        for (best, (_, build)) in builds.iter_mut().zip(entrants) {
            *best = best.min(seconds(|| filters.push(build(&members))));
        }
    }

    let mut answers = vec![vec![false; queries.len()]; entrants.len()];
    let mut runners: Vec<_> = (filters.iter().zip(&mut answers))
        .map(|((_, ask), answers)| || ask(&queries, answers))
        .collect();
    let lookups = best_of(5, &mut Vec::from_iter(runners.iter_mut().map(|run| run as _)));

    let columns = ["filter", "bits a key", "measured rate", "build, ns a key", "lookup, ns"];
    header(&format!("{}M keys at {rate}", len as f64 / 1e6), &columns);
    for (at, (name, _)) in entrants.iter().enumerate() {
        println!(
            "| {name} | {:.3} | {:.4}% | {:.1} | {:.1} |",
            filters[at].0 as f64 * 8.0 / len as f64,
            100.0 * measured_rate(name, &answers[at]),
            builds[at] * 1e9 / len as f64,
            lookups[at] * 1e9 / QUERIES as f64,
        );
    }
    let lead = |times: &[f64]| times[1..].iter().copied().fold(f64::INFINITY, f64::min) / times[0];
    println!(
        "\nAgainst the fastest peer: build {:.2}x, lookup {:.2}x.",
        lead(&builds),
        lead(&lookups)
    );
}

/// The peak is the whole process's, so sizes must come in rising order.
fn memory(len: u64) {
    let mut filter = None;
    let time = seconds(|| {
        let mut collector = Filter::builder().layout(Layout::Compact).collector().unwrap();
        for start in (0..len).step_by(1 << 16) {
            collector.insert_many(&Vec::from_iter(start..len.min(start + (1 << 16)))).unwrap();
        }
        filter = collector.finish().ok();
    });
    let filter = filter.expect("the build succeeds");
    assert!(filter.len() == len && (0..len).step_by(997).all(|key| filter.contains(key)));
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak_kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    let (peak, bytes) = (peak_kib.unwrap().parse::<u64>().unwrap() << 10, filter.stats().bytes);
    let (megabytes, over) = (bytes / 1_000_000, (peak - bytes) / 1_000_000);
    println!("| {}M | {megabytes} | {over} | {:.1} |", len / 1_000_000, time * 1e9 / len as f64);
}

/// Does what the command line asks.
pub fn run(races: &[Race]) {
    println!("Instruction set: {}", bloomline::instruction_set());
    if std::env::args().any(|arg| arg == "memory") {
        header("Streamed at 1%", &["keys", "filter, MB", "peak beyond it, MB", "build, ns a key"]);
        return sizes(&[100_000_000, 1_000_000_000]).into_iter().for_each(memory);
    }
    for len in sizes(&[10_000_000, 100_000_000]) {
        races.iter().for_each(|(rate, entrants)| race(len, rate, entrants));
    }
}
