//! Keys as entries, for filters whose bits live outside this process.

use crate::hash::Digest;
use crate::rule::{Class, Entry, Levels};
use crate::{Filter, Hasher, Key, KeyRef, KeyRule, Result};

/// The parts of a filter that is stored elsewhere, such as on a server. A [`Filter`] needs none.
///
/// An *entry* is a key in normal form. Its *digest* is the hash that sets its bits, then 64 more
/// bits for the sets of removed and allowed keys. A *group*, such as a domain or a range, also has
/// a *level*, and is held at a stricter rate. A key is present if none of the entries that it
/// [matches](Self::matches) is allowed, and one of them is held and not removed.
///
/// ```
/// use bloomline::{Hasher, KeyRule};
///
/// let hasher = Hasher::checked(KeyRule::Int, 0)?;
/// let mut digests = Vec::new();
/// hasher.entries(&["42", "0042"], |digest, _level| digests.push(digest))?;
/// assert_eq!(digests[0], digests[1]);
/// # Ok::<(), bloomline::Error>(())
/// ```
impl Hasher {
    /// A rule and a seed, or an error if the rule's Cargo feature is off.
    pub fn checked(rule: KeyRule, seed: u64) -> Result<Self> {
        rule.check_built_in().map(|()| Self::new(rule, seed))
    }

    /// Passes `visit` the digest and level of each key's own entry, which adding, removing and
    /// allowing act on. It stops at the first key that does not fit the rule.
    pub fn entries<K: Key>(
        &self,
        keys: &[K],
        mut visit: impl FnMut([u64; 2], Option<u16>),
    ) -> Result<()> {
        let (rule, mut scratch) = (self.rule(), Vec::new());
        for (at, key) in keys.iter().enumerate() {
            let entry = rule.entry(key.as_key(), &mut scratch);
            let entry = entry.map_err(|reason| rule.invalid(reason, at))?;
            visit(self.words(entry), entry.level);
        }
        Ok(())
    }

    /// As [`entries`](Self::entries), taking a key that does not fit the rule as its exact bytes.
    pub fn entries_leniently<K: Key>(
        &self,
        keys: &[K],
        mut visit: impl FnMut([u64; 2], Option<u16>),
    ) {
        let mut scratch = Vec::new();
        for key in keys.iter().map(Key::as_key) {
            let entry = self.rule().entry(key, &mut scratch).unwrap_or(Entry::key(key));
            visit(self.words(entry), entry.level);
        }
    }

    /// Passes `visit` a key's place with each entry that a lookup of it matches: its own, and the
    /// groups around it whose level is among `levels`. A key that does not fit the rule has none.
    pub fn matches<K: Key>(
        &self,
        keys: &[K],
        levels: &[u16],
        mut visit: impl FnMut(usize, [u64; 2], Option<u16>),
    ) {
        let (mut in_use, mut scratch) = (Levels::default(), Vec::new());
        let end = 64 * in_use.0.len() as u16;
        levels.iter().filter(|&&level| level < end).for_each(|&level| in_use.insert(level));
        for (at, key) in keys.iter().enumerate() {
            self.rule().matches(key.as_key(), &in_use, &mut scratch, |entry| {
                visit(at, self.words(entry), entry.level);
            });
        }
    }

    /// Passes `read` the key as the allow-list shows it.
    pub fn spell<T>(&self, key: impl Key, read: impl FnOnce(KeyRef<'_>) -> T) -> Result<T> {
        let (rule, mut scratch) = (self.rule(), Vec::new());
        let entry = rule.entry(key.as_key(), &mut scratch);
        Ok(read(rule.spell(entry.map_err(|reason| rule.invalid(reason, 0))?).as_key()))
    }

    /// Shares out a filter's capacity and rate: first to keys, then to groups if the rule has them.
    pub fn shares(&self, capacity: u64, rate: f64) -> Result<Vec<(u64, f64)>> {
        let settings = Filter::builder().keys(self.rule()).capacity(capacity).rate(rate).settings;
        settings.check()?;
        let classes = if self.rule() == KeyRule::Mail { &Class::ALL[..] } else { &[Class::Key] };
        let plans = classes.iter().map(|&class| settings.plan_for(class));
        Ok(plans.map(|plan| (plan.capacity, plan.rate)).collect())
    }

    #[inline]
    fn words(&self, entry: Entry<'_>) -> [u64; 2] {
        let Digest { hash, check } = Digest::of(entry.key, self.seed());
        [hash, check]
    }
}
