//! Making a key answer "no".

use crate::hash::Digest;
use crate::rule::Entry;
use crate::{Error, Filter, Key, KeyRef, Layout, Result};

impl Filter {
    /// Makes the key answer "no" until it is added again, and returns whether the filter held it.
    ///
    /// No bit is cleared, so no other key is harmed even if this one was never added. The filter
    /// keeps 16 bytes of digest for the key until a [rebuild](Self::rebuild).
    pub fn remove(&mut self, key: impl Key) -> bool {
        // A key that does not fit the rule may have come through `hash_leniently`.
        let (digest, now) = (self.hasher().digest(key.as_key()), self.now());
        self.generations.contains_any(now, digest.hash) & self.exceptions.remove(digest, now)
    }

    /// Makes the key answer "no" even if it is added later, and returns whether that is news.
    /// The key is kept in clear. One that does not fit the rule answers "no" already, and is not
    /// listed.
    pub fn allow(&mut self, key: impl Key) -> bool {
        self.with_entry(key.as_key(), |filter, entry, digest| {
            entry.level.inspect(|&level| filter.levels.insert(level));
            filter.exceptions.allow(digest, filter.hasher().rule().spell(entry))
        })
    }

    /// Takes the key off the allow-list, and returns whether it was there.
    pub fn disallow(&mut self, key: impl Key) -> bool {
        self.with_entry(key.as_key(), |filter, _, digest| filter.exceptions.disallow(digest))
    }

    /// The allow-list, in normal form and sorted.
    pub fn allowed(&self) -> Vec<KeyRef<'_>> {
        let mut keys: Vec<_> = self.exceptions.allowed().values().map(Key::as_key).collect();
        keys.sort_unstable();
        keys
    }

    /// Takes back one add from a [counting](Layout::Counting) filter, and frees its room. Returns
    /// false, changing nothing, if the key tests absent.
    ///
    /// This is the one call that can lose other keys: it does if the key is a false positive, or
    /// is decremented more often than it was added. If in doubt, use [`remove`](Self::remove).
    pub fn decrement(&mut self, key: impl Key) -> Result<bool> {
        if self.layout() != Layout::Counting {
            return Err(Error::Unsupported(
                "only the counting layout can decrement; remove works on all",
            ));
        }
        Ok(self.with_entry(key.as_key(), |filter, entry, digest| {
            let layer = filter.generations.current[entry.class()].layers.first_mut();
            !filter.exceptions.applies(digest)
                && layer.is_some_and(|layer| layer.decrement(digest.hash))
        }))
    }

    /// False if the key does not fit the rule.
    fn with_entry(
        &mut self,
        key: KeyRef<'_>,
        act: impl FnOnce(&mut Self, Entry<'_>, Digest) -> bool,
    ) -> bool {
        let (hasher, mut scratch) = (self.hasher(), Vec::new());
        let entry = hasher.rule().entry(key, &mut scratch);
        entry.is_ok_and(|entry| act(self, entry, Digest::of(entry.key, hasher.seed())))
    }
}
