//! Hashes that have been added to a shared filter and are not yet in its layers.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// 32 KiB: it stays in cache, and a flush comes once in about two thousand adds.
pub(super) const SLOTS: usize = 4096;
/// Slots tried for one hash: one cache line.
const BUCKET: usize = 8;

/// A lock-free set of non-zero hashes. A slot is written once between flushes, and threads that
/// add one hash try the same slots in the same order, so exactly one of them wins.
///
/// Relaxed order is enough: each slot is its own message, and the filter's lock orders flushes.
#[derive(Debug)]
pub(super) struct Pending {
    buckets: Box<[Bucket]>,
    is_used: AtomicBool,
}

#[derive(Debug, Default)]
#[repr(align(64))]
struct Bucket([AtomicU64; BUCKET]);

impl Pending {
    pub(super) fn new() -> Self {
        Self {
            buckets: (0..SLOTS / BUCKET).map(|_| Bucket::default()).collect(),
            is_used: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.is_used.load(Relaxed)
    }

    #[inline]
    pub(super) fn slots(&self, hash: u64) -> &[AtomicU64; BUCKET] {
        &self.buckets[hash as usize % (SLOTS / BUCKET)].0
    }

    /// Whether the hash was new, or `None` if there is no slot for it.
    #[inline]
    pub(super) fn insert(&self, hash: u64) -> Option<bool> {
        if hash == 0 {
            return None;
        }
        if self.is_empty() {
            self.is_used.store(true, Relaxed);
        }
        self.slots(hash).iter().find_map(|slot| {
            let mut held = slot.load(Relaxed);
            if held == 0 {
                match slot.compare_exchange(0, hash, Relaxed, Relaxed) {
                    Ok(_) => return Some(true),
                    Err(winner) => held = winner,
                }
            }
            (held == hash).then_some(false)
        })
    }

    #[inline]
    pub(super) fn contains(&self, hash: u64) -> bool {
        !self.is_empty()
            && hash != 0
            && self
                .slots(hash)
                .iter()
                .fold(false, |found, slot| found | (slot.load(Relaxed) == hash))
    }

    pub(super) fn drain(&mut self) -> Vec<u64> {
        if !std::mem::take(self.is_used.get_mut()) {
            return Vec::new();
        }
        let slots = self.buckets.iter_mut().flat_map(|bucket| &mut bucket.0);
        slots.map(|slot| std::mem::take(slot.get_mut())).filter(|&hash| hash != 0).collect()
    }
}
