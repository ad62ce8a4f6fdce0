//! The textbook filter: k positions anywhere in an array of m bits.
//!
//! Guava, LevelDB, Redis and others all store this array. They differ only in how a hash becomes
//! positions and how bits are numbered, which is what a [`Scheme`] says. The functions here work
//! on any bytes, and panic if a scheme points outside them.

use std::hint::select_unpredictable;

use crate::simd::prefetch;

/// Keys looked up together. Their state must fit the first-level cache.
const GROUP: usize = 256;

/// A batch this small is not worth clearing the state of a whole group.
const SMALL_GROUP: usize = 16;

/// In an insert, the probes between prefetching a bit and setting it.
const AHEAD: usize = 64;

/// How a key's hash becomes positions, and where a position lies.
pub trait Scheme {
    /// A key's hash, together with how far along its positions it has come.
    type Cursor: Copy;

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
    positions(scheme, key).fold(false, |new, position| set::<S>(bits, position) | new)
}

/// [`contains`] for each key, without allocating. Panics unless there is one answer for each.
pub fn contains_many<S: Scheme>(scheme: &S, bits: &[u8], keys: &[S::Cursor], answers: &mut [bool]) {
    assert_eq!(keys.len(), answers.len(), "one answer for each key");
    if keys.len() <= SMALL_GROUP {
        probe_in_rounds::<S, SMALL_GROUP>(scheme, bits, keys, answers);
    } else {
        probe_in_rounds::<S, GROUP>(scheme, bits, keys, answers);
    }
}

/// A key that has passed every probe so far.
#[derive(Clone, Copy)]
struct Open<C> {
    cursor: C,
    /// Already prefetched.
    position: u64,
    place: usize,
}

/// Round i tests position i of the keys that have passed so far, and prefetches their next. A
/// stranger so costs about two cache lines however large k is, and no branch depends on a bit.
fn probe_in_rounds<S: Scheme, const KEYS: usize>(
    scheme: &S,
    bits: &[u8],
    keys: &[S::Cursor],
    answers: &mut [bool],
) {
    let Some(&cursor) = keys.first() else { return };
    let mut open = [Open { cursor, position: 0, place: 0 }; KEYS];
    for (keys, answers) in keys.chunks(KEYS).zip(answers.chunks_mut(KEYS)) {
        for (place, (key, mut cursor)) in open.iter_mut().zip(keys.iter().copied()).enumerate() {
            let position = scheme.next(&mut cursor);
            prefetch_bit::<S>(bits, position);
            *key = Open { cursor, position, place };
        }
        let mut len = keys.len();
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

/// [`insert`] for each key in order, without allocating. Panics unless there is one answer for
/// each.
pub fn insert_many<S: Scheme>(scheme: &S, bits: &mut [u8], keys: &[S::Cursor], new: &mut [bool]) {
    insert_counting(scheme, bits, keys, new);
}

/// [`insert_many`], returning the number of bits that were clear and are now set.
pub fn insert_counting<S: Scheme>(
    scheme: &S,
    bits: &mut [u8],
    keys: &[S::Cursor],
    new: &mut [bool],
) -> u64 {
    const RING: usize = 2 * AHEAD;
    assert_eq!(keys.len(), new.len(), "one answer for each key");
    let hashes = scheme.hashes() as usize;
    // The positions of `lead` keys wait in a ring while their lines load.
    let lead = (AHEAD / hashes).min(keys.len());
    let delay = lead * hashes;
    let mut ring = [0; RING];
    let first = keys[..lead].iter().flat_map(|&key| positions(scheme, key));
    first.enumerate().for_each(|(at, position)| {
        prefetch_bit::<S>(bits, position);
        ring[at % RING] = position;
    });

    let (mut at, mut turned_on) = (0, 0);
    let (new, last) = new.split_at_mut(keys.len() - lead);
    for (mut cursor, new) in keys[lead..].iter().copied().zip(new) {
        let before = turned_on;
        for _ in 0..hashes {
            let position = scheme.next(&mut cursor);
            prefetch_bit::<S>(bits, position);
            ring[(at + delay) % RING] = position;
            turned_on += u64::from(set::<S>(bits, ring[at % RING]));
            at += 1;
        }
        *new = turned_on > before;
    }
    for (start, new) in (at..).step_by(hashes).zip(last) {
        let before = turned_on;
        for at in start..start + hashes {
            turned_on += u64::from(set::<S>(bits, ring[at % RING]));
        }
        *new = turned_on > before;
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
        for hashes in [1, 2, 7, 33, 64, 65, 200] {
            for len in [0, 1, 8, 9, 10, 16, 17, 255, 256, 257, 700] {
                let scheme = Native { bits: u64::from(hashes) * 800, hashes };
                let pool: Vec<u64> = (0..=len).map(|_| rng.u64(..)).collect();
                let mut draw = || (0..len).map(|_| pool[rng.usize(..=len)]).collect::<Vec<_>>();
                let (keys, queries) = (draw(), draw());
                let mut single = vec![0; hashes as usize * 100];
                let (mut batched, mut answers) = (single.clone(), vec![true; len]);

                let ones = insert_counting(&scheme, &mut batched, &keys, &mut answers);
                let new = keys.iter().map(|&key| insert(&scheme, &mut single, key));
                assert!(new.eq(answers.iter().copied()) && single == batched);
                assert_eq!(ones, single.iter().map(|byte| u64::from(byte.count_ones())).sum());

                contains_many(&scheme, &batched, &queries, &mut answers);
                assert!(queries.iter().map(|&key| contains(&scheme, &single, key)).eq(answers));
            }
        }
    }
}
