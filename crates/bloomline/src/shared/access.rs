//! The ways into a shared filter: as a reader, as a reader that adds, and as the one writer.

use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::sync::ShardedLockReadGuard;

use super::{Journaled, SharedFilter};
use crate::hash::hash;
use crate::layer::blocked::block_index;
use crate::memory::Block;
use crate::rule::{Class, Entry};
use crate::simd::prefetch;
use crate::{KeyRef, KeyRule};

/// Where the newest blocked layer was at the last write. Taking the lock stops the CPU from
/// reading ahead, so a key's block is prefetched first. A stale hint only wastes the prefetch.
#[derive(Debug, Default)]
pub(super) struct Hint {
    address: AtomicUsize,
    blocks: AtomicUsize,
}

impl SharedFilter {
    /// The hash of a key that needs no normalising, with its block on the way.
    #[inline(always)]
    pub(super) fn exact_hash(&self, key: KeyRef<'_>) -> Option<u64> {
        (self.0.hasher.rule() == KeyRule::Exact)
            .then(|| self.prefetched(hash(key, self.0.hasher.seed())))
    }

    /// The hash of a valid key that is not a group, with its block on the way.
    #[inline(always)]
    pub(super) fn key_hash(&self, key: KeyRef<'_>) -> Option<u64> {
        self.exact_hash(key).or_else(|| match self.0.hasher.rule().entry(key, &mut Vec::new()) {
            Ok(Entry { key, level: None }) => {
                Some(self.prefetched(hash(key, self.0.hasher.seed())))
            }
            _ => None,
        })
    }

    #[inline(always)]
    fn prefetched(&self, hash: u64) -> u64 {
        let first = std::ptr::without_provenance::<Block>(self.0.hint.address.load(Relaxed));
        prefetch(first.wrapping_add(block_index(hash, self.0.hint.blocks.load(Relaxed))));
        self.0.pending.prefetch(hash);
        hash
    }

    /// A panic under the lock comes from a user's `Key` or clock, and leaves the filter whole.
    #[inline]
    pub(super) fn lock(&self) -> ShardedLockReadGuard<'_, Journaled> {
        self.0.filter.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a hash as a reader. `None` if this add needs the write lock.
    #[inline]
    pub(super) fn defer(&self, hash: u64) -> Option<bool> {
        let filter = self.lock();
        if !self.0.pending.is_open() || filter.exceptions.may_apply(hash) {
            return None;
        }
        let is_held = filter.generations.current[Class::Key].contains(hash);
        if is_held { Some(false) } else { self.0.pending.insert(hash) }
    }

    /// If another thread is flushing, the lock that the caller takes next waits for it.
    pub(super) fn flush(&self) {
        if !self.0.pending.is_empty() {
            self.write(|_| ());
        }
    }

    /// Runs `act` alone, on a filter that has every pending hash.
    pub(super) fn write<T>(&self, act: impl FnOnce(&mut Journaled) -> T) -> T {
        let mut held = self.0.filter.write().unwrap_or_else(PoisonError::into_inner);
        let hashes = self.0.pending.drain();
        let keys = &mut held.filter.generations.current[Class::Key];
        keys.insert_many(&hashes, &mut vec![false; hashes.len()]).expect("deferred keys have room");

        self.0.pending.limit(0);
        let result = act(&mut held);
        let newest = held.generations.current[Class::Key].layers.last();
        let blocks = newest.and_then(|layer| layer.blocks()).unwrap_or_default();
        self.0.hint.address.store(blocks.as_ptr().addr(), Relaxed);
        self.0.hint.blocks.store(blocks.len(), Relaxed);
        // A deferred add must be sure of room, and mean the same later as it does now.
        let may_defer = !held.is_rebuilding() && held.window().is_none();
        let newest = newest.filter(|layer| may_defer && !layer.is_counting());
        self.0.pending.limit(newest.map_or(0, |layer| layer.room));

        let is_due = !held.is_rebuilding() && self.0.rebuilds.has_source() && held.needs_rebuild();
        drop(held);
        if is_due {
            self.rebuild_if_rested();
        }
        result
    }
}
