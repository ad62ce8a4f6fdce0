//! The textbook filter: k positions anywhere in an array of m bits.
//!
//! Guava, LevelDB, Redis and others all store this array. They differ only in how a hash becomes
//! positions and how bits are numbered, which is what a [`Scheme`] says. The functions here work
//! on any bytes, and panic if a scheme points outside them.

use std::borrow::Borrow;
use std::hint::select_unpredictable;

use crate::simd::{Isa, dispatch, prefetch};
pub use crate::sizing::classic::keys_behind;

/// Keys looked up together. Their state must fit the first-level cache.
const GROUP: usize = 256;

/// A batch this small is not worth clearing the state of a whole group.
const SMALL_GROUP: usize = 16;

/// In an insert, the most probes between prefetching a bit and setting it.
const AHEAD: usize = 128;

/// How a key's hash becomes positions, and where a position lies.
pub trait Scheme {
    /// A key's hash, together with how far along its positions it has come.
    type Cursor: Copy + Default;

    /// Positions for each key: k, at least 1.
    fn hashes(&self) -> u32;

    /// Returns the cursor's next position and moves it on.
    fn next(&self, cursor: &mut Self::Cursor) -> u64;

    /// The byte that holds a position, and its mask there. By default the low bit comes first.
    #[inline(always)]
    fn locate(position: u64) -> (usize, u8) {
        ((position / 8) as usize, 1 << (position % 8))
    }
}

#[inline(always)]
fn is_set<S: Scheme>(bits: &[u8], position: u64) -> bool {
    let (byte, mask) = S::locate(position);
    bits[byte] & mask != 0
}

/// True if the bit was clear.
#[inline(always)]
fn set<S: Scheme>(bits: &mut [u8], position: u64) -> bool {
    let (byte, mask) = S::locate(position);
    let was_clear = bits[byte] & mask == 0;
    bits[byte] |= mask;
    was_clear
}

/// How many of the bits were clear.
#[inline(always)]
fn set_all<S: Scheme>(bits: &mut [u8], positions: impl Iterator<Item = u64>) -> u64 {
    positions.map(|position| u64::from(set::<S>(bits, position))).sum()
}

#[inline(always)]
fn prefetch_bit<S: Scheme>(bits: &[u8], position: u64) {
    prefetch(bits.as_ptr().wrapping_add(S::locate(position).0));
}

/// All k positions of a key.
#[inline]
pub fn positions<S: Scheme>(scheme: &S, mut key: S::Cursor) -> impl Iterator<Item = u64> {
    (0..scheme.hashes()).map(move |_| scheme.next(&mut key))
}

/// Whether all of a key's bits are set.
#[inline]
pub fn contains<S: Scheme>(scheme: &S, bits: &[u8], key: S::Cursor) -> bool {
    positions(scheme, key).all(|position| is_set::<S>(bits, position))
}

/// Sets a key's bits, and returns true if one was clear.
#[inline]
pub fn insert<S: Scheme>(scheme: &S, bits: &mut [u8], key: S::Cursor) -> bool {
    set_all::<S>(bits, positions(scheme, key)) > 0
}

/// [`contains`] for each key, without allocating. Panics unless there is one answer for each.
///
/// `keys` may hash as it goes, which then hides in the wait for memory.
pub fn contains_many<S: Scheme>(
    scheme: &S,
    bits: &[u8],
    keys: impl IntoIterator<Item: Borrow<S::Cursor>, IntoIter: ExactSizeIterator>,
    answers: &mut [bool],
) {
    let keys = keys.into_iter().map(|key| *key.borrow());
    assert_eq!(keys.len(), answers.len(), "one answer for each key");
    if keys.len() <= SMALL_GROUP {
        probe_in_rounds::<S, SMALL_GROUP>(scheme, bits, keys, answers);
    } else {
        // For the shifts and multiplies that come with each instruction set.
        dispatch!(Isa::chosen(), _ => probe_in_rounds::<S, GROUP>(scheme, bits, keys, answers));
    }
}

/// A key that has passed every probe so far.
#[derive(Clone, Copy, Default)]
struct Open<C> {
    cursor: C,
    /// Already prefetched.
    position: u64,
    place: usize,
}

/// Round i tests position i of the keys that have passed so far, and prefetches their next. A
/// stranger so costs about two cache lines however large k is, and no branch depends on a bit.
#[inline(always)]
fn probe_in_rounds<S: Scheme, const KEYS: usize>(
    scheme: &S,
    bits: &[u8],
    mut keys: impl Iterator<Item = S::Cursor>,
    answers: &mut [bool],
) {
    let mut open = [Open::default(); KEYS];
    for answers in answers.chunks_mut(KEYS) {
        let mut len = answers.len();
        for (place, (key, mut cursor)) in open[..len].iter_mut().zip(&mut keys).enumerate() {
            let position = scheme.next(&mut cursor);
            prefetch_bit::<S>(bits, position);
            *key = Open { cursor, position, place };
        }
        for _ in 1..scheme.hashes() {
            for at in 0..std::mem::take(&mut len).min(KEYS) {
                let Open { mut cursor, position, place } = open[at];
                let (passed, next) = (is_set::<S>(bits, position), scheme.next(&mut cursor));
                prefetch_bit::<S>(bits, select_unpredictable(passed, next, position));
                open[len % KEYS] = Open { cursor, position: next, place };
                len += usize::from(passed);
            }
        }
        answers.fill(false);
        for key in &open[..len] {
            answers[key.place] = is_set::<S>(bits, key.position);
        }
    }
}

/// [`insert`] for each key in order, without allocating. Returns the number of bits that were
/// clear and are now set. Panics unless there is one answer for each key.
pub fn insert_many<S: Scheme>(
    scheme: &S,
    bits: &mut [u8],
    keys: impl IntoIterator<Item: Borrow<S::Cursor>, IntoIter: ExactSizeIterator>,
    new: &mut [bool],
) -> u64 {
    let keys = keys.into_iter().map(|key| *key.borrow());
    assert_eq!(keys.len(), new.len(), "one answer for each key");
    dispatch!(Isa::chosen(), _ => set_through_ring(scheme, bits, keys, new))
}

/// The positions of the next few keys wait in a ring while their lines load.
#[inline(always)]
fn set_through_ring<S: Scheme>(
    scheme: &S,
    bits: &mut [u8],
    mut keys: impl Iterator<Item = S::Cursor>,
    new: &mut [bool],
) -> u64 {
    let hashes = scheme.hashes() as usize;
    let (lead, mut ring) = ((AHEAD / hashes).min(new.len()), [0; AHEAD]);
    let ring = &mut ring[..lead * hashes];
    for (slots, mut cursor) in ring.chunks_exact_mut(hashes).zip(&mut keys) {
        for slot in slots {
            *slot = scheme.next(&mut cursor);
            prefetch_bit::<S>(bits, *slot);
        }
    }
    let (mut at, mut turned_on) = (0, 0);
    for new in new {
        let before = turned_on;
        match (keys.next(), ring.get_mut(at..at + hashes)) {
            (Some(mut cursor), Some(slots)) => {
                for slot in slots {
                    let position = scheme.next(&mut cursor);
                    prefetch_bit::<S>(bits, position);
                    turned_on += u64::from(set::<S>(bits, std::mem::replace(slot, position)));
                }
            }
            (None, slots) => {
                turned_on += set_all::<S>(bits, slots.into_iter().flatten().map(|slot| *slot))
            }
            // One key has more positions than the ring.
            (Some(cursor), None) => turned_on += set_all::<S>(bits, positions(scheme, cursor)),
        }
        *new = turned_on > before;
        at = if at + hashes < ring.len() { at + hashes } else { 0 };
    }
    turned_on
}

/// bloomline's own scheme. Positions are the tops of a linear congruential sequence: the usual
/// `a + i * b` has only m² patterns, which a small filter at a strict rate runs out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Native {
    /// The length of the array: m.
    pub bits: u64,
    /// Positions for each key: k.
    pub hashes: u32,
}

impl Scheme for Native {
    type Cursor = u64;

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn next(&self, cursor: &mut u64) -> u64 {
        let position = ((u128::from(*cursor) * u128::from(self.bits)) >> 64) as u64;
        *cursor = cursor.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_of_any_length_match_one_key_at_a_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        for hashes in [1, 2, 7, 33, 64, 65, 128, 200] {
            for len in [0, 1, 2, 16, 17, 18, 19, 255, 256, 257, 700] {
                let scheme = Native { bits: u64::from(hashes) * 800, hashes };
                let pool: Vec<u64> = (0..=len).map(|_| rng.u64(..)).collect();
                let mut draw = || (0..len).map(|_| pool[rng.usize(..=len)]).collect::<Vec<_>>();
                let (keys, queries) = (draw(), draw());
                let mut single = vec![0; hashes as usize * 100];
                let (mut batched, mut answers) = (single.clone(), vec![true; len]);

                let ones = insert_many(&scheme, &mut batched, &keys, &mut answers);
                let new = keys.iter().map(|&key| insert(&scheme, &mut single, key));
                assert!(new.eq(answers.iter().copied()) && single == batched);
                assert_eq!(ones, single.iter().map(|byte| u64::from(byte.count_ones())).sum());

                contains_many(&scheme, &batched, &queries, &mut answers);
                assert!(queries.iter().map(|&key| contains(&scheme, &single, key)).eq(answers));
            }
        }
    }
}
