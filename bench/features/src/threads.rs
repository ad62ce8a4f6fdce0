//! `SharedFilter` against fastbloom's atomic filter, on two threads.

use std::hash::Hasher;

use bloomline::{Filter, SharedFilter};
use fastbloom::AtomicBloomFilter;
use harness::{best_of, header, keys, measured_rate, seconds};

use crate::addresses;

const BATCH: usize = 1000;

fn hash(key: &[u8]) -> u64 {
    let mut hasher = rapidhash::fast::RapidHasher::default();
    hasher.write(key);
    hasher.finish()
}

/// Gives each of two threads half of the keys, [`BATCH`] at a time.
fn on_two_threads(
    keys: &[&[u8]],
    answers: &mut [bool],
    work: impl Fn(&[&[u8]], &mut [bool]) + Sync,
) {
    let (half, work) = (keys.len().div_ceil(2), &work);
    std::thread::scope(|scope| {
        for (keys, answers) in keys.chunks(half).zip(answers.chunks_mut(half)) {
            scope.spawn(move || {
                keys.chunks(BATCH)
                    .zip(answers.chunks_mut(BATCH))
                    .for_each(|(keys, answers)| work(keys, answers))
            });
        }
    });
}

fn singly(call: impl Fn(&[u8]) -> bool + Sync) -> impl Fn(&[&[u8]], &mut [bool]) + Sync {
    move |keys, answers| keys.iter().zip(answers).for_each(|(key, answer)| *answer = call(key))
}

/// The peer with as many keys as `nearly_full` has. Filling it without atomics is faster.
fn peer(capacity: u64, room: u64) -> AtomicBloomFilter {
    let mut plain = fastbloom::BloomFilter::with_false_pos(0.01).expected_items(capacity as usize);
    (room..capacity).for_each(|number| _ = plain.insert_hash(keys::integer(number)));
    AtomicBloomFilter::from_vec(plain.iter().collect()).hashes(plain.num_hashes())
}

pub(crate) fn race(filter: Filter, timed: u64) {
    let (capacity, bits) = (filter.capacity(), filter.stats().bytes * 8);
    let (ours, theirs) = (SharedFilter::new(filter), peer(capacity, 2 * timed));
    header(
        &format!("{capacity} keys, two threads, ns a key in all"),
        &["", "SharedFilter", "fastbloom", "ratio"],
    );
    let row = |name: &str, ours: f64, theirs: f64| {
        let ns = |time: f64| time * 1e9 / timed as f64;
        println!("| {name} | {:.2} | {:.2} | {:.1}x |", ns(ours), ns(theirs), theirs / ours);
    };
    let [mut batched, mut single, mut peers] = [(); 3].map(|()| vec![false; timed as usize]);

    let text = addresses(0..2 * timed);
    let members = keys::split(&text);
    let (first, second) = members.split_at(timed as usize);
    let mut peer_inserts = |keys| {
        seconds(|| on_two_threads(keys, &mut peers, singly(|key| theirs.insert_hash(hash(key)))))
    };
    let time = seconds(|| {
        on_two_threads(first, &mut batched, |keys, new| ours.insert_each(keys, new).unwrap())
    });
    row("insert, batch", time, peer_inserts(first));
    let time =
        seconds(|| on_two_threads(second, &mut single, singly(|key| ours.insert(key).unwrap())));
    row("insert, one a call", time, peer_inserts(second));

    let text = addresses(keys::queries(2 * timed, timed));
    let queries = keys::split(&text);
    let times = best_of(
        5,
        &mut [
            &mut || {
                on_two_threads(&queries, &mut batched, |keys, answers| {
                    ours.contains_many(keys, answers)
                })
            },
            &mut || on_two_threads(&queries, &mut single, singly(|key| ours.contains(key))),
            &mut || {
                on_two_threads(&queries, &mut peers, singly(|key| theirs.contains_hash(hash(key))))
            },
        ],
    );
    assert!(batched == single);
    row("lookup, batch", times[0], times[2]);
    row("lookup, one a call", times[1], times[2]);
    let percent = |name, answers| measured_rate(name, answers) * 100.0;
    println!(
        "| false positives, % | {:.2} | {:.2} | |",
        percent("bloomline", &batched),
        percent("fastbloom", &peers)
    );
    println!(
        "| bits a key | {:.2} | {:.2} | |",
        bits as f64 / capacity as f64,
        theirs.num_bits() as f64 / capacity as f64
    );
}
