//! One filter for many threads.
//!
//! The filter sits behind a read-write lock whose readers do not contend, so every call runs the
//! same vector code as on one thread. Batches hash outside the lock and write inside it. A single
//! add would make that lock far too hot, so it goes, as a reader, into a small lock-free set that
//! lookups also consult and the next writer empties.

mod access;
mod journal;
mod pending;
mod rebuild;

use std::path::Path;
use std::sync::Arc;

use crossbeam_utils::sync::ShardedLock;

use self::access::Hint;
pub use self::journal::Journaled;
use self::pending::Pending;
use self::rebuild::Rebuilds;
use crate::batch::{CHUNK, count};
use crate::{Error, Filter, Hasher, Key, Result};

/// The keys of a long batch that go under one hold of the lock. Other threads get in between.
const PART: usize = 8 * CHUNK;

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
    filter: ShardedLock<Journaled>,
    pending: Pending,
    hasher: Hasher,
    hint: Hint,
    rebuilds: Rebuilds,
}

impl SharedFilter {
    /// Shares a filter. [`with_source`](Self::with_source) also keeps it rebuilt.
    pub fn new(filter: Filter) -> Self {
        Self::with_rebuilds(filter, Rebuilds::default())
    }

    fn with_rebuilds(filter: Filter, rebuilds: Rebuilds) -> Self {
        let hasher = filter.hasher();
        let filter = ShardedLock::new(Journaled::new(filter));
        let (pending, hint) = (Pending::new(), Hint::default());
        let shared = Self(Arc::new(Shared { filter, pending, hasher, hint, rebuilds }));
        shared.write(|_| ());
        shared
    }

    /// [`Filter::contains`].
    #[inline]
    pub fn contains(&self, key: impl Key) -> bool {
        let hash = self.exact_hash(key.as_key());
        let (filter, pending) = (self.lock(), &self.0.pending);
        if let Some((hash, layer)) = hash.zip(filter.plain_layer()) {
            return layer.contains(hash) | pending.contains(hash);
        }
        filter.contains_with(key.as_key(), |hash| pending.contains(hash))
    }

    /// [`Filter::contains_many`].
    pub fn contains_many<K: Key>(&self, keys: &[K], answers: &mut [bool]) {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        self.flush();
        for (keys, answers) in keys.chunks(PART).zip(answers.chunks_mut(PART)) {
            self.lock().contains_many(keys, answers);
        }
    }

    /// [`Filter::insert`].
    #[inline]
    pub fn insert(&self, key: impl Key) -> Result<bool> {
        let key = key.as_key();
        if let Some(new) = self.key_hash(key).and_then(|hash| self.defer(hash)) {
            return Ok(new);
        }
        self.write(|filter| filter.insert(key))
    }

    /// [`Filter::insert_many`].
    pub fn insert_many<K: Key>(&self, keys: &[K]) -> Result<usize> {
        let mut new = vec![false; keys.len()];
        self.insert_each(keys, &mut new)?;
        Ok(count(&new))
    }

    /// [`Filter::insert_each`]. Other threads' keys may come between those of one batch.
    pub fn insert_each<K: Key>(&self, keys: &[K], new: &mut [bool]) -> Result<()> {
        assert_eq!(keys.len(), new.len(), "one answer for each key");
        for (start, (keys, new)) in
            (0..).step_by(PART).zip(keys.chunks(PART).zip(new.chunks_mut(PART)))
        {
            let (valid, rest) = self.0.hasher.hash_while_valid(keys);
            let new = &mut new[..valid.keys.len()];
            let written = self.write(|filter| filter.insert_hashed(&valid, new));
            written.and(rest).map_err(|error| error.reindex(|at| start + at))?;
        }
        Ok(())
    }

    /// [`Filter::remove`].
    pub fn remove(&self, key: impl Key) -> bool {
        self.write(|filter| filter.remove(key.as_key()))
    }

    /// [`Filter::allow`].
    pub fn allow(&self, key: impl Key) -> bool {
        self.write(|filter| filter.allow(key.as_key()))
    }

    /// [`Filter::disallow`].
    pub fn disallow(&self, key: impl Key) -> bool {
        self.write(|filter| filter.disallow(key.as_key()))
    }

    /// [`Filter::decrement`]. A filter with a source refuses it: a rebuild may already have left
    /// the key out, and decrementing it again would lose others.
    pub fn decrement(&self, key: impl Key) -> Result<bool> {
        if self.0.rebuilds.has_source() {
            return Err(Error::Unsupported(
                "a filter that rebuilds itself cannot decrement; use remove",
            ));
        }
        self.write(|filter| filter.decrement(key.as_key()))
    }

    /// Lends the filter, with every finished insert in it, for any read-only call. Writers wait
    /// meanwhile, so `look` must not call this shared filter.
    pub fn read<T>(&self, look: impl FnOnce(&Filter) -> T) -> T {
        self.flush();
        look(&self.lock())
    }

    /// [`Filter::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.read(|filter| filter.save(path))
    }
}
