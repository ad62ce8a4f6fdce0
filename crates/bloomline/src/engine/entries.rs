//! Keys as entries, for a filter whose bits live elsewhere, such as on a server.
//!
//! An *entry* is a key in normal form. Its *digest* is the hash that sets its bits, then 64 more
//! bits for the sets of removed and allowed keys. A *group*, such as a domain or a range, also has
//! a *level*, and is held at a stricter rate. A key is present if none of the entries that it
//! [matches](matches()) is allowed, and one of them is held and not removed.
//!
//! ```
//! use bloomline::KeyRule;
//! use bloomline::engine::entries;
//!
//! let hasher = entries::hasher(KeyRule::Int, 0)?;
//! let mut digests = Vec::new();
//! entries::own(hasher, &["42", "0042"], |digest, _level| digests.push(digest))?;
//! assert_eq!(digests[0], digests[1]);
//! # Ok::<(), bloomline::Error>(())
//! ```

use crate::hash::Digest;
use crate::rule::{Class, Entry, Levels};
use crate::{Filter, Hasher, Key, KeyRef, KeyRule, Result};

/// A rule and a seed, or an error if the rule's Cargo feature is off.
pub fn hasher(rule: KeyRule, seed: u64) -> Result<Hasher> {
    rule.check_built_in().map(|()| Hasher::new(rule, seed))
}

/// Passes `visit` the digest and level of each key's own entry, which adding, removing and
/// allowing act on. It stops at the first key that does not fit the rule.
pub fn own<K: Key>(
    hasher: Hasher,
    keys: &[K],
    mut visit: impl FnMut([u64; 2], Option<u16>),
) -> Result<()> {
    let (rule, mut scratch) = (hasher.rule(), Vec::new());
    for (at, key) in keys.iter().enumerate() {
        let entry = rule.entry(key.as_key(), &mut scratch);
        let entry = entry.map_err(|reason| rule.invalid(reason, at))?;
        visit(words(hasher, entry), entry.level);
    }
    Ok(())
}

/// As [`own`], taking a key that does not fit the rule as its exact bytes.
pub fn own_leniently<K: Key>(
    hasher: Hasher,
    keys: &[K],
    mut visit: impl FnMut([u64; 2], Option<u16>),
) {
    let mut scratch = Vec::new();
    for key in keys.iter().map(Key::as_key) {
        let entry = hasher.rule().entry(key, &mut scratch).unwrap_or(Entry::key(key));
        visit(words(hasher, entry), entry.level);
    }
}

/// Passes `visit` a key's place with each entry that a lookup of it matches: its own, and the
/// groups around it whose level is among `levels`. A key that does not fit the rule has none.
pub fn matches<K: Key>(
    hasher: Hasher,
    keys: &[K],
    levels: &[u16],
    mut visit: impl FnMut(usize, [u64; 2], Option<u16>),
) {
    let (mut in_use, mut scratch) = (Levels::default(), Vec::new());
    let end = 64 * in_use.0.len() as u16;
    levels.iter().filter(|&&level| level < end).for_each(|&level| in_use.insert(level));
    for (at, key) in keys.iter().enumerate() {
        hasher.rule().matches(key.as_key(), &in_use, &mut scratch, |entry| {
            visit(at, words(hasher, entry), entry.level);
        });
    }
}

/// Passes `read` the key as the allow-list shows it.
pub fn spell<T>(hasher: Hasher, key: impl Key, read: impl FnOnce(KeyRef<'_>) -> T) -> Result<T> {
    let (rule, mut scratch) = (hasher.rule(), Vec::new());
    let entry = rule.entry(key.as_key(), &mut scratch);
    Ok(read(rule.spell(entry.map_err(|reason| rule.invalid(reason, 0))?).as_key()))
}

/// Shares out a filter's capacity and rate: first to keys, then to groups if the rule has them.
pub fn shares(hasher: Hasher, capacity: u64, rate: f64) -> Result<Vec<(u64, f64)>> {
    let settings = Filter::builder().keys(hasher.rule()).capacity(capacity).rate(rate).settings;
    settings.check()?;
    let classes = if hasher.rule() == KeyRule::Mail { &Class::ALL[..] } else { &[Class::Key] };
    let plans = classes.iter().map(|&class| settings.plan_for(class));
    Ok(plans.map(|plan| (plan.capacity, plan.rate)).collect())
}

#[inline]
fn words(hasher: Hasher, entry: Entry<'_>) -> [u64; 2] {
    let Digest { hash, check } = Digest::of(entry.key, hasher.seed());
    [hash, check]
}
