//! Asking a filter about keys.

use std::convert::Infallible;

use crate::batch::{CHUNK, count, hash_all, places};
use crate::hash::{Digest, hash};
use crate::layer::Layer;
use crate::rule::{Class, Entry, Matches};
use crate::{Filter, Key, KeyRef, KeyRule};

impl Filter {
    /// False if the key is certainly absent; true if it may be present. A key that does not fit
    /// the rule is absent.
    #[inline(always)]
    pub fn contains(&self, key: impl Key) -> bool {
        match self.plain_layer() {
            Some(layer) => layer.contains(self.hasher().exact()(&key)),
            None => self.contains_in_full(key.as_key()),
        }
    }

    /// The only layer, if it alone gives the filter's answer.
    #[inline(always)]
    pub(crate) fn plain_layer(&self) -> Option<&Layer> {
        self.sole_layer().filter(|_| self.exceptions.is_empty())
    }

    fn contains_in_full(&self, key: KeyRef<'_>) -> bool {
        self.contains_with(key, |_| false)
    }

    /// A lookup in which the layers also hold each hash for which `also` is true.
    #[inline]
    pub(crate) fn contains_with(&self, key: KeyRef<'_>, also: impl Fn(u64) -> bool) -> bool {
        let now = self.now();
        let Ok(answer) = self.look_up::<Infallible>(key, |entry, hash| {
            Ok(self.generations.contains(now, entry.class(), hash) || also(hash))
        });
        answer
    }

    /// The meaning of a lookup: no entry that the key matches is allow-listed, and one of them is
    /// held and not removed. `holds` stands for the layers.
    #[inline]
    pub(crate) fn look_up<E>(
        &self,
        key: KeyRef<'_>,
        mut holds: impl FnMut(Entry<'_>, u64) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let (rule, seed) = (self.hasher().rule(), self.hasher().seed());
        let (mut found, mut is_allowed) = (Ok(false), false);
        rule.matches(key, &self.levels, &mut Vec::new(), |entry| {
            let hash = hash(entry.key, seed);
            let is_open = matches!(found, Ok(false));
            if is_open {
                found = holds(entry, hash);
            }
            // Only under `mail` can the allow-list overrule the answer for another entry.
            let matters = rule == KeyRule::Mail || matches!(found, Ok(true));
            if matters && self.exceptions.may_apply(hash) {
                let digest = Digest::of(entry.key, seed);
                is_allowed |= self.exceptions.is_allowed(digest);
                if is_open && found.is_ok() && self.exceptions.is_removed(digest) {
                    found = Ok(false);
                }
            }
        });
        Ok(found? && !is_allowed)
    }

    /// Sets each of `answers` to [`contains`](Self::contains) of its key.
    ///
    /// # Panics
    ///
    /// If the slices differ in length.
    pub fn contains_many<K: Key>(&self, keys: &[K], answers: &mut [bool]) {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        let (now, seed) = (self.now(), self.hasher().seed());
        for (keys, answers) in keys.chunks(CHUNK).zip(answers.chunks_mut(CHUNK)) {
            if self.hasher().rule() != KeyRule::Exact {
                for at in self.probe_matches(now, keys, answers) {
                    answers[at] = answers[at] && self.contains_in_full(keys[at].as_key());
                }
                continue;
            }
            let suspects = self.probe_exact(now, keys, answers);
            let digests: Vec<_> =
                suspects.iter().map(|&at| Digest::of(keys[at].as_key(), seed)).collect();
            for (at, digest) in suspects.into_iter().zip(digests) {
                answers[at] &= !self.exceptions.applies(digest);
            }
        }
    }

    /// Gives the layers' answers, and returns the places where an exception might overrule one.
    fn probe_exact<K: Key>(&self, now: u64, keys: &[K], answers: &mut [bool]) -> Vec<usize> {
        let hash = self.hasher().exact();
        let Some(layer) = self.sole_layer() else {
            let hashes = hash_all(keys, hash);
            self.probe_hashes(now, Class::Key, &hashes, answers);
            return self.exceptions.suspects(&hashes);
        };
        layer.contains_keys(keys, hash, answers);
        if self.exceptions.is_empty() {
            return Vec::new();
        }
        // Only keys that passed matter. They are in cache now, and cheap to hash again.
        if count(answers) > keys.len() / 2 {
            return self.exceptions.suspects_among(keys, hash);
        }
        let passed = places(answers, true);
        let hashes: Vec<u64> = passed.iter().map(|&at| hash(&keys[at])).collect();
        self.exceptions.suspects(&hashes).into_iter().map(|at| passed[at]).collect()
    }

    /// As [`probe_exact`](Self::probe_exact), where a key matches any number of entries.
    fn probe_matches<K: Key>(&self, now: u64, keys: &[K], answers: &mut [bool]) -> Vec<usize> {
        let matches = Matches::of(self.hasher(), &self.levels, keys);
        let (mut is_suspect, mut held) = (vec![false; keys.len()], Vec::new());
        answers.fill(false);
        // Groups come first, so that no key is given the answer for another's own entry.
        for class in [Class::Group, Class::Key] {
            matches.each(class, |owners, hashes| {
                held.resize(hashes.len(), false);
                self.probe_hashes(now, class, hashes, &mut held);
                let owner = |at: usize| usize::from(owners[at]);
                places(&held, true).into_iter().for_each(|at| answers[owner(at)] = true);
                for at in self.exceptions.suspects(hashes) {
                    is_suspect[owner(at)] = true;
                }
            });
            if class == Class::Group {
                matches.share(answers);
                matches.share(&mut is_suspect);
            }
        }
        places(&is_suspect, true)
    }

    fn probe_hashes(&self, now: u64, class: Class, hashes: &[u64], held: &mut [bool]) {
        held.fill(false);
        self.generations.mark_held(now, class, hashes, held);
    }
}
