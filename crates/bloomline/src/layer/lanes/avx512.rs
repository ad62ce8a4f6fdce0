//! AVX-512. A rotation takes its count modulo 64 for free, which portable code cannot say.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::ptr;

use fearless_simd::Avx512;

use super::Lanes;
use crate::memory::Block;

impl Lanes for Avx512 {
    #[inline(always)]
    fn missing(self, block: &Block, picks: u64) -> u8 {
        // SAFETY: the token proves the instructions, and a block is one aligned vector.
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

// Intrinsics cannot be inlined into a caller that is compiled for any x86-64, and for one key the
// call costs more than the probe. Assembly can be. Registers from 16 up need no `vzeroupper`.

/// [`Lanes::missing`], without a call.
#[inline(always)]
pub(crate) fn missing_inline(_proof: Avx512, block: &Block, picks: u64) -> u32 {
    let missing;
    // SAFETY: as above, and every register that it changes is declared.
    unsafe {
        asm!(
            "vmovq xmm16, {picks}",
            "vpmovzxbq zmm16, xmm16",
            "vmovdqa64 zmm17, [{block}]",
            "vprorvq zmm16, zmm17, zmm16",
            "vptestnmq k1, zmm16, qword ptr [{one}]{{1to8}}",
            "kmovb {missing:e}, k1",
            picks = in(reg) picks, block = in(reg) block, one = in(reg) &1u64,
            missing = lateout(reg) missing, out("zmm16") _, out("zmm17") _, out("k1") _,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    missing
}

/// [`Lanes::set`], without a call.
#[inline(always)]
pub(crate) fn set_inline(_proof: Avx512, block: &mut Block, picks: u64) -> u32 {
    let missing;
    // SAFETY: as above.
    unsafe {
        asm!(
            "vmovq xmm16, {picks}",
            "vpmovzxbq zmm16, xmm16",
            "vpbroadcastq zmm17, qword ptr [{one}]",
            "vprolvq zmm16, zmm17, zmm16",
            "vmovdqa64 zmm17, [{block}]",
            "vptestnmq k1, zmm17, zmm16",
            "vporq zmm17, zmm17, zmm16",
            "vmovdqa64 [{block}], zmm17",
            "kmovb {missing:e}, k1",
            picks = in(reg) picks, block = in(reg) block, one = in(reg) &1u64,
            missing = lateout(reg) missing, out("zmm16") _, out("zmm17") _, out("k1") _,
            options(nostack, preserves_flags),
        );
    }
    missing
}
