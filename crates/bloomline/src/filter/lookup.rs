//! Asking a filter about keys.

use std::convert::Infallible;

use crate::batch::{CHUNK, hash_all, places};
use crate::hash::{Digest, hash};
use crate::rule::{Class, Entry};
use crate::{Filter, Key, KeyRef, KeyRule};

impl Filter {
    /// False if the key is certainly absent; true if it may be present. A key that does not fit
    /// the rule is absent.
    #[inline(always)]
    pub fn contains(&self, key: impl Key) -> bool {
        match self.sole_layer() {
            Some(layer) if self.exceptions.is_empty() => {
                layer.contains(self.hasher().exact()(&key))
            }
            _ => self.contains_in_full(key.as_key()),
        }
    }

    fn contains_in_full(&self, key: KeyRef<'_>) -> bool {
        let now = self.now();
        let holds = |entry: Entry<'_>, hash| {
            Ok::<_, Infallible>(self.generations.contains(now, entry.class(), hash))
        };
        let Ok(answer) = self.look_up(key, holds);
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
            let digest = self.exceptions.may_apply(hash).then(|| Digest::of(entry.key, seed));
            is_allowed |= digest.is_some_and(|digest| self.exceptions.is_allowed(digest));
            if matches!(found, Ok(false))
                && !digest.is_some_and(|digest| self.exceptions.is_removed(digest))
            {
                found = holds(entry, hash);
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
        let now = self.now();
        for (keys, answers) in keys.chunks(CHUNK).zip(answers.chunks_mut(CHUNK)) {
            let suspects = match self.hasher().rule() {
                KeyRule::Exact => self.probe_exact(now, keys, answers),
                _ => self.probe_matches(now, keys, answers),
            };
            for at in suspects {
                answers[at] = answers[at] && self.contains_in_full(keys[at].as_key());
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
        // Hashing the few that passed again is cheaper than keeping the hashes of all.
        let passed = places(answers, true);
        if passed.len() > keys.len() / 2 {
            return self.exceptions.suspects_among(keys, hash);
        }
        let hashes: Vec<u64> = passed.iter().map(|&at| hash(&keys[at])).collect();
        self.exceptions.suspects(&hashes).into_iter().map(|at| passed[at]).collect()
    }

    /// As [`probe_exact`](Self::probe_exact), where a key matches any number of entries.
    fn probe_matches<K: Key>(&self, now: u64, keys: &[K], answers: &mut [bool]) -> Vec<usize> {
        let (rule, seed) = (self.hasher().rule(), self.hasher().seed());
        let mut probes =
            Class::ALL.map(|_| (Vec::with_capacity(keys.len()), Vec::with_capacity(keys.len())));
        let mut scratch = Vec::new();
        for (at, key) in keys.iter().enumerate() {
            rule.matches(key.as_key(), &self.levels, &mut scratch, |entry| {
                let (owners, hashes) = &mut probes[entry.class() as usize];
                owners.push(at);
                hashes.push(hash(entry.key, seed));
            });
        }
        answers.fill(false);
        let mut suspects = Vec::new();
        for (class, (owners, hashes)) in Class::ALL.into_iter().zip(probes) {
            let mut held = vec![false; hashes.len()];
            self.probe_hashes(now, class, &hashes, &mut held);
            owners.iter().zip(held).for_each(|(&at, held)| answers[at] |= held);
            suspects.extend(self.exceptions.suspects(&hashes).into_iter().map(|at| owners[at]));
        }
        suspects
    }

    fn probe_hashes(&self, now: u64, class: Class, hashes: &[u64], held: &mut [bool]) {
        held.fill(false);
        for generation in self.generations.live(now) {
            generation[class].mark_held(hashes, held);
        }
    }
}
