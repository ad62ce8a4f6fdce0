//! Passes over a batch of keys, or over the part of it that is still undecided.

use crate::simd::{Isa, dispatch, prefetch};
use crate::{Key, KeyRef};

/// Keys handled at a time: enough to keep the memory busy, few enough that the keys and their
/// hashes stay in cache between passes.
pub(crate) const CHUNK: usize = 2048;

/// Keys between asking for one's bytes and reading them.
const AHEAD: usize = 64;

/// Asks for the bytes of a key some way after `at`, and for the slice beyond it. The CPU's own
/// prefetcher falls behind while probes crowd the memory. For integers it compiles to nothing.
#[inline(always)]
pub(crate) fn prefetch_after<K: Key>(keys: &[K], at: usize) {
    if let Some(KeyRef::Bytes(bytes)) = keys.get(at + AHEAD).map(K::as_key) {
        prefetch(bytes.as_ptr());
        prefetch(keys.as_ptr().wrapping_add(at + 3 * AHEAD));
    }
}

/// Each key, after asking the memory for the bytes of later ones.
#[inline(always)]
pub fn prefetched<K: Key>(keys: &[K]) -> impl ExactSizeIterator<Item = &K> {
    keys.iter().enumerate().map(
        #[inline(always)]
        |(at, key)| {
            prefetch_after(keys, at);
            key
        },
    )
}

/// Hashes each key, with vector instructions if they are integers.
pub(crate) fn hash_all<K>(keys: &[K], hash: impl Fn(&K) -> u64) -> Vec<u64> {
    let mut hashes = vec![0; keys.len()];
    let slots = &mut hashes[..];
    dispatch!(Isa::chosen(), _ => for (slot, key) in slots.iter_mut().zip(keys) {
        *slot = hash(key);
    });
    hashes
}

/// The places at which `flags` equals `wanted`, without a branch for each flag.
pub(crate) fn places(flags: &[bool], wanted: bool) -> Vec<usize> {
    // Gathers the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut places = Vec::with_capacity(flags.len());
    let (runs, rest) = flags.as_chunks::<64>();
    for (run, start) in runs.iter().zip((0..).step_by(64)) {
        let mut bits = run.as_chunks::<8>().0.iter().rfold(0, |bits, eight| {
            bits << 8 | u64::from_le_bytes(eight.map(u8::from)).wrapping_mul(GATHER) >> 56
        });
        if !wanted {
            bits = !bits;
        }
        places.extend((0..bits.count_ones()).map(|_| {
            let place = start + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            place
        }));
    }
    places.extend((flags.len() - rest.len()..flags.len()).filter(|&at| flags[at] == wanted));
    places
}

/// Gives `pass` the hashes at `places`, and copies its answers back to those places.
pub(crate) fn pass_over<R>(
    places: &[usize],
    hash_at: impl Fn(usize) -> u64,
    answers: &mut [bool],
    pass: impl FnOnce(&[u64], &mut [bool]) -> R,
) -> R {
    let hashes: Vec<u64> = places.iter().map(|&at| hash_at(at)).collect();
    let mut passed = vec![false; places.len()];
    let result = pass(&hashes, &mut passed);
    for (&at, answer) in places.iter().zip(passed) {
        answers[at] = answer;
    }
    result
}

/// Asks `probe` again about each key whose answer so far is `open`.
pub(crate) fn refine(
    hashes: &[u64],
    answers: &mut [bool],
    open: bool,
    probe: impl FnOnce(&[u64], &mut [bool]),
) {
    match count(answers) {
        yes if yes == if open { hashes.len() } else { 0 } => probe(hashes, answers),
        yes if yes == if open { 0 } else { hashes.len() } => {}
        _ => pass_over(&places(answers, open), |at| hashes[at], answers, probe),
    }
}

/// How many of `flags` are true.
pub(crate) fn count(flags: &[bool]) -> usize {
    // Byte-wide sums vectorise sixteen to a register.
    let sum = |run: &[bool]| run.iter().fold(0u8, |sum, &flag| sum.wrapping_add(flag.into()));
    flags.chunks(128).map(|run| usize::from(sum(run))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_and_counts_match_a_plain_scan() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..300 {
            let flags: Vec<bool> = (0..len).map(|_| rng.bool()).collect();
            for wanted in [false, true] {
                let expected: Vec<usize> = (0..len).filter(|&at| flags[at] == wanted).collect();
                assert_eq!(places(&flags, wanted), expected);
            }
            assert_eq!(count(&flags), places(&flags, true).len());
        }
    }
}
