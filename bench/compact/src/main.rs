//! Builds static filters from 64-bit keys on every core, then asks them on one.
//!
//! `bench/run compact [KEYS...]` runs the race. `bench/run compact memory [KEYS...]` streams keys
//! into a collector and reports the process's peak memory.

use std::thread::available_parallelism;

use bloomline::{Filter, Layout};
use dsi_progress_logger::no_logs;
use harness::{best_of, header, keys, measured_rate, seconds, sizes};
use mem_dbg::{MemSize, SizeFlags};
use sux::bits::BitFieldVec;
use sux::dict::VFilter;
use sux::func::shard_edge::Fuse3NoShards;
use sux::traits::TryIntoUnaligned;
use xorf::Filter as _;

const QUERIES: u64 = 4_000_000;

type Ask = Box<dyn Fn(&[u64], &mut [bool])>;

/// Makes a filter of the keys, and returns its bytes and its batch lookup.
type Build = fn(&[u64]) -> (usize, Ask);

/// For peers without a batch call. The lookups are independent, so the CPU overlaps them.
fn each(contains: impl Fn(u64) -> bool + 'static) -> Ask {
    Box::new(move |keys, answers| {
        keys.iter().zip(answers).for_each(|(&key, answer)| *answer = contains(key));
    })
}

/// Its size is that of the whole file, and its build time includes making that.
fn ours(keys: &[u64], rate: f64) -> (usize, Ask) {
    let filter = Filter::builder().layout(Layout::Compact).rate(rate).build_from(keys).unwrap();
    (filter.to_bytes().len(), Box::new(move |keys, answers| filter.contains_many(keys, answers)))
}

fn pleat<const BITS: usize>(keys: &[u64]) -> (usize, Ask) {
    let threads = available_parallelism().unwrap().get();
    let filter = pleat::filter::Ribbon::<BITS>::from_keys_parallel(keys, threads);
    (filter.size_bytes(), Box::new(move |keys, answers| filter.contains_batch(keys, answers)))
}

macro_rules! sux {
    ($bits:literal $(, $variant:ty)*) => {
        |keys| {
            type Filter = VFilter<u64, BitFieldVec<Box<[usize]>> $(, $variant)*>;
            let filter = Filter::try_par_new(keys, $bits, no_logs![]).unwrap();
            let bytes = filter.mem_size(SizeFlags::default());
            let filter = filter.try_into_unaligned().unwrap();
            (bytes, each(move |key| filter.contains(key)))
        }
    };
}

macro_rules! xorf {
    ($filter:ty) => {
        |keys| {
            let filter = <$filter>::try_from(keys).unwrap();
            (size_of_val(&*filter.fingerprints), each(move |key| filter.contains(&key)))
        }
    };
}

const RACES: [(&str, [(&str, Build); 5]); 2] = [
    (
        "1%",
        [
            ("bloomline", |keys| ours(keys, 0.01)),
            ("pleat", pleat::<7>),
            ("sux", sux!(7)),
            ("sux, unsharded", sux!(7, [u64; 1], Fuse3NoShards)),
            ("xorf, 8 bits", xorf!(xorf::BinaryFuse8)),
        ],
    ),
    (
        "0.1%",
        [
            ("bloomline", |keys| ours(keys, 0.001)),
            ("pleat", pleat::<10>),
            ("sux", sux!(10)),
            ("sux, unsharded", sux!(10, [u64; 1], Fuse3NoShards)),
            ("xorf, 16 bits", xorf!(xorf::BinaryFuse16)),
        ],
    ),
];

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

fn main() {
    println!("Instruction set: {}", bloomline::instruction_set());
    if std::env::args().any(|arg| arg == "memory") {
        header("Streamed at 1%", &["keys", "filter, MB", "peak beyond it, MB", "build, ns a key"]);
        return sizes(&[100_000_000, 1_000_000_000]).into_iter().for_each(memory);
    }
    for len in sizes(&[10_000_000, 100_000_000]) {
        RACES.iter().for_each(|(rate, entrants)| race(len, rate, entrants));
    }
}
