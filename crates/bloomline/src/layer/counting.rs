//! A blocked layer with a four-bit counter behind each bit. A bit is set while its counter is not
//! zero, so lookups never read the counters.

use super::blocked::{block_index, line_hash, picks};
use super::lanes::picked_bits;
use crate::memory::Block;
use crate::simd::prefetch;

/// The blocks of a counting layer for each block of bits: that one, and four of counters.
pub(crate) const BLOCKS_PER_BLOCK: usize = 5;

/// A counter that has reached this has lost count, so it never moves again.
const SATURATED: u8 = 15;

/// The two parts of a counting layer's memory: the bits, then the counters, low nibble first.
pub(super) struct Counters<'a> {
    bits: &'a mut [Block],
    nibbles: &'a mut [u8],
    lines: u32,
}

impl<'a> Counters<'a> {
    pub(super) fn new(memory: &'a mut [Block], lines: u32) -> Self {
        let (bits, counters) = memory.split_at_mut(memory.len() / BLOCKS_PER_BLOCK);
        Self { bits, nibbles: bytemuck::cast_slice_mut(counters), lines }
    }

    /// The numbers of a key's bits.
    fn positions(&self, hash: u64) -> impl Iterator<Item = usize> + use<> {
        let blocks = self.bits.len();
        (0..self.lines).flat_map(move |line| {
            let hash = line_hash(hash, line);
            let (start, bits) = (block_index(hash, blocks) * 512, picked_bits(picks(hash)));
            (0..8).map(move |word| start + word * 64 + usize::from(bits[word]))
        })
    }

    pub(super) fn prefetch(&self, hash: u64) {
        for line in 0..self.lines {
            let block = block_index(line_hash(hash, line), self.bits.len());
            prefetch(&self.bits[block]);
            self.nibbles[block * 256..][..256].iter().step_by(64).for_each(|byte| prefetch(byte));
        }
    }

    /// Counts a key once more, and returns how many bits that set.
    pub(super) fn increment(&mut self, hash: u64) -> u64 {
        self.positions(hash).fold(0, |set, position| {
            let (byte, shift) = (&mut self.nibbles[position / 2], position % 2 * 4);
            let count = *byte >> shift & 15;
            *byte += u8::from(count != SATURATED) << shift;
            self.bits[position / 512].0[position / 64 % 8] |= 1 << (position % 64);
            set + u64::from(count == 0)
        })
    }

    /// Counts a key once less, and returns how many bits that cleared.
    pub(super) fn decrement(&mut self, hash: u64) -> u64 {
        self.positions(hash).fold(0, |cleared, position| {
            let (byte, shift) = (&mut self.nibbles[position / 2], position % 2 * 4);
            let count = *byte >> shift & 15;
            *byte -= u8::from(count != 0 && count != SATURATED) << shift;
            self.bits[position / 512].0[position / 64 % 8] &=
                !(u64::from(count == 1) << (position % 64));
            cleared + u64::from(count == 1)
        })
    }
}

/// The counters of a union: sums, so that each input's keys can still be decremented.
pub(super) fn sum(ours: u8, theirs: u8) -> u8 {
    let nibble =
        |shift: u8| ((ours >> shift & 15) + (theirs >> shift & 15)).min(SATURATED) << shift;
    nibble(0) | nibble(4)
}

/// The counters of an intersection.
pub(super) fn least(ours: u8, theirs: u8) -> u8 {
    (ours & 0x0f).min(theirs & 0x0f) | (ours & 0xf0).min(theirs & 0xf0)
}
