//! One array of bits with a capacity and a rate. A layer sees only hashes.

pub(crate) mod blocked;
pub mod classic;
pub(crate) mod compact;
mod counting;
mod insert;
mod lanes;
mod load;
mod lookup;
mod parity;
pub mod ribbon;
mod shape;

pub(crate) use self::load::Combine;
pub(crate) use self::shape::{Lines, Shape};
use crate::Result;
use crate::memory::{Block, Memory};
use crate::simd::Isa;

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub(crate) shape: Shape,
    pub(crate) capacity: u64,
    /// The share of the filter's rate that this layer may use.
    pub(crate) rate: f64,
    /// How many more new keys fit. A counting layer, whose keys come and go, keeps here how many
    /// more bits may be set: a count of keys would drift.
    pub(crate) room: u64,
    pub(crate) memory: Memory,
    isa: Isa,
}

impl Layer {
    pub(crate) fn new(shape: Shape, capacity: u64, rate: f64) -> Result<Self> {
        Ok(Self::over(Memory::zeroed(shape.len_bytes())?, shape, capacity, rate))
    }

    /// A layer with all its room, over memory of the shape's length.
    pub(crate) fn over(memory: Memory, shape: Shape, capacity: u64, rate: f64) -> Self {
        Self { shape, capacity, rate, room: shape.room(capacity), memory, isa: Isa::chosen() }
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        Ok(Self { memory: self.memory.try_clone()?, ..*self })
    }

    pub(crate) fn clear(&mut self) {
        self.memory.bytes_mut().fill(0);
        self.room = self.shape.room(self.capacity);
    }

    /// The keys that were new when they came.
    pub(crate) fn len(&self) -> u64 {
        let used = self.shape.room(self.capacity).saturating_sub(self.room);
        match self.shape {
            Shape::Counting(_) => self.shape.keys_behind(used),
            Shape::Compact(_) => self.capacity,
            _ => used,
        }
    }

    pub(crate) fn is_counting(&self) -> bool {
        matches!(self.shape, Shape::Counting(_))
    }

    /// Whether it was made from all its keys at once, and takes no more.
    pub(crate) fn is_solved(&self) -> bool {
        matches!(self.shape, Shape::Compact(_))
    }

    /// The blocks that lookups read, if the layer is made of blocks.
    pub(crate) fn blocks(&self) -> Option<&[Block]> {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => Some(self.bits(lines)),
            _ => None,
        }
    }

    #[inline]
    fn bits(&self, lines: Lines) -> &[Block] {
        &self.memory.blocks()[..lines.blocks as usize]
    }
}
