//! LevelDB's built-in filter: the array, then one byte that holds k.
//!
//! ```
//! use bloomline_compat::leveldb;
//!
//! let mut filter = Vec::new();
//! leveldb::append(["hello", "world"].iter(), 10, &mut filter);
//! assert!(leveldb::may_match(b"hello", &filter));
//! assert!(!leveldb::may_match(b"stranger", &filter));
//! ```

use bloomline::engine::classic::{self, Scheme};

use crate::modulus::Modulus;

/// The largest k. A last byte above it marks another encoding, and matches every key.
pub const MAX_HASHES: u8 = 30;

struct Probes {
    bits: Modulus,
    hashes: u8,
}

impl Probes {
    #[inline]
    fn new(array: &[u8], hashes: u8) -> Self {
        Self { bits: Modulus::new(array.len() as u64 * 8), hashes }
    }
}

impl Scheme for Probes {
    /// The running sum, and its step.
    type Cursor = (u32, u32);

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes.into()
    }

    #[inline(always)]
    fn next(&self, (sum, step): &mut Self::Cursor) -> u64 {
        let position = self.bits.reduce((*sum).into());
        *sum = sum.wrapping_add(*step);
        position
    }
}

/// LevelDB's own 32-bit hash, with the filter's seed.
#[inline]
fn hash(key: &[u8]) -> u32 {
    const MULTIPLIER: u32 = 0xc6a4_a793;
    let absorb = |hash: u32, word: u32, shift: u32| {
        let hash = hash.wrapping_add(word).wrapping_mul(MULTIPLIER);
        hash ^ (hash >> shift)
    };
    let (words, tail) = key.as_chunks();
    let start = 0xbc9f_1d34 ^ (key.len() as u32).wrapping_mul(MULTIPLIER);
    let hash = words.iter().fold(start, |hash, &word| absorb(hash, u32::from_le_bytes(word), 16));
    match tail {
        [] => hash,
        _ => absorb(hash, tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), 24),
    }
}

#[inline]
fn cursor(key: &[u8]) -> (u32, u32) {
    let hash = hash(key);
    (hash, hash.rotate_right(17))
}

/// The length of the filter for so many keys, repeats included, with its last byte.
pub fn len_bytes(keys: usize, bits_per_key: u32) -> usize {
    keys.saturating_mul(bits_per_key as usize).div_ceil(8).max(8) + 1
}

/// Appends the filter of `keys` to `out`.
pub fn append(
    keys: impl ExactSizeIterator<Item: AsRef<[u8]>>,
    bits_per_key: u32,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    out.resize(start + len_bytes(keys.len(), bits_per_key), 0);
    let (last, array) = out[start..].split_last_mut().expect("a filter has nine bytes or more");
    *last = ((f64::from(bits_per_key) * 0.69) as u8).clamp(1, MAX_HASHES);
    let probes = Probes::new(array, *last);
    for key in keys {
        classic::insert(&probes, array, cursor(key.as_ref()));
    }
}

/// LevelDB's answer for any bytes: under two match nothing, and a reserved k matches everything.
#[inline]
pub fn may_match(key: &[u8], filter: &[u8]) -> bool {
    match filter {
        [] | [_] => false,
        [array @ .., hashes @ 1..=MAX_HASHES] => {
            classic::contains(&Probes::new(array, *hashes), array, cursor(key))
        }
        _ => true,
    }
}

#[test]
fn hashes_are_leveldbs() {
    let hashes = [hash(b""), hash(b"hello"), hash(b"\xe5\xb8\x83")];
    assert_eq!(hashes, [0xbc9f1d34, 0xf795964e, 0x34eecb42]);
}
