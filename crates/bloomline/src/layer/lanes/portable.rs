//! AVX2 and NEON, from one source.

use fearless_simd::{prelude::*, u64x8};

use super::Lanes;
use crate::memory::Block;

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
