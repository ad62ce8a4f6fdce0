//! A filter that goes on changing while its replacement is built.

use std::mem::take;
use std::ops::Deref;

use crate::key::OwnedKey;
use crate::{Collector, Error, Filter, Hashed, Key, KeyRef, Result};

/// A [`Filter`] that, during a rebuild, records its changes so that the new filter loses none.
///
/// It is for a caller with a lock of its own. [`SharedFilter`](crate::SharedFilter) has both.
#[derive(Debug)]
pub struct Journaled {
    pub(super) filter: Filter,
    journal: Option<Journal>,
}

/// The changes that a rebuilt filter has yet to see.
#[derive(Debug, Default)]
pub(super) struct Journal(Vec<(Change, OwnedKey)>);

#[derive(Clone, Copy, Debug)]
enum Change {
    Insert,
    Remove,
    Allow,
    Disallow,
}

impl Journaled {
    /// Wraps a filter that is not being rebuilt.
    pub fn new(filter: Filter) -> Self {
        Self { filter, journal: None }
    }

    /// [`Filter::insert`].
    #[inline(always)]
    pub fn insert(&mut self, key: KeyRef<'_>) -> Result<bool> {
        let new = self.filter.insert(key)?;
        self.record(Change::Insert, &[key]);
        Ok(new)
    }

    /// [`Filter::insert_each`].
    pub fn insert_each<K: Key>(&mut self, keys: &[K], new: &mut [bool]) -> Result<()> {
        self.insert_with(keys, |filter| filter.insert_each(keys, new))
    }

    /// [`Filter::insert_hashed`].
    pub(super) fn insert_hashed<K: Key>(
        &mut self,
        batch: &Hashed<'_, K>,
        new: &mut [bool],
    ) -> Result<()> {
        self.insert_with(batch.keys, |filter| filter.insert_hashed(batch, new))
    }

    /// [`Filter::remove`].
    pub fn remove(&mut self, key: KeyRef<'_>) -> bool {
        self.record(Change::Remove, &[key]);
        self.filter.remove(key)
    }

    /// [`Filter::allow`].
    pub fn allow(&mut self, key: KeyRef<'_>) -> bool {
        self.record(Change::Allow, &[key]);
        self.filter.allow(key)
    }

    /// [`Filter::disallow`].
    pub fn disallow(&mut self, key: KeyRef<'_>) -> bool {
        self.record(Change::Disallow, &[key]);
        self.filter.disallow(key)
    }

    /// [`Filter::decrement`]. It is not recorded: a rebuild may already have left the key out, and
    /// decrementing it again would lose others.
    pub fn decrement(&mut self, key: KeyRef<'_>) -> Result<bool> {
        self.filter.decrement(key)
    }

    /// Whether changes are being recorded.
    pub(super) fn is_rebuilding(&self) -> bool {
        self.journal.is_some()
    }

    /// The filter, for any change, unless a rebuild would undo that.
    pub fn at_rest(&mut self) -> Option<&mut Filter> {
        self.journal.is_none().then_some(&mut self.filter)
    }

    /// [`Filter::rebuilder`]. Changes are recorded until the rebuild is finished or cancelled.
    pub fn start_rebuild(&mut self) -> Collector {
        self.journal = Some(Journal::default());
        self.filter.rebuilder()
    }

    /// Brings the rebuilt filter up to date, and puts it in the place of the old one, which it
    /// returns. On an error the old one stays.
    pub fn finish_rebuild(&mut self, rebuilt: Filter) -> Result<Filter> {
        let journal = self.journal.take().ok_or(Error::Unsupported("the rebuild was cancelled"))?;
        Ok(self.filter.replace(journal.replay(rebuilt)?))
    }

    /// Stops recording, and keeps the old filter.
    pub fn cancel_rebuild(&mut self) {
        self.journal = None;
    }

    /// The changes so far, for a caller that replays them without keeping writers waiting.
    pub(super) fn take_journal(&mut self) -> Journal {
        self.journal.as_mut().map(take).unwrap_or_default()
    }

    fn insert_with(
        &mut self,
        keys: &[impl Key],
        insert: impl FnOnce(&mut Filter) -> Result<()>,
    ) -> Result<()> {
        let result = insert(&mut self.filter);
        // An error that names no key may have come after any of them was added.
        let refused = result.as_ref().err().and_then(Error::key_index);
        self.record(Change::Insert, &keys[..refused.unwrap_or(keys.len())]);
        result
    }

    #[inline(always)]
    fn record(&mut self, change: Change, keys: &[impl Key]) {
        if let Some(journal) = &mut self.journal {
            journal.record(change, keys);
        }
    }
}

impl Deref for Journaled {
    type Target = Filter;

    #[inline(always)]
    fn deref(&self) -> &Filter {
        &self.filter
    }
}

impl Journal {
    #[cold]
    fn record(&mut self, change: Change, keys: &[impl Key]) {
        self.0.extend(keys.iter().map(|key| (change, key.as_key().into())));
    }

    pub(super) fn replay(self, mut filter: Filter) -> Result<Filter> {
        for (change, key) in self.0 {
            match change {
                Change::Insert => filter.insert(key)?,
                Change::Remove => filter.remove(key),
                Change::Allow => filter.allow(key),
                Change::Disallow => filter.disallow(key),
            };
        }
        Ok(filter)
    }
}
