//! Adds and lookups through Rust.

use std::hash::Hasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::SystemTime;

use bloomline::Filter;
use harness::{header, keys, seconds};
use rapidhash::fast::RapidHasher;

use crate::cases::{Feature, Form, Input, WINDOW};

/// What is timed. Lookups come first, since adds change the filter.
const COLUMNS: [&str; 6] =
    ["Members", "one a call", "Strangers", "one a call", "Adds", "one a call"];

#[derive(Clone)]
enum Subject {
    Ours(Box<Filter>),
    Fastbloom(fastbloom::BloomFilter),
}

fn rapid(key: &[u8]) -> u64 {
    let mut hasher = RapidHasher::default();
    hasher.write(key);
    hasher.finish()
}

impl Subject {
    fn contains(&self, keys: &[&[u8]], is_batch: bool, answers: &mut [bool]) {
        match self {
            Self::Ours(filter) if is_batch => filter.contains_many(keys, answers),
            Self::Ours(filter) => {
                keys.iter().zip(answers).for_each(|(key, answer)| *answer = filter.contains(key));
            }
            Self::Fastbloom(filter) => {
                for (key, answer) in keys.iter().zip(answers) {
                    *answer = filter.contains_hash(rapid(key));
                }
            }
        }
    }

    fn insert(&mut self, keys: &[&[u8]], is_batch: bool) {
        match self {
            Self::Ours(filter) if is_batch => _ = filter.insert_many(keys).unwrap(),
            Self::Ours(filter) => keys.iter().for_each(|key| _ = filter.insert(key).unwrap()),
            Self::Fastbloom(filter) => {
                keys.iter().for_each(|key| _ = filter.insert_hash(rapid(key)));
            }
        }
    }

    fn len_bits(&self) -> u64 {
        match self {
            Self::Ours(filter) => filter.len_bytes() * 8,
            Self::Fastbloom(filter) => filter.num_bits() as u64,
        }
    }
}

/// Passes `add` the members, spread evenly among enough integers to make `len` keys.
fn in_parts(members: &[&[u8]], len: u64, mut add: impl FnMut(u32, &[&[u8]], &[u64])) {
    const PARTS: usize = 100;
    let integers = (len - members.len() as u64) / PARTS as u64;
    for (part, members) in (0..).zip(members.chunks(members.len() / PARTS)) {
        let start = u64::from(part) * integers;
        add(part, members, &Vec::from_iter(start..start + integers));
    }
}

/// A filter with room left for as many keys as it has members.
pub(crate) fn filled(feature: Feature, input: Input, members: &[&[u8]]) -> Filter {
    let (len, half_windows) = (input.keys - members.len() as u64, Arc::new(AtomicU32::new(0)));
    let (ahead, now) = (Arc::clone(&half_windows), SystemTime::now());
    let builder = feature.builder(input).clock(move || {
        // It stands still, but costs as much as the real one.
        std::hint::black_box(SystemTime::now());
        now + WINDOW / 2 * ahead.load(Relaxed)
    });
    let mut collector = builder.collector().unwrap();
    in_parts(members, len, |part, members, integers| {
        half_windows.store(part / 34, Relaxed);
        collector.insert_many(members).unwrap();
        collector.insert_hashed(&collector.hasher().hash_leniently(integers)).unwrap();
    });
    let mut filter = collector.finish().unwrap();
    if feature == Feature::Exceptions {
        (0..input.keys / 100).for_each(|key| _ = filter.remove(key));
        (0..input.keys / 1000).for_each(|key| _ = filter.allow(!key));
    }
    filter
}

/// The keys of one timed pass.
pub(crate) fn pass_len(input: Input) -> u64 {
    (input.keys / 5).min(if input.form == Form::TwoKilobytes { 10_000 } else { 300_000 })
}

pub(crate) fn race(input: Input) {
    let (features, len) = (input.features(), pass_len(input));
    let texts: Vec<_> = features.iter().map(|f| input.lines(f.rule(), 0..3 * len)).collect();
    let mut keys: Vec<_> = texts.iter().map(|text| keys::split(text)).collect();
    let mut names: Vec<_> = features.iter().map(|feature| feature.name()).collect();
    let len = len as usize;
    let ours = |(&feature, keys): (_, &Vec<_>)| filled(feature, input, &keys[..len]).into();
    let mut subjects: Vec<_> = features.iter().zip(&keys).map(ours).map(Subject::Ours).collect();

    let mut peer =
        fastbloom::BloomFilter::with_false_pos(input.rate).expected_items(input.keys as usize);
    in_parts(&keys[0][..len], input.keys - len as u64, |_, members, integers| {
        members.iter().for_each(|key| _ = peer.insert_hash(rapid(key)));
        integers.iter().for_each(|&key| _ = peer.insert_hash(keys::integer(key)));
    });
    subjects.push(Subject::Fastbloom(peer));
    names.push("fastbloom".into());
    keys.push(keys[0].clone());

    // Subjects take turns within each column, so none finds its lines still in the cache.
    let mut best = vec![[f64::INFINITY; COLUMNS.len()]; subjects.len()];
    let (mut passed, mut answers) = (vec![0; subjects.len()], vec![false; len]);
    for _ in 0..(300_000 / input.keys).max(3) {
        for column in 0..COLUMNS.len() {
            for (at, subject) in subjects.iter().enumerate() {
                let (keys, is_batch) = (&keys[at][column / 2 * len..][..len], column % 2 == 0);
                let time = if column < 4 {
                    seconds(|| subject.contains(keys, is_batch, &mut answers))
                } else {
                    let mut copy = subject.clone();
                    seconds(|| copy.insert(keys, is_batch))
                };
                best[at][column] = best[at][column].min(time * 1e9 / len as f64);
                let hits = answers.iter().filter(|&&answer| answer).count();
                match column / 2 {
                    0 => assert_eq!(hits, len, "{} missed a member", names[at]),
                    1 => passed[at] = hits,
                    _ => {}
                }
            }
        }
    }

    let columns = [&[input.name], &COLUMNS[..], &["Rate", "Bits a key"]].concat();
    header("Rust, ns a key", &columns);
    for (at, subject) in subjects.iter().enumerate() {
        let times = best[at].map(|time| format!("{time:.1}")).join(" | ");
        let percent = passed[at] as f64 * 100.0 / len as f64;
        let bits = subject.len_bits() as f64 / input.keys as f64;
        println!("| {} | {times} | {percent:.2}% | {bits:.1} |", names[at]);
    }
}
