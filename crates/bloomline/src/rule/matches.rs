//! The entries that a batch of keys matches, as columns of hashes for the layers to probe.

#[cfg(feature = "mail")]
use super::mail;
use super::{Class, Entry, Levels};
use crate::batch::CHUNK;
use crate::hash::hash;
use crate::{Hasher, Key};

/// A key's place in its batch, which is at most a [`CHUNK`].
pub(crate) type Place = u16;
const _: () = assert!(CHUNK <= Place::MAX as usize);

/// Values, and the key that each is for.
pub(super) struct Column<T> {
    pub(super) owners: Vec<Place>,
    pub(super) values: Vec<T>,
}

impl<T> Column<T> {
    fn with_capacity(len: usize) -> Self {
        Self { owners: Vec::with_capacity(len), values: Vec::with_capacity(len) }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, owner: Place, value: T) {
        self.owners.push(owner);
        self.values.push(value);
    }
}

/// What [`KeyRule::matches`](super::KeyRule::matches) gives for each key of a batch.
pub(crate) struct Matches<'a> {
    #[cfg_attr(not(feature = "mail"), allow(dead_code))]
    pub(super) levels: &'a Levels,
    pub(super) seed: u64,
    hashes: [Column<u64>; 2],
    /// Hashed later, a prefix length at a time, in loops that vectorise.
    #[cfg(feature = "mail")]
    pub(super) ipv4: Column<u32>,
    /// Keys whose groups are left out, each with an earlier key that has the same ones.
    pub(super) repeats: Vec<[Place; 2]>,
}

impl<'a> Matches<'a> {
    pub(crate) fn of<K: Key>(hasher: Hasher, levels: &'a Levels, keys: &[K]) -> Self {
        let mut matches = Self {
            levels,
            seed: hasher.seed(),
            hashes: Class::ALL.map(|_| Column::with_capacity(keys.len())),
            #[cfg(feature = "mail")]
            ipv4: Column::with_capacity(keys.len()),
            repeats: Vec::with_capacity(keys.len()),
        };
        #[cfg(feature = "mail")]
        if hasher.rule() == crate::KeyRule::Mail {
            mail::gather(keys, &mut matches);
            return matches;
        }
        let mut scratch = Vec::new();
        for (at, key) in keys.iter().enumerate() {
            if let Ok(entry) = hasher.rule().entry(key.as_key(), &mut scratch) {
                matches.push(at as Place, entry);
            }
        }
        matches
    }

    #[inline(always)]
    pub(super) fn push(&mut self, owner: Place, entry: Entry<'_>) {
        self.hashes[entry.class() as usize].push(owner, hash(entry.key, self.seed));
    }

    /// Passes `visit` the hashes of one class, in parts, with the key that each is for.
    pub(crate) fn each(&self, class: Class, mut visit: impl FnMut(&[Place], &[u64])) {
        let Column { owners, values } = &self.hashes[class as usize];
        if !owners.is_empty() {
            visit(owners, values);
        }
        #[cfg(feature = "mail")]
        if !self.ipv4.owners.is_empty() {
            for prefix in mail::v4_prefixes(class, self.levels) {
                visit(&self.ipv4.owners, &mail::v4_hashes(&self.ipv4.values, prefix, self.seed));
            }
        }
    }

    /// Gives the keys whose groups were left out what is marked for those groups.
    pub(crate) fn share(&self, marks: &mut [bool]) {
        if crate::batch::count(marks) > 0 {
            for &[later, earlier] in &self.repeats {
                marks[usize::from(later)] = marks[usize::from(earlier)];
            }
        }
    }
}
