//! Passes over a whole layer: measuring how full it is, and merging another into it.

use super::{Layer, Shape, counting};
use crate::simd::dispatch;

/// What a layer's bits say.
pub(crate) struct Load {
    pub(crate) ones: u64,
    /// The chance that a stranger passes.
    pub(crate) rate: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    Union,
    Intersection,
}

impl Layer {
    fn bit_blocks(&self) -> usize {
        self.shape.len_bits().div_ceil(512) as usize
    }

    pub(crate) fn load(&self) -> Load {
        let blocks = &self.memory.blocks()[..self.bit_blocks()];
        // A stranger passes a block with the product of its words' fills. Integer sums make the
        // result the same on every CPU.
        let (ones, patterns) = dispatch!(self.isa, _ => {
            let (mut ones, mut patterns) = (0u64, 0u128);
            for block in blocks {
                let counts = block.0.map(|word| u64::from(word.count_ones()));
                ones += counts.iter().sum::<u64>();
                patterns += u128::from(counts.iter().product::<u64>());
            }
            (ones, patterns)
        });
        let rate = match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => libm::pow(
                patterns as f64 / (1u64 << 48) as f64 / lines.blocks as f64,
                lines.per_key.into(),
            ),
            Shape::Classic(array) => {
                libm::pow(ones as f64 / array.bits as f64, array.hashes.into())
            }
            Shape::Compact(ribbons) => ribbons.rate(),
        };
        Load { ones, rate }
    }

    /// Merges in a layer of the same shape. [`recount`](Self::recount) must follow the last.
    pub(crate) fn combine(&mut self, other: &Self, how: Combine) {
        fn apply<T: Copy>(ours: &mut [T], theirs: &[T], op: impl Fn(T, T) -> T) {
            ours.iter_mut().zip(theirs).for_each(|(ours, &theirs)| *ours = op(*ours, theirs));
        }
        let bit_blocks = self.bit_blocks();
        let (bits, counters) = self.memory.blocks_mut().split_at_mut(bit_blocks);
        let (other_bits, other_counters) = other.memory.blocks().split_at(bit_blocks);
        let (counters, other_counters) = (counters.as_chunks_mut().0, other_counters.as_chunks().0);
        match how {
            Combine::Union => {
                apply(bits, other_bits, |a, b| a | b);
                apply(counters, other_counters, counting::sum);
            }
            Combine::Intersection => {
                apply(bits, other_bits, |a, b| a & b);
                apply(counters, other_counters, counting::least);
            }
        }
    }

    /// Sets the room from the bits, since merged layers may have keys in common.
    pub(crate) fn recount(&mut self) -> Load {
        let load = self.load();
        let used = if self.is_counting() { load.ones } else { self.shape.keys_behind(load.ones) };
        self.room = self.shape.room(self.capacity).saturating_sub(used);
        load
    }
}
