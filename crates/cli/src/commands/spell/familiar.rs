//! Short words that have passed already. They are most of any prose, and need no second lookup.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::words::Run;

const SLOT_BITS: u32 = 14;

/// Each slot holds a word's very bytes, so a hit is exact whichever thread wrote it.
pub(super) struct Familiar(Box<[AtomicU64; 1 << SLOT_BITS]>);

impl Familiar {
    pub(super) fn new() -> Self {
        Self(Box::new([const { AtomicU64::new(0) }; 1 << SLOT_BITS]))
    }

    /// `word` is a part of `text`.
    pub(super) fn insert(&self, text: &str, word: &str) {
        let packed = pack(text, word.as_ptr().addr() - text.as_ptr().addr(), word.len());
        // A needless store would take the cache line from the other threads.
        if packed != 0 && self.slot(packed).load(Relaxed) != packed {
            self.slot(packed).store(packed, Relaxed);
        }
    }

    /// The runs that are not familiar. Unlike `retain`, this has no branch to mispredict.
    pub(super) fn sift<'a>(&self, text: &str, runs: &'a mut [Run]) -> &'a [Run] {
        let mut kept = 0;
        for at in 0..runs.len() {
            let [start, end] = runs[at];
            let packed = pack(text, start as usize, (end - start) as usize);
            runs[kept] = [start, end];
            kept += usize::from((packed == 0) | (self.slot(packed).load(Relaxed) != packed));
        }
        &runs[..kept]
    }

    #[inline]
    fn slot(&self, packed: u64) -> &AtomicU64 {
        &self.0[(packed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize]
    }
}

/// A word's bytes, which are never zero. Zero if there are over eight, or the text ends too soon.
#[inline]
fn pack(text: &str, start: usize, len: usize) -> u64 {
    const MASKS: [u64; 10] =
        [0, !0 >> 56, !0 >> 48, !0 >> 40, !0 >> 32, !0 >> 24, !0 >> 16, !0 >> 8, !0, 0];
    let eight = text.as_bytes()[start..].first_chunk();
    eight.map_or(0, |&eight| u64::from_le_bytes(eight) & MASKS[len.min(9)])
}
