//! Testing and setting one bit in each of a block's eight words, on each instruction set.
//!
//! `picks` holds a byte for each word, whose low six bits choose the bit.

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

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod portable {
    use fearless_simd::{prelude::*, u64x8};

    use super::{Block, Lanes};

    /// Instruction sets on which the portable code is as fast as intrinsics.
    trait Portable: Simd {}
    #[cfg(target_arch = "x86_64")]
    impl Portable for fearless_simd::Avx2 {}
    #[cfg(target_arch = "aarch64")]
    impl Portable for fearless_simd::Neon {}

    #[inline(always)]
    fn pattern<S: Simd>(simd: S, picks: u64) -> u64x8<S> {
        let shifts = u64x8::from_slice(simd, &[0, 8, 16, 24, 32, 40, 48, 56]);
        u64x8::splat(simd, 1) << ((u64x8::splat(simd, picks) >> shifts) & 63)
    }

    #[inline(always)]
    fn missing<S: Simd>(simd: S, words: u64x8<S>, pattern: u64x8<S>) -> u8 {
        let (low, high) = simd.split_u64x8(pattern & !words);
        (low | high).simd_eq(0).any_false().into()
    }

    impl<S: Portable> Lanes for S {
        #[inline(always)]
        fn missing(self, block: &Block, picks: u64) -> u8 {
            missing(self, u64x8::from_slice(self, &block.0), pattern(self, picks))
        }

        #[inline(always)]
        fn set(self, block: &mut Block, picks: u64) -> u8 {
            let (words, pattern) = (u64x8::from_slice(self, &block.0), pattern(self, picks));
            (words | pattern).store_slice(&mut block.0);
            missing(self, words, pattern)
        }
    }
}

/// A rotation takes its count modulo 64 for free, which portable code cannot say.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::*;
    use std::ptr;

    use super::{Block, Lanes};

    impl Lanes for fearless_simd::Avx512 {
        #[inline(always)]
        fn missing(self, block: &Block, picks: u64) -> u8 {
            // SAFETY: the token proves the instructions; a block is one aligned vector.
            unsafe {
                let picks = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(picks as i64));
                let words = _mm512_load_si512(ptr::from_ref(block).cast());
                _mm512_testn_epi64_mask(_mm512_rorv_epi64(words, picks), _mm512_set1_epi64(1))
            }
        }

        #[inline(always)]
        fn set(self, block: &mut Block, picks: u64) -> u8 {
            let block = ptr::from_mut(block).cast();
            // SAFETY: as above.
            unsafe {
                let picks = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(picks as i64));
                let pattern = _mm512_rolv_epi64(_mm512_set1_epi64(1), picks);
                let words = _mm512_load_si512(block);
                _mm512_store_si512(block, _mm512_or_si512(words, pattern));
                _mm512_testn_epi64_mask(words, pattern)
            }
        }
    }
}
