//! `Filter` against Boost.Bloom, sbbf-rs and fastbloom:  bench/run library [KEYS...]

mod boost;
mod contenders;
mod limit;

use std::ops::Range;

use harness::{header, keys, measured_rate, seconds, sizes};

use crate::contenders::{Call, Contender, Keys, NAMES};

/// Timed operations in one pass, in a filter that is large enough.
const PASS: u64 = 2_000_000;
const CASES: [(&str, Call, bool); 4] = [
    ("strings, batch", Call::Batch, true),
    ("strings, one a call", Call::Single, true),
    ("integers, batch", Call::Batch, false),
    ("integers, one a call", Call::Single, false),
];

/// Nanoseconds a key, for each contender.
type Times = [f64; NAMES.len()];

fn main() {
    println!("Instruction set: {}", bloomline::instruction_set());
    for capacity in sizes(&[100_000, 10_000_000, 300_000_000]) {
        header(
            &format!("{capacity} keys, ns a key"),
            &[&[""], &NAMES[..], &["bare read"]].concat(),
        );
        let timed = PASS.min(capacity / CASES.len() as u64);
        let mut inserts = [[f64::INFINITY; NAMES.len()]; CASES.len()];
        let rounds =
            (0..(30_000_000 / capacity).clamp(1, 60)).map(|_| fill(capacity, timed, &mut inserts));
        let filters = rounds.last().unwrap();
        let rates = look_up(&filters, capacity, timed);
        for ((case, ..), times) in CASES.iter().zip(inserts) {
            row(&format!("insert, {case}"), times, None);
        }
        row("false positives, %", rates.map(|rate| rate * 100.0), None);
        row(
            "bits a key",
            filters.each_ref().map(|filter| filter.len_bits() as f64 / capacity as f64),
            None,
        );
    }
}

fn row(name: &str, cells: Times, bare: Option<f64>) {
    let cells = cells.map(|cell| format!("{cell:.2}")).join(" | ");
    println!("| {name} | {cells} | {} |", bare.map_or(String::new(), |bare| format!("{bare:.2}")));
}

fn with_keys<T>(
    numbers: impl Iterator<Item = u64>,
    is_text: bool,
    act: impl FnOnce(Keys<'_>) -> T,
) -> T {
    match is_text {
        true => act(Keys::Text(&keys::split(&keys::lines(numbers, keys::address)))),
        false => act(Keys::Integers(&numbers.map(keys::integer).collect::<Vec<_>>())),
    }
}

/// The numbers of the keys whose insertion a case times.
fn members(case: usize, timed: u64) -> Range<u64> {
    let start = (case as u64) << 30;
    start..start + timed
}

/// Fills new filters to their capacity, timing the last keys.
fn fill(capacity: u64, timed: u64, best: &mut [Times]) -> [Box<dyn Contender>; 4] {
    let mut filters = contenders::all(capacity);
    let untimed = members(CASES.len(), capacity - timed * CASES.len() as u64);
    for start in untimed.clone().step_by(PASS as usize) {
        with_keys(start..untimed.end.min(start + PASS), false, |keys| {
            filters.iter_mut().for_each(|filter| filter.insert(keys, Call::Batch));
        });
    }
    for (case, (_, call, is_text)) in CASES.into_iter().enumerate() {
        with_keys(members(case, timed), is_text, |keys| {
            for (filter, best) in filters.iter_mut().zip(&mut best[case]) {
                *best = best.min(seconds(|| filter.insert(keys, call)) * 1e9 / timed as f64);
            }
        });
    }
    filters
}

/// Prints the lookup rows, and returns each contender's mean false-positive rate.
fn look_up(filters: &[Box<dyn Contender>; 4], capacity: u64, timed: u64) -> Times {
    let len = capacity.min(PASS);
    let (memory, mut answers) = (limit::memory(filters[0].len_bits()), vec![false; len as usize]);
    let mut rates = [0.0; NAMES.len()];
    for (case, (name, call, is_text)) in CASES.into_iter().enumerate() {
        let (mut best, mut bare) = ([f64::INFINITY; NAMES.len()], None::<f64>);
        let queries = keys::queries(timed, len).map(|number| members(case, timed).start + number);
        with_keys(queries, is_text, |keys| {
            let rounds = (8_000_000 / len).min(60);
            for round in 0..rounds {
                for (at, filter) in filters.iter().enumerate() {
                    let time = seconds(|| filter.contains(keys, call, &mut answers));
                    best[at] = best[at].min(time * 1e9 / len as f64);
                    if round == 0 {
                        rates[at] += measured_rate(NAMES[at], &answers) / CASES.len() as f64;
                    }
                }
                if let (Keys::Integers(keys), Call::Batch) = (keys, call) {
                    let time = seconds(|| limit::read_lines(&memory, keys)) * 1e9 / len as f64;
                    bare = Some(bare.map_or(time, |bare| bare.min(time)));
                }
            }
        });
        row(&format!("lookup, {name}"), best, bare);
    }
    rates
}
