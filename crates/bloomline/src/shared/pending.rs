//! Hashes that have been added to a shared filter and are not yet in its layers.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::simd::prefetch;

/// Slots tried for one hash: one cache line.
const SLOTS: usize = 8;
/// 512 KiB. A flush puts threads to sleep, so it should come only once in ten thousand adds.
const BUCKETS: usize = 8192;
/// Buckets under one flag, so that flushing a few hashes does not scan them all.
const REGION: usize = 32;

/// A lock-free set of non-zero hashes. A slot is written once between flushes, and threads that
/// add one hash try the same slots in the same order, so exactly one of them wins.
///
/// Callers hold the filter's lock: as readers to insert and look up, and as the writer to drain and
/// limit. That orders those, and each slot is its own message, so relaxed order is enough.
#[derive(Debug)]
pub(super) struct Pending {
    buckets: Box<[Bucket]>,
    /// How many are in use: a power of two, or zero to take nothing.
    open_buckets: AtomicUsize,
    is_used: AtomicBool,
    is_region_used: Box<[AtomicBool]>,
}

#[derive(Debug, Default)]
#[repr(align(64))]
struct Bucket([AtomicU64; SLOTS]);

/// Writes only if it must, so that the line stays shared between cores.
#[inline]
fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

impl Pending {
    pub(super) fn new() -> Self {
        Self {
            buckets: (0..BUCKETS).map(|_| Bucket::default()).collect(),
            open_buckets: AtomicUsize::new(0),
            is_used: AtomicBool::new(false),
            is_region_used: (0..BUCKETS / REGION).map(|_| AtomicBool::new(false)).collect(),
        }
    }

    /// Lets a drained set take at most this many hashes.
    pub(super) fn limit(&self, hashes: u64) {
        let buckets = (hashes / SLOTS as u64).min(BUCKETS as u64);
        self.open_buckets.store(buckets.checked_ilog2().map_or(0, |log| 1 << log), Relaxed);
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.open_buckets.load(Relaxed) > 0
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.is_used.load(Relaxed)
    }

    #[inline]
    fn bucket(&self, hash: u64) -> Option<usize> {
        let mask = self.open_buckets.load(Relaxed).checked_sub(1)?;
        (hash != 0).then_some(hash as usize & mask)
    }

    /// Needs no lock.
    #[inline]
    pub(super) fn prefetch(&self, hash: u64) {
        if let Some(bucket) = self.bucket(hash).filter(|_| !self.is_empty()) {
            prefetch(&self.buckets[bucket]);
        }
    }

    /// Whether the hash was new, or `None` if there is no slot for it.
    #[inline]
    pub(super) fn insert(&self, hash: u64) -> Option<bool> {
        let bucket = self.bucket(hash)?;
        raise(&self.is_used);
        raise(&self.is_region_used[bucket / REGION]);
        self.buckets[bucket].0.iter().find_map(|slot| {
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
        let holds =
            |bucket: usize| self.buckets[bucket].0.iter().any(|slot| slot.load(Relaxed) == hash);
        !self.is_empty() && self.bucket(hash).is_some_and(holds)
    }

    pub(super) fn drain(&self) -> Vec<u64> {
        let mut hashes = Vec::new();
        if self.is_empty() {
            return hashes;
        }
        for (is_used, region) in self.is_region_used.iter().zip(self.buckets.chunks(REGION)) {
            if is_used.load(Relaxed) {
                is_used.store(false, Relaxed);
                for slot in region.iter().flat_map(|bucket| &bucket.0) {
                    // Keeps only a hash, without a branch that would be taken at random.
                    let hash = slot.load(Relaxed);
                    hashes.push(hash);
                    hashes.truncate(hashes.len() - usize::from(hash == 0));
                    slot.store(0, Relaxed);
                }
            }
        }
        self.is_used.store(false, Relaxed);
        hashes
    }
}
