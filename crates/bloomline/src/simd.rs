//! The choice of instruction set, made once at run time, and prefetching.
#![allow(unsafe_code)]

use std::sync::LazyLock;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use fearless_simd::Level;

/// An instruction set. A vector one holds a token that exists only on a CPU that has it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Isa {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

/// The token of the code that defines the bits.
#[derive(Clone, Copy)]
pub(crate) struct Scalar;

impl Isa {
    /// Every instruction set that this CPU runs, the fastest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Level::new().as_neon().map(Self::Neon),
            Some(Self::Scalar),
        ];
        sets.into_iter().flatten()
    }

    pub(crate) fn chosen() -> Self {
        static CHOSEN: LazyLock<Isa> = LazyLock::new(|| {
            let wanted = std::env::var("BLOOMLINE_SIMD").unwrap_or_default();
            let named = Isa::available().find(|isa| isa.name() == wanted);
            named.or(Isa::available().next()).unwrap_or(Isa::Scalar)
        });
        *CHOSEN
    }

    fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }
}

/// The instruction set in use: `avx512`, `avx2`, `neon` or `scalar`. All set the same bits.
///
/// It is the fastest that the CPU has, unless the environment variable `BLOOMLINE_SIMD` names
/// another that it has.
pub fn instruction_set() -> &'static str {
    Isa::chosen().name()
}

/// Compiles `$body` once for each instruction set and runs the copy for `$isa`, with its token
/// in `$token`. What the body calls must be `#[inline(always)]` to be compiled for that set.
macro_rules! dispatch {
    ($isa:expr, $token:pat => $body:expr) => {
        match $isa {
            $crate::simd::Isa::Scalar => $crate::simd::out_of_line(|| {
                let $token = $crate::simd::Scalar;
                $body
            }),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2(simd) => $crate::simd::dispatch!(@ simd, $token => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512(simd) => $crate::simd::dispatch!(@ simd, $token => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon(simd) => $crate::simd::dispatch!(@ simd, $token => $body),
        }
    };
    (@ $simd:ident, $token:pat => $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] move || {
            let $token = $simd;
            $body
        })
    };
}
pub(crate) use dispatch;

/// Keeps the rarely chosen scalar copy out of its caller.
#[inline(never)]
pub(crate) fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Starts to load the cache line at `address`, which need not be valid.
///
/// The line goes to the second-level cache: loading the first holds one of its few fill buffers
/// for the whole trip to memory, which made lookups of strings a sixth slower.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no register.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
