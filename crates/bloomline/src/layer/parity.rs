//! Summing a row's slots in every column of a ribbon's window, on each instruction set.
//!
//! A window is eight groups of slots, and a group is one byte of each column.

use crate::simd::Scalar;

/// Wide loads may read this far past a window. What they find there does not matter.
pub(super) const OVERREAD_BYTES: usize = 24;

pub(super) trait Parities: Copy {
    /// Bit c, for each c below `columns`, is the parity of column c's slots that `row` picks.
    /// `bytes` start with the window and run on for [`OVERREAD_BYTES`].
    fn parities(self, bytes: &[u8], columns: usize, row: u64) -> u64;
}

impl Parities for Scalar {
    #[inline(always)]
    fn parities(self, bytes: &[u8], columns: usize, row: u64) -> u64 {
        const LOW_BITS: u64 = 0x0101_0101_0101_0101;
        // Gathers the low bit of each of eight bytes into the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut parities = 0;
        for first in (0..columns).step_by(8) {
            let mut sums = 0;
            for (group, picks) in row.to_le_bytes().into_iter().enumerate() {
                let slots: u64 =
                    bytemuck::pod_read_unaligned(&bytes[group * columns + first..][..8]);
                sums ^= slots & (u64::from(picks) * LOW_BITS);
            }
            for shift in [4, 2, 1] {
                sums ^= sums >> shift;
            }
            parities |= (sums & LOW_BITS).wrapping_mul(GATHER) >> 56 << first;
        }
        parities
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod portable {
    use fearless_simd::{prelude::*, u8x16};

    /// Sixteen columns at a time.
    #[inline(always)]
    pub(super) fn parities<S: Simd>(simd: S, bytes: &[u8], columns: usize, row: u64) -> u64 {
        let mut parities = 0;
        for first in (0..columns).step_by(16) {
            let mut sums = u8x16::splat(simd, 0);
            for (group, picks) in row.to_le_bytes().into_iter().enumerate() {
                sums ^= u8x16::from_slice(simd, &bytes[group * columns + first..][..16]) & picks;
            }
            for shift in [4, 2, 1] {
                sums ^= sums >> shift;
            }
            parities |= (sums & 1).simd_eq(1).to_bitmask() << first;
        }
        parities
    }

    #[cfg(target_arch = "x86_64")]
    type Token = fearless_simd::Avx2;
    #[cfg(target_arch = "aarch64")]
    type Token = fearless_simd::Neon;

    impl super::Parities for Token {
        #[inline(always)]
        fn parities(self, bytes: &[u8], columns: usize, row: u64) -> u64 {
            parities(self, bytes, columns, row)
        }
    }
}

/// One permutation turns a window into a word for each of eight columns. The window is loaded
/// as two overlapping halves, since a load that ran past it would often wait for another line.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::*;

    use super::{Parities, portable};

    /// For up to 16 columns: where byte g of column c lies in the two halves.
    static PLACES: [[u8; 128]; 17] = {
        let mut places = [[0; 128]; 17];
        let mut at: usize = 0;
        while at < 17 * 128 {
            let (columns, column, group) = (at / 128, at % 128 / 8, at % 8);
            let (half, offset) = (if columns <= 8 { 32 } else { 64 }, group * columns + column);
            let second = (8 * columns).saturating_sub(half);
            places[columns][at % 128] =
                if offset < half { offset } else { offset - second + half } as u8;
            at += 1;
        }
        places
    };

    impl Parities for fearless_simd::Avx512 {
        #[inline(always)]
        fn parities(self, bytes: &[u8], columns: usize, row: u64) -> u64 {
            let Some(places) = PLACES.get(columns) else {
                return portable::parities(self, bytes, columns, row);
            };
            let len = (8 * columns).max(32);
            let (window, places) = (bytes[..len].as_ptr(), places.as_ptr().cast::<__m512i>());
            // SAFETY: the token proves the instructions. Each half lies in the `len` bytes of
            // `window`, and `places` is two vectors long.
            unsafe {
                let (row, one) = (_mm512_set1_epi64(row as i64), _mm512_set1_epi64(1));
                if columns <= 8 {
                    let low = _mm512_castsi256_si512(_mm256_loadu_si256(window.cast()));
                    let high = _mm256_loadu_si256(window.add(len - 32).cast());
                    let halves = _mm512_inserti64x4::<1>(low, high);
                    let words = _mm512_permutexvar_epi8(_mm512_loadu_si512(places), halves);
                    let sums = _mm512_popcnt_epi64(_mm512_and_si512(words, row));
                    return _mm512_test_epi64_mask(sums, one).into();
                }
                let low = _mm512_loadu_si512(window.cast());
                let high = _mm512_loadu_si512(window.add(len - 64).cast());
                let mut parities = 0;
                for eight in 0..2 {
                    let places = _mm512_loadu_si512(places.add(eight));
                    let words = _mm512_permutex2var_epi8(low, places, high);
                    let sums = _mm512_popcnt_epi64(_mm512_and_si512(words, row));
                    parities |= u64::from(_mm512_test_epi64_mask(sums, one)) << (8 * eight);
                }
                parities
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Isa, dispatch};

    #[test]
    fn every_instruction_set_gives_the_parities_of_a_plain_count() {
        let mut rng = fastrand::Rng::with_seed(1);
        for columns in (1..=64).cycle().take(1000) {
            let (mut bytes, row) = (vec![0; 8 * columns + OVERREAD_BYTES], rng.u64(..));
            rng.fill(&mut bytes);
            let bytes = &bytes[..];
            for isa in Isa::available() {
                let parities = dispatch!(isa, lanes => lanes.parities(bytes, columns, row));
                for column in 0..columns {
                    let is_set =
                        |slot: &usize| bytes[slot / 8 * columns + column] >> (slot % 8) & 1 == 1;
                    let picked = (0..64).filter(|slot| row >> slot & 1 == 1).filter(is_set);
                    assert_eq!(parities >> column & 1, picked.count() as u64 % 2, "{isa:?}");
                }
            }
        }
    }
}
