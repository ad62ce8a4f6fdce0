//! RedisBloom's hash: MurmurHash64A, and the same again with that as its seed.

use std::hint::select_unpredictable;

use murmur2::murmur64a;

/// Murmur's multiplier, which is also the first seed.
const M: u64 = 0xc6a4_a793_5bd1_e995;

/// A running sum and its step.
pub(super) type Hash = (u64, u64);

/// The `murmur2` crate branches on the length of the tail, which keys of mixed lengths mispredict.
/// One load of the last eight bytes makes addresses about a third faster.
#[inline(always)]
pub(super) fn hash(key: &[u8]) -> Hash {
    let Some(&last) = key.last_chunk() else { return with_crate(key) };
    let (blocks, rest) = key.as_chunks();
    // In two steps, as an empty tail would shift by 64.
    let tail = u64::from_le_bytes(last) >> 8 >> (56 - 8 * rest.len());
    let murmur = |seed: u64| {
        let start = seed ^ (key.len() as u64).wrapping_mul(M);
        let hash = blocks.iter().fold(start, |hash, &block| {
            (hash ^ fold(u64::from_le_bytes(block).wrapping_mul(M)).wrapping_mul(M)).wrapping_mul(M)
        });
        let hash = select_unpredictable(rest.is_empty(), hash, (hash ^ tail).wrapping_mul(M));
        fold(fold(hash).wrapping_mul(M))
    };
    let first = murmur(M);
    (first, murmur(first))
}

#[inline(always)]
fn fold(x: u64) -> u64 {
    x ^ (x >> 47)
}

fn with_crate(key: &[u8]) -> Hash {
    let first = murmur64a(key, M);
    (first, murmur64a(key, first))
}

#[cfg(test)]
#[test]
fn every_length_hashes_as_in_the_crate() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 0..200 {
        let key: Vec<u8> = (0..len).map(|_| rng.u8(..)).collect();
        assert_eq!(hash(&key), with_crate(&key), "{len} bytes");
    }
}
