//! Adding keys.

use crate::batch::{CHUNK, count, pass_over};
use crate::hash::{Digest, hash};
use crate::layer::Layer;
use crate::rule::Class;
use crate::{Error, Filter, Hashed, Key, KeyRef, Result};

/// What adding a key does when only a past generation of a window holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeat {
    Refresh,
    Ignore,
}

impl Filter {
    /// Adds a key, and returns true if it was new: if the filter answered "no" for that very key.
    /// A false positive is therefore not new, and an allow-listed key always is.
    ///
    /// It fails, changing nothing, if the key does not fit the rule or the filter is full and
    /// cannot grow.
    #[inline(always)]
    pub fn insert(&mut self, key: impl Key) -> Result<bool> {
        let hash = self.hasher().exact();
        match self.plain_layer_for(1) {
            Some(layer) => Ok(layer.insert(hash(&key))),
            None => self.insert_in_full(key.as_key()),
        }
    }

    fn insert_in_full(&mut self, key: KeyRef<'_>) -> Result<bool> {
        let (rule, seed) = (self.hasher().rule(), self.hasher().seed());
        let mut scratch = Vec::new();
        let entry = rule.entry(key, &mut scratch).map_err(|reason| rule.invalid(reason, 0))?;
        let (class, hash) = (entry.class(), hash(entry.key, seed));

        self.advance();
        let mut new = self.generations.current[class].insert(hash)?;
        new = new && !self.generations.past_contains(self.generations.current.epoch, class, hash);
        entry.level.inspect(|&level| self.levels.insert(level));
        if self.exceptions.may_apply(hash) {
            new |= self.exceptions.revive(Digest::of(entry.key, seed));
        }
        Ok(new)
    }

    /// Adds each key in turn, and returns how many were new.
    ///
    /// If a key is refused, those before it have been added: see [`Error::key_index`].
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<usize> {
        let mut new = vec![false; keys.len().min(CHUNK)];
        let mut total = 0;
        for (start, keys) in (0..).step_by(CHUNK).zip(keys.chunks(CHUNK)) {
            let new = &mut new[..keys.len()];
            self.insert_chunk(keys, new).map_err(|error| error.reindex(|at| start + at))?;
            total += count(new);
        }
        Ok(total)
    }

    /// As [`insert_many`](Self::insert_many), setting each of `new` to whether its key was new.
    /// Of equal keys in one batch, only the first can be, unless they are allow-listed.
    ///
    /// # Panics
    ///
    /// If the slices differ in length.
    pub fn insert_each<K: Key>(&mut self, keys: &[K], new: &mut [bool]) -> Result<()> {
        assert_eq!(keys.len(), new.len(), "one answer for each key");
        let mut chunks = (0..).step_by(CHUNK).zip(keys.chunks(CHUNK).zip(new.chunks_mut(CHUNK)));
        chunks.try_for_each(|(start, (keys, new))| {
            self.insert_chunk(keys, new).map_err(|error| error.reindex(|at| start + at))
        })
    }

    /// [`insert_each`](Self::insert_each) for keys that this filter's [`Hasher`](crate::Hasher)
    /// has hashed.
    pub fn insert_hashed<K: Key>(&mut self, batch: &Hashed<'_, K>, new: &mut [bool]) -> Result<()> {
        self.write(batch, new, Repeat::Refresh)
    }

    /// As [`insert_hashed`](Self::insert_hashed), except that in a window a key's time runs from
    /// when it was last new, however often it has come since. A recrawl wants that.
    pub fn dedupe_hashed<K: Key>(&mut self, batch: &Hashed<'_, K>, new: &mut [bool]) -> Result<()> {
        self.write(batch, new, Repeat::Ignore)
    }

    fn insert_chunk<K: Key>(&mut self, keys: &[K], new: &mut [bool]) -> Result<()> {
        let hasher = self.hasher();
        if let Some(layer) = self.plain_layer_for(keys.len()) {
            return layer.insert_keys(keys, hasher.exact(), new);
        }
        let (valid, rest) = hasher.hash_while_valid(keys);
        self.write(&valid, &mut new[..valid.keys.len()], Repeat::Refresh)?;
        rest
    }

    /// The sole layer, if this many keys can go straight into it.
    #[inline(always)]
    fn plain_layer_for(&mut self, keys: usize) -> Option<&mut Layer> {
        let fits = self.plain_layer()?.has_room_for(keys);
        fits.then(|| &mut self.generations.current[Class::Key].layers[0])
    }

    #[inline]
    fn advance(&mut self) {
        if let Some(now) = self.generations.advance(&self.settings) {
            self.exceptions.expire(now);
        }
    }

    fn write<K: Key>(
        &mut self,
        batch: &Hashed<'_, K>,
        new: &mut [bool],
        repeat: Repeat,
    ) -> Result<()> {
        assert_eq!(batch.keys.len(), new.len(), "one answer for each key");
        batch.check_hasher(self.hasher())?;
        self.advance();
        let suspects = self.exceptions.suspects(&batch.hashes).into_iter();
        let mut excepted: Vec<_> =
            suspects.map(|at| (at, batch.hasher.digest(batch.keys[at].as_key()))).collect();
        excepted.retain(|&(_, digest)| self.exceptions.applies(digest));

        let result = if batch.groups.is_empty() && self.generations.past.is_empty() {
            self.generations.current[Class::Key].insert_many(&batch.hashes, new)
        } else {
            batch.groups.iter().for_each(|&(_, level)| self.levels.insert(level));
            let results =
                Class::ALL.map(|class| self.write_class(class, batch, &excepted, new, repeat));
            results
                .into_iter()
                .filter_map(Result::err)
                .min_by_key(Error::key_index)
                .map_or(Ok(()), Err)
        };

        let added =
            result.as_ref().map_or_else(|error| error.key_index().unwrap_or(0), |()| new.len());
        for (at, digest) in excepted.into_iter().filter(|&(at, _)| at < added) {
            new[at] |= self.exceptions.revive(digest);
        }
        result
    }

    /// Writes the entries of one class to the current generation, minding the past ones.
    fn write_class<K>(
        &mut self,
        class: Class,
        batch: &Hashed<'_, K>,
        excepted: &[(usize, Digest)],
        new: &mut [bool],
        repeat: Repeat,
    ) -> Result<()> {
        let (hash_at, mut places) = (|at| batch.hashes[at], batch.places(class));
        let mut seen = vec![false; new.len()];
        pass_over(&places, hash_at, &mut seen, |hashes, seen| {
            self.generations.past.iter().for_each(|past| past[class].mark_held(hashes, seen));
        });
        // A removed key is about to be new again, so its time starts afresh.
        excepted.iter().for_each(|&(at, _)| seen[at] = false);
        if repeat == Repeat::Ignore {
            places.retain(|&at| !seen[at]);
        }
        let stack = &mut self.generations.current[class];
        let result = pass_over(&places, hash_at, new, |hashes, new| stack.insert_many(hashes, new));
        new.iter_mut().zip(seen).for_each(|(new, seen)| *new &= !seen);
        result.map_err(|error| error.reindex(|at| places[at]))
    }
}
