//! `Layout::Classic` against fastbloom, which is handed rapidhash.

use std::hash::Hasher;

use bloomline::{Filter, Key, KeyRef, Layout};
use fastbloom::BloomFilter;
use harness::{best_of, header, keys, measured_rate};
use rapidhash::fast::RapidHasher;

use crate::{MEMBERS, QUERIES, RATE, ROUNDS, ballast, row};

struct Pair {
    size: u64,
    ours: Filter,
    theirs: BloomFilter,
}

pub(crate) fn race(sizes: &[u64]) {
    header(
        "Against fastbloom, in ns a key",
        &["Job", "Keys", "bloomline", "fastbloom", "Ratio", "Our rate, bits a key", "Its"],
    );
    let members = keys::lines(0..MEMBERS, keys::address);
    let queries = keys::lines(keys::queries(MEMBERS, QUERIES), keys::address);
    for &size in sizes {
        let mut pair = Pair::nearly_full(size);
        let integers = pair.insert(&(0..MEMBERS).map(keys::integer).collect::<Vec<_>>());
        let text = pair.insert(&keys::split(&members));
        let numbers = keys::queries(MEMBERS, QUERIES).map(keys::integer);
        pair.look_up("integers", &numbers.collect::<Vec<_>>(), &integers);
        pair.look_up("addresses", &keys::split(&queries), &text);
    }
}

#[inline(always)]
fn hash(key: &impl Key) -> u64 {
    let mut hasher = RapidHasher::default();
    match key.as_key() {
        KeyRef::Bytes(bytes) => hasher.write(bytes),
        KeyRef::Int(int) => hasher.write_u64(int),
    }
    hasher.finish()
}

impl Pair {
    /// With room for the members of both types.
    fn nearly_full(size: u64) -> Self {
        let filler = size - 2 * MEMBERS;
        let builder = Filter::builder().capacity(size).rate(RATE).layout(Layout::Classic);
        let mut ours = builder.fixed(true).build().unwrap();
        for start in (0..filler).step_by(1 << 14) {
            ours.insert_many(&(start..filler.min(start + (1 << 14))).collect::<Vec<_>>()).unwrap();
        }
        let bits = fastbloom::optimal_size(size as usize, RATE);
        let hashes = fastbloom::optimal_hashes(bits, size as usize);
        let words = ballast::words(bits as u64, hashes, filler).collect();
        Self { size, ours, theirs: BloomFilter::from_vec(words).hashes(hashes) }
    }

    /// The best times for one round's share of the keys.
    fn insert<K: Key>(&mut self, keys: &[K]) -> Vec<f64> {
        let [mut ours, mut theirs] = [(); 2].map(|()| keys.chunks(keys.len() / ROUNDS));
        best_of(
            ROUNDS,
            &mut [&mut || _ = self.ours.insert_many(ours.next().unwrap()).unwrap(), &mut || {
                for key in theirs.next().unwrap() {
                    self.theirs.insert_hash(hash(key));
                }
            }],
        )
    }

    fn look_up<K: Key>(&self, kind: &str, keys: &[K], inserts: &[f64]) {
        let [mut ours, mut theirs] = [(); 2].map(|()| vec![false; keys.len()]);
        let lookups = best_of(
            ROUNDS,
            &mut [&mut || self.ours.contains_many(keys, &mut ours), &mut || {
                for (key, answer) in keys.iter().zip(&mut theirs) {
                    *answer = self.theirs.contains_hash(hash(key));
                }
            }],
        );
        let filters = [
            (measured_rate("bloomline", &ours), self.ours.stats().bytes * 8),
            (measured_rate("fastbloom", &theirs), self.theirs.num_bits() as u64),
        ];
        row(&format!("Look up {kind}"), self.size, &lookups, QUERIES, &filters);
        row(&format!("Insert {kind}"), self.size, inserts, MEMBERS / ROUNDS as u64, &filters);
    }
}
