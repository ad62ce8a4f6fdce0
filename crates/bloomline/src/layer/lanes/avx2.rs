//! One key on AVX2, without a call. As in `avx512`, only assembly can be inlined into a caller that
//! is compiled for any x86-64.
#![allow(unsafe_code)]

use fearless_simd::Avx2;

use crate::memory::Block;

const LOW_SIX_BITS: u64 = 0x3f3f_3f3f_3f3f_3f3f;

/// Runs the lines with the bytes of `$picks` spread over the words of ymm0 and ymm1. It ends in
/// `vzeroupper`, without which the caller's SSE code would be slow, and which touches every register.
macro_rules! with_picks {
    ($picks:expr; $($line:literal),*; $($operands:tt)*) => {
        std::arch::asm!(
            "vmovq xmm1, {picks}",
            "vpmovzxbq ymm0, xmm1",
            "vpsrlq xmm1, xmm1, 32",
            "vpmovzxbq ymm1, xmm1",
            $($line,)*
            "vzeroupper",
            picks = in(reg) $picks & LOW_SIX_BITS,
            $($operands)*
            out("ymm0") _, out("ymm1") _, out("ymm2") _, out("ymm3") _,
            out("ymm4") _, out("ymm5") _, out("ymm6") _, out("ymm7") _,
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
        )
    };
}

/// Whether all eight bits are set. Each is shifted into its word's sign.
#[inline(always)]
pub(crate) fn contains_inline(_proof: Avx2, block: &Block, picks: u64) -> bool {
    let signs: u32;
    // SAFETY: the token proves the instructions, a block is two aligned vectors, and every
    // register that changes is declared.
    unsafe {
        with_picks!(
            !picks;
            "vmovdqa ymm2, [{block}]",
            "vmovdqa ymm3, [{block} + 32]",
            "vpsllvq ymm0, ymm2, ymm0",
            "vpsllvq ymm1, ymm3, ymm1",
            "vpand ymm0, ymm0, ymm1",
            "vmovmskpd {signs:e}, ymm0";
            block = in(reg) block, signs = lateout(reg) signs,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    signs == 0b1111
}

/// Sets all eight bits, and says whether one was clear.
#[inline(always)]
pub(crate) fn insert_inline(_proof: Avx2, block: &mut Block, picks: u64) -> bool {
    let was_clear: u8;
    // SAFETY: as above.
    unsafe {
        with_picks!(
            picks;
            "vpbroadcastq ymm2, qword ptr [{one}]",
            "vpsllvq ymm0, ymm2, ymm0",
            "vpsllvq ymm1, ymm2, ymm1",
            "vmovdqa ymm2, [{block}]",
            "vmovdqa ymm3, [{block} + 32]",
            "vpandn ymm0, ymm2, ymm0",
            "vpandn ymm1, ymm3, ymm1",
            "vpor ymm2, ymm2, ymm0",
            "vpor ymm3, ymm3, ymm1",
            "vmovdqa [{block}], ymm2",
            "vmovdqa [{block} + 32], ymm3",
            "vpor ymm0, ymm0, ymm1",
            "vptest ymm0, ymm0",
            "setnz {was_clear}";
            block = in(reg) block, one = in(reg) &1u64, was_clear = lateout(reg_byte) was_clear,
            options(nostack),
        );
    }
    was_clear != 0
}
