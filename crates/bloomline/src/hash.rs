//! Keys to 64 bits. Every value here is part of the file format.

use std::hash::{BuildHasherDefault, Hasher};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::KeyRef;

/// 2^64 divided by the golden ratio.
pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// A bijection in which every input bit affects every output bit. It needs no wide multiply,
/// so a loop of them vectorises.
#[inline(always)]
pub(crate) fn mix(mut x: u64) -> u64 {
    const MULTIPLIER: u64 = 0xd6e8_feb8_6659_fd93;
    x = (x ^ (x >> 32)).wrapping_mul(MULTIPLIER);
    x = (x ^ (x >> 32)).wrapping_mul(MULTIPLIER);
    x ^ (x >> 32)
}

/// The hash that the layers see.
#[inline(always)]
pub(crate) fn hash(key: KeyRef<'_>, seed: u64) -> u64 {
    match key {
        KeyRef::Bytes(bytes) => xxh3_64_with_seed(bytes, seed),
        // Spread, so that seeds 0 and 1 do not merely swap neighbouring integers.
        KeyRef::Int(int) => mix(int ^ seed.wrapping_add(1).wrapping_mul(GOLDEN)),
    }
}

/// 128 bits that stand for a key in the exact sets, so that those need not hold it in clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest {
    /// What the layers see.
    pub(crate) hash: u64,
    /// The same function under another seed.
    pub(crate) check: u64,
}

impl Digest {
    pub(crate) fn of(key: KeyRef<'_>, seed: u64) -> Self {
        Self { hash: hash(key, seed), check: hash(key, seed ^ GOLDEN) }
    }
}

/// For tables of digests, which are hashes already.
pub(crate) type ByDigest = BuildHasherDefault<Fold>;

#[derive(Default)]
pub(crate) struct Fold(u64);

impl Hasher for Fold {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a digest is two words");
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = self.0.wrapping_add(word);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
