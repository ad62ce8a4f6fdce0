//! Batch lookups with removals and an allow-list, and in a counting filter, against plain ones.

use bloomline::{Filter, Key, Layout};
use harness::{best_of, header, keys};

use crate::{addresses, nearly_full};

pub(crate) fn race(base: &Filter, timed: u64) {
    let capacity = base.capacity();
    let text = [addresses(0..2 * timed), addresses(capacity..capacity + timed)];
    let (members, strangers) = (keys::split(&text[0]), keys::split(&text[1]));
    let (mut plain, mut counting) =
        (base.clone(), nearly_full(Layout::Counting, capacity, 2 * timed));
    plain.insert_many(&members).unwrap();
    counting.insert_many(&members).unwrap();

    let mut excepted = plain.clone();
    members.iter().step_by(100).for_each(|key| assert!(excepted.remove(key)));
    (2 * timed..capacity).step_by(100).for_each(|key| assert!(excepted.remove(key)));
    (0..10_000).for_each(|key| assert!(excepted.allow(format!("allowed{key}@example.org"))));

    let filters = [&plain, &excepted, &counting];
    header(
        &format!("{capacity} keys, ns a lookup in batches"),
        &["", "plain", "1% removed, 10,000 allowed", "counting"],
    );
    let rates = row("strings, strangers", filters, &strangers);
    row("integers, strangers", filters, &(capacity..capacity + timed).collect::<Vec<_>>());
    assert_eq!(row("strings, members", filters, &members[..timed as usize]), [1.0, 0.99, 1.0]);
    assert_eq!(
        row("integers, members", filters, &(2 * timed..3 * timed).collect::<Vec<_>>()),
        [1.0, 0.99, 1.0]
    );
    println!(
        "| false positives, % | {} |",
        rates.map(|rate| format!("{:.2}", rate * 100.0)).join(" | ")
    );
    let file_bits =
        |filter: &Filter| (filter.stats().bytes + 16 * filter.stats().removed as u64) as f64 * 8.0;
    println!(
        "| bits a key, saved | {} |",
        filters.map(|filter| format!("{:.2}", file_bits(filter) / capacity as f64)).join(" | ")
    );
}

/// Returns the share of the keys that each filter found.
fn row<K: Key>(name: &str, filters: [&Filter; 3], keys: &[K]) -> [f64; 3] {
    let mut answers = [(); 3].map(|()| vec![false; keys.len()]);
    let [a, b, c] = &mut answers;
    let runner = |filter: &Filter, answers: &mut [bool]| filter.contains_many(keys, answers);
    let times = best_of(
        9,
        &mut [&mut || runner(filters[0], a), &mut || runner(filters[1], b), &mut || {
            runner(filters[2], c)
        }],
    );
    let cell =
        |time: f64| format!("{:.2} ({:.2}x)", time * 1e9 / keys.len() as f64, time / times[0]);
    println!(
        "| {name} | {:.2} | {} | {} |",
        times[0] * 1e9 / keys.len() as f64,
        cell(times[1]),
        cell(times[2])
    );
    answers.map(|answers| answers.iter().filter(|&&found| found).count() as f64 / keys.len() as f64)
}
