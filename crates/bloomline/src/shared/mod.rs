//! One filter for many threads.
//!
//! The filter sits behind a read-write lock whose readers do not contend, so every call runs the
//! same vector code as on one thread. Batches hash outside the lock and write inside it. A single
//! add would make that lock far too hot, so it goes, as a reader, into a small lock-free set that
//! lookups also consult and the next writer empties.

mod pending;
mod rebuild;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard};

use self::pending::Pending;
use self::rebuild::{Change, Rebuilds};
use crate::batch::{CHUNK, count};
use crate::hash::hash;
use crate::key::OwnedKey;
use crate::layer::blocked::block_index;
use crate::memory::Block;
use crate::rule::{Class, Entry};
use crate::simd::prefetch;
use crate::{Error, Filter, Hasher, Key, KeyRef, KeyRule, Result};

/// A [`Filter`] that many threads use through `&self`. Clones are handles to the same filter.
///
/// No finished insert is missed, and of several threads that add one key, exactly one is told that
/// it is new (none, if it is a false positive). Each call means what it does on `Filter`.
///
/// ```
/// use bloomline::{Filter, SharedFilter};
///
/// let seen = SharedFilter::new(Filter::new(1_000_000, 1e-6)?);
/// let winners = std::thread::scope(|scope| {
///     let threads = [(); 4].map(|()| scope.spawn(|| seen.insert("https://example.org/")));
///     threads.map(|thread| thread.join().unwrap().unwrap())
/// });
/// assert_eq!(winners.iter().filter(|&&won| won).count(), 1);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SharedFilter(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    state: ShardedLock<State>,
    pending: Pending,
    hasher: Hasher,
    hint: Hint,
    rebuilds: Rebuilds,
}

#[derive(Debug)]
struct State {
    filter: Filter,
    /// During a rebuild, the changes that the new filter has yet to see.
    journal: Option<Vec<Change>>,
}

/// Where the newest blocked layer was at the last write. Taking the lock stops the CPU from
/// reading ahead, so a key's block is prefetched first. A stale hint only wastes the prefetch.
#[derive(Debug, Default)]
struct Hint {
    address: AtomicUsize,
    blocks: AtomicUsize,
}

impl SharedFilter {
    /// Shares a filter. [`with_source`](Self::with_source) also keeps it rebuilt.
    pub fn new(filter: Filter) -> Self {
        Self::with_rebuilds(filter, Rebuilds::default())
    }

    fn with_rebuilds(filter: Filter, rebuilds: Rebuilds) -> Self {
        let hasher = filter.hasher();
        let state = ShardedLock::new(State { filter, journal: None });
        let (pending, hint) = (Pending::new(), Hint::default());
        let shared = Self(Arc::new(Shared { state, pending, hasher, hint, rebuilds }));
        shared.write(|_| ());
        shared
    }

    /// [`Filter::contains`].
    #[inline]
    pub fn contains(&self, key: impl Key) -> bool {
        let hash = self.exact_hash(key.as_key());
        let (filter, pending) = (&self.lock().filter, &self.0.pending);
        if let Some((hash, layer)) = hash.zip(filter.plain_layer()) {
            return layer.contains(hash) | pending.contains(hash);
        }
        filter.contains_with(key.as_key(), |hash| pending.contains(hash))
    }

    /// [`Filter::contains_many`].
    pub fn contains_many<K: Key>(&self, keys: &[K], answers: &mut [bool]) {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        self.flush();
        // A long batch lets writers in between its parts.
        for (keys, answers) in keys.chunks(8 * CHUNK).zip(answers.chunks_mut(8 * CHUNK)) {
            self.lock().filter.contains_many(keys, answers);
        }
    }

    /// [`Filter::insert`].
    #[inline]
    pub fn insert(&self, key: impl Key) -> Result<bool> {
        let key = key.as_key();
        if let Some(new) = self.key_hash(key).and_then(|hash| self.defer(hash)) {
            return Ok(new);
        }
        self.change(key, Change::Insert, |filter| filter.insert(key))
    }

    /// [`Filter::insert_many`].
    pub fn insert_many<K: Key>(&self, keys: &[K]) -> Result<usize> {
        let mut new = vec![false; keys.len()];
        self.insert_each(keys, &mut new)?;
        Ok(count(&new))
    }

    /// [`Filter::insert_each`]. Other threads' keys may come between those of one batch.
    pub fn insert_each<K: Key>(&self, keys: &[K], new: &mut [bool]) -> Result<()> {
        const PART: usize = 8 * CHUNK;
        assert_eq!(keys.len(), new.len(), "one answer for each key");
        for (start, (keys, new)) in
            (0..).step_by(PART).zip(keys.chunks(PART).zip(new.chunks_mut(PART)))
        {
            let (valid, rest) = self.0.hasher.hash_while_valid(keys);
            let written = self.write(|state| {
                let result = state.filter.insert_hashed(&valid, &mut new[..valid.keys.len()]);
                if let Some(journal) = &mut state.journal {
                    let added = result
                        .as_ref()
                        .map_or_else(|error| error.key_index().unwrap_or(0), |()| valid.keys.len());
                    journal.extend(
                        keys[..added].iter().map(|key| Change::Insert(key.as_key().into())),
                    );
                }
                result
            });
            written.and(rest).map_err(|error| error.reindex(|at| start + at))?;
        }
        Ok(())
    }

    /// [`Filter::remove`].
    pub fn remove(&self, key: impl Key) -> bool {
        self.except(key.as_key(), Change::Remove, Filter::remove)
    }

    /// [`Filter::allow`].
    pub fn allow(&self, key: impl Key) -> bool {
        self.except(key.as_key(), Change::Allow, Filter::allow)
    }

    /// [`Filter::disallow`].
    pub fn disallow(&self, key: impl Key) -> bool {
        self.except(key.as_key(), Change::Disallow, Filter::disallow)
    }

    /// [`Filter::decrement`]. A filter with a source refuses it: a rebuild may already have left
    /// the key out, and decrementing it again would lose others.
    pub fn decrement(&self, key: impl Key) -> Result<bool> {
        if self.0.rebuilds.has_source() {
            return Err(Error::Unsupported(
                "a filter that rebuilds itself cannot decrement; use remove",
            ));
        }
        self.write(|state| state.filter.decrement(key))
    }

    /// Lends the filter, with every finished insert in it, for any read-only call. Writers wait
    /// meanwhile, so `look` must not call this shared filter.
    pub fn read<T>(&self, look: impl FnOnce(&Filter) -> T) -> T {
        self.flush();
        look(&self.lock().filter)
    }

    /// [`Filter::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.read(|filter| filter.save(path))
    }

    /// The hash of a key that needs no normalising, with its block on the way.
    #[inline(always)]
    fn exact_hash(&self, key: KeyRef<'_>) -> Option<u64> {
        (self.0.hasher.rule() == KeyRule::Exact)
            .then(|| self.prefetched(hash(key, self.0.hasher.seed())))
    }

    /// The hash of a valid key that is not a group, with its block on the way.
    #[inline(always)]
    fn key_hash(&self, key: KeyRef<'_>) -> Option<u64> {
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
    fn lock(&self) -> ShardedLockReadGuard<'_, State> {
        self.0.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a hash as a reader. `None` if this add needs the write lock.
    #[inline]
    fn defer(&self, hash: u64) -> Option<bool> {
        let filter = &self.lock().filter;
        if !self.0.pending.is_open() || filter.exceptions.may_apply(hash) {
            return None;
        }
        let is_held = filter.generations.current[Class::Key].contains(hash);
        if is_held { Some(false) } else { self.0.pending.insert(hash) }
    }

    /// If another thread is flushing, the lock that the caller takes next waits for it.
    fn flush(&self) {
        if !self.0.pending.is_empty() {
            self.write(|_| ());
        }
    }

    /// Runs `act` alone, on a filter that has every pending hash.
    fn write<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.state.write().unwrap_or_else(PoisonError::into_inner);
        let hashes = self.0.pending.drain();
        let keys = &mut state.filter.generations.current[Class::Key];
        keys.insert_many(&hashes, &mut vec![false; hashes.len()]).expect("deferred keys have room");

        self.0.pending.limit(0);
        let result = act(&mut state);
        let newest = state.filter.generations.current[Class::Key].layers.last();
        let blocks = newest.and_then(|layer| layer.blocks()).unwrap_or_default();
        self.0.hint.address.store(blocks.as_ptr().addr(), Relaxed);
        self.0.hint.blocks.store(blocks.len(), Relaxed);
        // A deferred add must be sure of room, and mean the same later as it does now.
        let may_defer = state.journal.is_none() && state.filter.window().is_none();
        let newest = newest.filter(|layer| may_defer && !layer.is_counting());
        self.0.pending.limit(newest.map_or(0, |layer| layer.room));

        let is_due =
            state.journal.is_none() && self.0.rebuilds.has_source() && state.filter.needs_rebuild();
        drop(state);
        if is_due {
            self.rebuild_if_rested();
        }
        result
    }

    /// Makes one change, and records it for a rebuild that is under way.
    fn change(
        &self,
        key: KeyRef<'_>,
        record: fn(OwnedKey) -> Change,
        act: impl FnOnce(&mut Filter) -> Result<bool>,
    ) -> Result<bool> {
        self.write(|state| {
            let answer = act(&mut state.filter)?;
            state.journal.iter_mut().for_each(|journal| journal.push(record(key.into())));
            Ok(answer)
        })
    }

    fn except<'k>(
        &self,
        key: KeyRef<'k>,
        record: fn(OwnedKey) -> Change,
        act: fn(&mut Filter, KeyRef<'k>) -> bool,
    ) -> bool {
        self.change(key, record, |filter| Ok(act(filter, key))).is_ok_and(|answer| answer)
    }
}
