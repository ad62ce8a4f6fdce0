//! Testing and setting one bit in each of a block's eight words, on each instruction set.
//!
//! `picks` holds a byte for each word, whose low six bits choose the bit.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod portable;

use crate::memory::Block;
use crate::simd::Scalar;

/// Both methods return zero exactly when all eight bits were already set. A byte, not a `bool`,
/// lets AVX-512 store its mask without testing it.
pub(crate) trait Lanes: Copy {
    fn missing(self, block: &Block, picks: u64) -> u8;
    fn set(self, block: &mut Block, picks: u64) -> u8;
}

/// The bit chosen in each word.
#[inline(always)]
pub(super) fn picked_bits(picks: u64) -> [u8; 8] {
    picks.to_le_bytes().map(|pick| pick % 64)
}

impl Lanes for Scalar {
    #[inline(always)]
    fn missing(self, block: &Block, picks: u64) -> u8 {
        let bits = block.0.iter().zip(picked_bits(picks)).map(|(word, bit)| word >> bit);
        !bits.fold(1, |all, bit| all & bit) as u8 & 1
    }

    #[inline(always)]
    fn set(self, block: &mut Block, picks: u64) -> u8 {
        let missing = self.missing(block, picks);
        for (word, bit) in block.0.iter_mut().zip(picked_bits(picks)) {
            *word |= 1 << bit;
        }
        missing
    }
}
