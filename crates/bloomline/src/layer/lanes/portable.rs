//! AVX2 and NEON, from one source.

use fearless_simd::{i64x4, prelude::*, u64x8};

use super::Lanes;
use crate::memory::Block;

/// Instruction sets on which the portable code is as fast as intrinsics.
trait Portable: Simd {}
#[cfg(target_arch = "x86_64")]
impl Portable for fearless_simd::Avx2 {}
#[cfg(target_arch = "aarch64")]
impl Portable for fearless_simd::Neon {}

/// Each word's pick, of which only the low six bits count.
#[inline(always)]
fn spread<S: Simd>(simd: S, picks: u64) -> u64x8<S> {
    u64x8::splat(simd, picks) >> u64x8::from_slice(simd, &[0, 8, 16, 24, 32, 40, 48, 56])
}

impl<S: Portable> Lanes for S {
    /// Shifts each picked bit into its word's sign.
    #[inline(always)]
    fn missing(self, block: &Block, picks: u64) -> u8 {
        let words = u64x8::from_slice(self, &block.0);
        let (low, high) = self.split_u64x8(words << (!spread(self, picks) & 63));
        (low & high).bitcast::<i64x4<S>>().simd_lt(0).to_bitmask() as u8 ^ 0b1111
    }

    #[inline(always)]
    fn set(self, block: &mut Block, picks: u64) -> u8 {
        let words = u64x8::from_slice(self, &block.0);
        let pattern = u64x8::splat(self, 1) << (spread(self, picks) & 63);
        (words | pattern).store_slice(&mut block.0);
        let (low, high) = self.split_u64x8(pattern & !words);
        (low | high).simd_eq(0).any_false().into()
    }
}
