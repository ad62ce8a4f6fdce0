//! Classifying a key's bytes sixteen at a time.
//!
//! Keys are too short to repay a choice of instruction set for each, so this uses the one that
//! every CPU of the target has.

use fearless_simd::{mask8x16, prelude::*, u8x16};

/// The most bytes that [`masks`] describes.
pub(super) const WIDTH: usize = 64;

/// Runs `$body` with the token of that instruction set. On x86, `dispatch!` would cost a call.
macro_rules! with_baseline {
    ($simd:ident => $body:expr) => {
        match fearless_simd::Level::baseline() {
            #[cfg(all(target_arch = "x86_64", not(target_feature = "sse4.2")))]
            fearless_simd::Level::Sse2($simd) => $body,
            level => fearless_simd::dispatch!(level, $simd => $body),
        }
    };
}
pub(super) use with_baseline;

/// For each class that `classify` tests, a bit for each of the first [`WIDTH`] bytes.
#[inline(always)]
pub(super) fn masks<S: Simd, const N: usize>(
    simd: S,
    bytes: &[u8],
    classify: impl Fn(u8x16<S>) -> [mask8x16<S>; N],
) -> [u64; N] {
    let mut masks = [0; N];
    let mut add = |run: &[u8], start: usize, kept: u64| {
        let classes = classify(u8x16::from_slice(simd, run));
        for (mask, class) in masks.iter_mut().zip(classes) {
            *mask |= (class.to_bitmask() & kept) << start;
        }
    };
    let Some(last) = bytes.len().checked_sub(16) else {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        add(&padded, 0, (1 << bytes.len()) - 1);
        return masks;
    };
    // Runs overlap where the key ends, which spares a branch on its exact length.
    let mut add_at = |start: usize| add(&bytes[start.min(last)..][..16], start.min(last), !0);
    add_at(0);
    add_at(16);
    if last > 16 {
        add_at(32);
        add_at(48);
    }
    masks
}

/// The lanes from `first` to `last`.
#[inline(always)]
pub(super) fn within<S: Simd>(run: u8x16<S>, first: u8, last: u8) -> mask8x16<S> {
    (run - first).simd_le(last - first)
}
