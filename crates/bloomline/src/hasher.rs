//! Applying a rule and a seed to keys, apart from any filter.

use crate::batch::{hash_all, places};
use crate::hash::{Digest, hash};
use crate::rule::{Class, Entry, Level, Reason};
use crate::{Error, Key, KeyRef, KeyRule, Result};

/// A filter's key rule and seed.
///
/// Normalising and hashing are most of the work of an insert. A `Hasher` lets several threads do
/// that part while one at a time writes to the filter.
///
/// ```
/// let mut filter = bloomline::Filter::new(1000, 0.01)?;
/// let hasher = filter.hasher();
/// let keys = ["a", "b", "a"];
/// let hashed = std::thread::scope(|s| s.spawn(|| hasher.hash(&keys)).join().unwrap())?;
///
/// let mut new = [false; 3];
/// filter.insert_hashed(&hashed, &mut new)?;
/// assert_eq!(new, [true, true, false]);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hasher {
    rule: KeyRule,
    seed: u64,
}

/// A batch of keys with their hashes, from a [`Hasher`].
#[derive(Debug)]
pub struct Hashed<'a, K> {
    pub(crate) hasher: Hasher,
    pub(crate) keys: &'a [K],
    pub(crate) hashes: Vec<u64>,
    /// The places and levels of the keys that are groups.
    pub(crate) groups: Vec<(usize, Level)>,
}

impl Hasher {
    pub(crate) fn new(rule: KeyRule, seed: u64) -> Self {
        Self { rule, seed }
    }

    /// The key rule.
    #[inline]
    pub fn rule(&self) -> KeyRule {
        self.rule
    }

    /// The seed.
    #[inline]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Hashes a batch, or refuses it for the first key that does not fit the rule.
    pub fn hash<'a, K: Key>(&self, keys: &'a [K]) -> Result<Hashed<'a, K>> {
        let (hashed, rest) = self.hash_while_valid(keys);
        rest.map(|()| hashed)
    }

    /// Hashes a batch, taking a key that does not fit the rule as its exact bytes. That suits
    /// [`dedupe_hashed`](crate::Filter::dedupe_hashed); a lookup never finds such a key.
    pub fn hash_leniently<'a, K: Key>(&self, keys: &'a [K]) -> Hashed<'a, K> {
        self.hash_until(keys, |_| false)
    }

    /// The keys before the first invalid one, and the error for that one.
    pub(crate) fn hash_while_valid<'a, K: Key>(
        &self,
        keys: &'a [K],
    ) -> (Hashed<'a, K>, Result<()>) {
        let mut failure = None;
        let hashed = self.hash_until(keys, |reason| {
            failure = Some(reason);
            true
        });
        let rest =
            failure.map_or(Ok(()), |reason| Err(self.rule.invalid(reason, hashed.keys.len())));
        (hashed, rest)
    }

    fn hash_until<'a, K: Key>(
        &self,
        keys: &'a [K],
        mut stops: impl FnMut(Reason) -> bool,
    ) -> Hashed<'a, K> {
        let mut groups = Vec::new();
        if self.rule == KeyRule::Exact {
            return Hashed { hasher: *self, keys, hashes: hash_all(keys, self.exact()), groups };
        }
        let (mut hashes, mut scratch) = (Vec::with_capacity(keys.len()), Vec::new());
        for key in keys {
            let entry = match self.rule.entry(key.as_key(), &mut scratch) {
                Ok(entry) => entry,
                Err(reason) if stops(reason) => break,
                Err(_) => Entry::key(key.as_key()),
            };
            groups.extend(entry.level.map(|level| (hashes.len(), level)));
            hashes.push(hash(entry.key, self.seed));
        }
        Hashed { hasher: *self, keys: &keys[..hashes.len()], hashes, groups }
    }

    /// The hash of keys that need no normalising.
    #[inline(always)]
    pub(crate) fn exact<K: Key>(&self) -> impl Fn(&K) -> u64 + Copy + use<K> {
        let seed = self.seed;
        #[inline(always)]
        move |key| hash(key.as_key(), seed)
    }

    /// The digest of the key's entry, or of its exact bytes if it has none.
    pub(crate) fn digest(&self, key: KeyRef<'_>) -> Digest {
        let mut scratch = Vec::new();
        Digest::of(self.rule.entry(key, &mut scratch).map_or(key, |entry| entry.key), self.seed)
    }
}

impl<K> Hashed<'_, K> {
    pub(crate) fn check_hasher(&self, expected: Hasher) -> Result<()> {
        if self.hasher == expected {
            return Ok(());
        }
        Err(Error::Unsupported("the keys were hashed with another rule or seed than the filter's"))
    }

    /// The places of one class of entry.
    pub(crate) fn places(&self, class: Class) -> Vec<usize> {
        let mut is_group = vec![false; self.hashes.len()];
        self.groups.iter().for_each(|&(at, _)| is_group[at] = true);
        places(&is_group, class == Class::Group)
    }
}
