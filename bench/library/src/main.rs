//! `Filter` against Boost.Bloom, sbbf-rs and fastbloom:  bench/run library [KEYS...]

mod boost;
mod chart;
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
    let mut headline = Vec::new();
    for capacity in sizes(&[100_000, 10_000_000, 300_000_000]) {
        header(
            &format!("{capacity} keys, ns a key"),
            &[&[""], &NAMES[..], &["bare read"]].concat(),
        );
        let timed = PASS.min(capacity / CASES.len() as u64);
        let text = [0, 1].map(|case| keys::lines(members(case, timed), keys::address));
        let text = text.each_ref().map(|text| keys::split(text));
        let integers =
            [2, 3].map(|case| members(case, timed).map(keys::integer).collect::<Vec<_>>());
        let added = [
            Keys::Text(&text[0]),
            Keys::Text(&text[1]),
            Keys::Integers(&integers[0]),
            Keys::Integers(&integers[1]),
        ];

        let mut inserts = [[f64::INFINITY; NAMES.len()]; CASES.len()];
        let rounds = (0..(30_000_000 / capacity).clamp(1, 100)).map(|_| {
            let mut filters = std::array::from_fn(|at| nearly_full(at, capacity, timed));
            for (case, (_, call, _)) in CASES.into_iter().enumerate() {
                for (at, filter) in filters.iter_mut().enumerate() {
                    let time = seconds(|| filter.insert(added[case], call)) * 1e9 / timed as f64;
                    inserts[case][at] = time.min(inserts[case][at]);
                }
            }
            filters
        });
        let filters = rounds.reduce(|_, last| last).unwrap();
        let (rates, strings) = look_up(&filters, capacity, timed);
        headline.push((capacity, strings));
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
    let path = harness::shell::scratch().join("library.svg");
    std::fs::write(&path, chart::draw(&headline).unwrap()).unwrap();
    println!("\nThe chart is in {}", path.display());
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

/// A new filter with room left for just the timed keys.
fn nearly_full(contender: usize, capacity: u64, timed: u64) -> Box<dyn Contender> {
    let mut filter = contenders::new(contender, capacity);
    let untimed = members(CASES.len(), capacity - timed * CASES.len() as u64);
    for start in untimed.clone().step_by(10_000) {
        with_keys(start..untimed.end.min(start + 10_000), false, |keys| {
            filter.insert(keys, Call::Batch)
        });
    }
    filter
}

/// Nanoseconds a key. A short pass is repeated, so that a filter which fits the cache is in it.
fn time_pass(len: u64, mut pass: impl FnMut()) -> f64 {
    let repeats = (PASS / 2).div_ceil(len);
    seconds(|| (0..repeats).for_each(|_| pass())) * 1e9 / (repeats * len) as f64
}

/// Prints the lookup rows. Returns each contender's mean false-positive rate, and its best time
/// for strings.
fn look_up(filters: &[Box<dyn Contender>; 4], capacity: u64, timed: u64) -> (Times, Times) {
    let len = capacity.min(PASS);
    let (memory, mut answers) = (limit::memory(filters[0].len_bits()), vec![false; len as usize]);
    let (mut rates, mut strings) = ([0.0; NAMES.len()], [f64::INFINITY; NAMES.len()]);
    for (case, (name, call, is_text)) in CASES.into_iter().enumerate() {
        let (mut best, mut bare) = ([f64::INFINITY; NAMES.len()], None::<f64>);
        let queries = keys::queries(timed, len).map(|number| members(case, timed).start + number);
        with_keys(queries, is_text, |keys| {
            for round in 0..5 {
                for (at, filter) in filters.iter().enumerate() {
                    best[at] =
                        best[at].min(time_pass(len, || filter.contains(keys, call, &mut answers)));
                    if round == 0 {
                        rates[at] += measured_rate(NAMES[at], &answers) / CASES.len() as f64;
                    }
                }
                if let (Keys::Integers(keys), Call::Batch) = (keys, call) {
                    let time = time_pass(len, || limit::read_lines(&memory, keys));
                    bare = Some(bare.map_or(time, |bare| bare.min(time)));
                }
            }
        });
        row(&format!("lookup, {name}"), best, bare);
        if is_text {
            strings = std::array::from_fn(|at| strings[at].min(best[at]));
        }
    }
    (rates, strings)
}
