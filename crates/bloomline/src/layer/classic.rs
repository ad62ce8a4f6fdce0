//! The textbook filter: k positions anywhere in an array of m bits.
//!
//! Guava, LevelDB, Redis and others all store this array. They differ only in how a hash becomes
//! positions and how bits are numbered, which is what a [`Scheme`] says. The functions here work
//! on any bytes, and panic if a scheme points outside them.

use crate::batch::CHUNK;
use crate::simd::prefetch;

/// Probes between prefetching a bit and using it.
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
fn prefetch_all<S: Scheme>(bits: &[u8], positions: impl IntoIterator<Item = u64>) {
    for position in positions {
        prefetch(bits.as_ptr().wrapping_add(S::locate(position).0));
    }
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

/// [`contains`] for each key. Panics unless there is one answer for each.
///
/// Round i probes position i of the keys that have passed so far, so a stranger costs about two
/// loads however large k is, and the loads of a round overlap.
pub fn contains_many<S: Scheme>(scheme: &S, bits: &[u8], keys: &[S::Cursor], answers: &mut [bool]) {
    assert_eq!(keys.len(), answers.len(), "one answer for each key");
    let mut open = Vec::with_capacity(keys.len().min(CHUNK));
    let mut round = Vec::with_capacity(open.capacity());
    for (keys, answers) in keys.chunks(CHUNK).zip(answers.chunks_mut(CHUNK)) {
        open.extend(keys.iter().copied().enumerate());
        for _ in 0..scheme.hashes() {
            round.clear();
            round.extend(open.iter_mut().map(|(_, key)| scheme.next(key)));
            prefetch_all::<S>(bits, round.iter().copied().take(AHEAD));
            let mut kept = 0;
            for (at, &position) in round.iter().enumerate() {
                prefetch_all::<S>(bits, round.get(at + AHEAD).copied());
                open[kept] = open[at];
                kept += usize::from(is_set::<S>(bits, position));
            }
            open.truncate(kept);
        }
        answers.fill(false);
        for (at, _) in open.drain(..) {
            answers[at] = true;
        }
    }
}

/// [`insert`] for each key, in order. Panics unless there is one answer for each.
pub fn insert_many<S: Scheme>(scheme: &S, bits: &mut [u8], keys: &[S::Cursor], new: &mut [bool]) {
    assert_eq!(keys.len(), new.len(), "one answer for each key");
    let hashes = scheme.hashes() as usize;
    let mut all = Vec::new();
    for (keys, new) in keys.chunks(CHUNK / 4).zip(new.chunks_mut(CHUNK / 4)) {
        all.clear();
        for &key in keys {
            all.extend(positions(scheme, key));
        }
        prefetch_all::<S>(bits, all.iter().copied().take(AHEAD));
        for (start, new) in (0..).step_by(hashes).zip(new) {
            *new = (start..start + hashes).fold(false, |new, at| {
                prefetch_all::<S>(bits, all.get(at + AHEAD).copied());
                set::<S>(bits, all[at]) | new
            });
        }
    }
}

/// bloomline's own scheme. Positions are the tops of a linear congruential sequence: the usual
/// `a + i * b` has only m² patterns, which a small filter at a strict rate runs out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Native {
    pub(crate) bits: u64,
    pub(crate) hashes: u32,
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
