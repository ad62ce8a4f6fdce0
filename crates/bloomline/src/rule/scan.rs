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
    let Some(last) = bytes.len().checked_sub(16) else {
        let classes = classify(u8x16::from_slice(simd, &padded(bytes).to_le_bytes()));
        add(&mut masks, classes, 0);
        return masks.map(|mask| mask & ((1 << bytes.len()) - 1));
    };
    // Runs overlap where the key ends, which spares a branch on its exact length. A closure for
    // this would not always be inlined.
    macro_rules! add_at {
        ($($start:literal),*) => {$(
            let start = last.min($start);
            add(&mut masks, classify(u8x16::from_slice(simd, &bytes[start..][..16])), start);
        )*};
    }
    add_at!(0, 16);
    if last > 16 {
        add_at!(32, 48);
    }
    masks
}

#[inline(always)]
fn add<S: Simd, const N: usize>(masks: &mut [u64; N], classes: [mask8x16<S>; N], start: usize) {
    for (mask, class) in masks.iter_mut().zip(classes) {
        *mask |= class.to_bitmask() << start;
    }
}

/// Under 16 bytes and then zeros, by overlapping loads. A copy would cost a call and a stall.
#[inline(always)]
fn padded(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let Some((&first, &last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        let [first, last] = [first, last].map(u64::from_le_bytes).map(u128::from);
        first | last << (8 * (len - 8))
    } else if let Some((&first, &last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        let [first, last] = [first, last].map(u32::from_le_bytes).map(u64::from);
        (first | last << (8 * (len - 4))).into()
    } else {
        bytes.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte))
    }
}

/// The lanes from `first` to `last`.
#[inline(always)]
pub(super) fn within<S: Simd>(run: u8x16<S>, first: u8, last: u8) -> mask8x16<S> {
    (run - first).simd_le(last - first)
}
