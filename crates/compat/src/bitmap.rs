//! A scheme together with its bits.

use bloomline::Result;
use bloomline::engine::Memory;
use bloomline::engine::classic::{self, Scheme};

use crate::fill::Gauge;

/// A [`Scheme`] that knows the length of its array.
pub trait Extent: Scheme {
    /// m: every position is below it.
    fn bits(&self) -> u64;

    /// The bytes that hold the array.
    fn len_bytes(&self) -> u64 {
        self.bits().div_ceil(8)
    }

    /// Judges the array's fill.
    fn gauge(&self) -> Gauge {
        Gauge { bits: self.bits(), hashes: self.hashes() }
    }
}

/// An array of bits in this process. It sees only hashes, and takes any number of them: whoever
/// knows its capacity judges the fill with a [`Gauge`].
#[derive(Clone, Debug)]
pub struct Bitmap<S> {
    shape: S,
    memory: Memory,
}

impl<S: Extent> Bitmap<S> {
    /// An empty array.
    pub fn zeroed(shape: S) -> Result<Self> {
        Ok(Self { memory: Memory::zeroed(shape.len_bytes())?, shape })
    }

    /// The scheme.
    pub fn shape(&self) -> &S {
        &self.shape
    }

    /// The array, exactly [`Extent::len_bytes`] long.
    pub fn bytes(&self) -> &[u8] {
        &self.memory.bytes()[..self.shape.len_bytes() as usize]
    }

    /// The array, to fill from elsewhere.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory.bytes_mut()[..self.shape.len_bytes() as usize]
    }

    /// Counts the set bits.
    pub fn ones(&self) -> u64 {
        let (words, _) = self.memory.bytes().as_chunks();
        words.iter().map(|&word| u64::from(u64::from_ne_bytes(word).count_ones())).sum()
    }

    /// Whether all of a key's bits are set.
    pub fn contains(&self, hash: S::Cursor) -> bool {
        classic::contains(&self.shape, self.memory.bytes(), hash)
    }

    /// Sets a key's bits, and returns true if one was clear.
    pub fn insert(&mut self, hash: S::Cursor) -> bool {
        classic::insert(&self.shape, self.memory.bytes_mut(), hash)
    }

    /// [`contains`](Self::contains) for each key. Panics unless there is one answer for each.
    pub fn contains_many(&self, hashes: &[S::Cursor], answers: &mut [bool]) {
        classic::contains_many(&self.shape, self.memory.bytes(), hashes, answers);
    }

    /// [`insert`](Self::insert) for each key in order. Returns by how much [`ones`](Self::ones) has
    /// risen. Panics unless there is one answer for each key.
    pub fn insert_many(&mut self, hashes: &[S::Cursor], new: &mut [bool]) -> u64 {
        classic::insert_many(&self.shape, self.memory.bytes_mut(), hashes, new)
    }
}
