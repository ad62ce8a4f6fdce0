//! Each filter behind one interface. The Rust peers get rapidhash, their fastest choice.

use std::hash::Hasher;

use rapidhash::fast::RapidHasher;

use crate::boost::Boost;

pub(crate) const RATE: f64 = 0.01;
pub(crate) const NAMES: [&str; 4] = ["bloomline", "Boost.Bloom", "sbbf-rs", "fastbloom"];

#[derive(Clone, Copy)]
pub(crate) enum Keys<'a> {
    Integers(&'a [u64]),
    Text(&'a [&'a [u8]]),
}

/// A peer without batch calls answers both with a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Batch,
    Single,
}

pub(crate) trait Contender {
    fn len_bits(&self) -> u64;
    fn insert(&mut self, keys: Keys<'_>, call: Call);
    fn contains(&self, keys: Keys<'_>, call: Call, answers: &mut [bool]);
}

/// The filter at a place in [`NAMES`].
pub(crate) fn new(contender: usize, capacity: u64) -> Box<dyn Contender> {
    match contender {
        0 => Box::new(bloomline::Filter::new(capacity, RATE).unwrap()),
        1 => Box::new(Boost::new(capacity)),
        // It takes no rate. At 10.5 bits a key it measures 1%.
        2 => Box::new(sbbf_rs_safe::Filter::new(21, capacity as usize / 2)),
        _ => {
            Box::new(fastbloom::BloomFilter::with_false_pos(RATE).expected_items(capacity as usize))
        }
    }
}

/// Compiles `$body` for each type of key, with the slice in `$slice`.
macro_rules! for_either {
    ($keys:expr, $slice:ident => $body:expr) => {
        match $keys {
            Keys::Integers($slice) => $body,
            Keys::Text($slice) => $body,
        }
    };
}

impl Contender for bloomline::Filter {
    fn len_bits(&self) -> u64 {
        self.stats().bytes * 8
    }

    fn insert(&mut self, keys: Keys<'_>, call: Call) {
        for_either!(keys, keys => match call {
            Call::Batch => _ = self.insert_many(keys).unwrap(),
            Call::Single => keys.iter().for_each(|key| _ = self.insert(key).unwrap()),
        });
    }

    fn contains(&self, keys: Keys<'_>, call: Call, answers: &mut [bool]) {
        for_either!(keys, keys => match call {
            Call::Batch => self.contains_many(keys, answers),
            Call::Single => keys.iter().zip(answers).for_each(|(key, answer)| *answer = self.contains(key)),
        });
    }
}

trait FastHash {
    fn write_to(&self, hasher: &mut RapidHasher<'_>);

    #[inline(always)]
    fn fast_hash(&self) -> u64 {
        let mut hasher = RapidHasher::default();
        self.write_to(&mut hasher);
        hasher.finish()
    }
}

impl FastHash for u64 {
    #[inline(always)]
    fn write_to(&self, hasher: &mut RapidHasher<'_>) {
        hasher.write_u64(*self);
    }
}

impl FastHash for &[u8] {
    #[inline(always)]
    fn write_to(&self, hasher: &mut RapidHasher<'_>) {
        hasher.write(self);
    }
}

macro_rules! hashed_peer {
    ($filter:ty, $len_bits:expr) => {
        impl Contender for $filter {
            fn len_bits(&self) -> u64 {
                $len_bits(self) as u64
            }

            fn insert(&mut self, keys: Keys<'_>, _: Call) {
                for_either!(keys, keys => keys.iter().for_each(|key| _ = self.insert_hash(key.fast_hash())));
            }

            fn contains(&self, keys: Keys<'_>, _: Call, answers: &mut [bool]) {
                for_either!(keys, keys => for (key, answer) in keys.iter().zip(answers) {
                    *answer = self.contains_hash(key.fast_hash());
                });
            }
        }
    };
}
hashed_peer!(sbbf_rs_safe::Filter, |filter: &Self| filter.as_bytes().len() * 8);
hashed_peer!(fastbloom::BloomFilter, Self::num_bits);
