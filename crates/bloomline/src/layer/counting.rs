//! A blocked layer with a four-bit counter behind each bit. A bit is set while its counter is not
//! zero, so lookups never read the counters.
//!
//! The counters are sliced: for each block of bits, one block holds their ones, the next their
//! twos, and so on. Arithmetic on 512 counters is then a few vector operations. A counter that has
//! reached 15 has lost count, so it never moves again.

use std::array::from_fn;

use super::blocked::{block_index, line_hash, picks};
use super::lanes::picked_bits;
use crate::memory::Block;
use crate::simd::prefetch;

/// The counters of one block, from the lowest bit.
pub(super) type Planes = [Block; 4];

/// The blocks of a counting layer for each block of bits.
pub(crate) const BLOCKS_PER_BLOCK: usize = 1 + size_of::<Planes>() / size_of::<Block>();

/// The two parts of a counting layer's memory.
pub(super) struct Counters<'a> {
    bits: &'a mut [Block],
    planes: &'a mut [Planes],
    lines: u32,
}

impl<'a> Counters<'a> {
    #[inline(always)]
    pub(super) fn new(memory: &'a mut [Block], lines: u32) -> Self {
        let (bits, planes) = memory.split_at_mut(memory.len() / BLOCKS_PER_BLOCK);
        Self { bits, planes: planes.as_chunks_mut().0, lines }
    }

    /// The place of one of a key's blocks, and its bits in that.
    #[inline(always)]
    fn line(&self, hash: u64, line: u32) -> (usize, Block) {
        let hash = line_hash(hash, line);
        let bits = picked_bits(picks(hash));
        (block_index(hash, self.bits.len()), Block(from_fn(|word| 1 << bits[word])))
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        for line in 0..self.lines {
            let (at, _) = self.line(hash, line);
            prefetch(&self.bits[at]);
            self.planes[at].iter().for_each(|plane| prefetch(plane));
        }
    }

    /// Counts a key once more, and returns how many bits that set.
    #[inline(always)]
    pub(super) fn increment(&mut self, hash: u64) -> u64 {
        let mut set = 0;
        for line in 0..self.lines {
            let (at, pattern) = self.line(hash, line);
            let mut carry = pattern & !saturated(&self.planes[at]);
            for plane in &mut self.planes[at] {
                (*plane, carry) = (*plane ^ carry, *plane & carry);
            }
            set += (pattern & !self.bits[at]).words_in_use();
            self.bits[at] = self.bits[at] | pattern;
        }
        set
    }

    /// Counts a key once less, and returns how many bits that cleared.
    #[inline(always)]
    pub(super) fn decrement(&mut self, hash: u64) -> u64 {
        let mut cleared = 0;
        for line in 0..self.lines {
            let (at, pattern) = self.line(hash, line);
            let planes = &mut self.planes[at];
            let mut borrow = pattern & !saturated(planes) & nonzero(planes);
            for plane in &mut *planes {
                (*plane, borrow) = (*plane ^ borrow, !*plane & borrow);
            }
            let gone = pattern & self.bits[at] & !nonzero(planes);
            cleared += gone.words_in_use();
            self.bits[at] = self.bits[at] ^ gone;
        }
        cleared
    }
}

#[inline(always)]
fn saturated(&[ones, twos, fours, eights]: &Planes) -> Block {
    ones & twos & fours & eights
}

#[inline(always)]
fn nonzero(&[ones, twos, fours, eights]: &Planes) -> Block {
    ones | twos | fours | eights
}

/// The counters of a union: sums, so that each input's keys can still be decremented.
pub(super) fn sum(ours: Planes, theirs: Planes) -> Planes {
    let mut carry = Block::default();
    let sums = from_fn(|bit| {
        let (either, both) = (ours[bit] ^ theirs[bit], ours[bit] & theirs[bit]);
        let sum = either ^ carry;
        carry = both | either & carry;
        sum
    });
    sums.map(|sum| sum | carry)
}

/// The counters of an intersection.
pub(super) fn least(ours: Planes, theirs: Planes) -> Planes {
    // The highest bit that differs decides.
    let is_less = ours
        .iter()
        .zip(theirs)
        .fold(Block::default(), |below, (&ours, theirs)| !ours & theirs | !(ours ^ theirs) & below);
    from_fn(|bit| ours[bit] & is_less | theirs[bit] & !is_less)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sliced_sums_and_minima_are_those_of_plain_counters() {
        let sliced = |count: u64| from_fn(|bit| Block([(count >> bit & 1) << 37; 8]));
        for (ours, theirs) in (0..256).map(|pair| (pair / 16, pair % 16)) {
            assert_eq!(sum(sliced(ours), sliced(theirs)), sliced((ours + theirs).min(15)));
            assert_eq!(least(sliced(ours), sliced(theirs)), sliced(ours.min(theirs)));
        }
    }
}
