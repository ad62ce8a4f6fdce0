//! A filter, and the changes that it must not lose to a rebuild that is under way.

use bloomline::{Collector, Filter, Key, KeyRef, Result};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::batch::Sink;
use crate::error::plain;
use crate::key::Owned;

/// A call that changes one key.
pub(crate) type Change = fn(&mut Filter, KeyRef<'_>) -> Result<bool>;

#[inline(always)]
pub(crate) fn insert(filter: &mut Filter, key: KeyRef<'_>) -> Result<bool> {
    filter.insert(key)
}

pub(crate) struct State {
    pub(crate) filter: Filter,
    journal: Option<Journal>,
}

struct Journal {
    /// A forked child has the journal, but not the thread that is rebuilding.
    process: u32,
    changes: Vec<(Change, Owned)>,
}

impl State {
    pub(crate) fn new(filter: Filter) -> Self {
        Self { filter, journal: None }
    }

    #[inline(always)]
    pub(crate) fn change(&mut self, change: Change, key: KeyRef<'_>) -> Result<bool> {
        let answer = change(&mut self.filter, key)?;
        if self.journal.is_some() {
            self.record(change, &[key]);
        }
        Ok(answer)
    }

    #[cold]
    fn record(&mut self, change: Change, keys: &[impl Key]) {
        if let Some(journal) = self.journal() {
            journal.changes.extend(keys.iter().map(|key| (change, Owned::new(key.as_key()))));
        }
    }

    fn journal(&mut self) -> Option<&mut Journal> {
        self.journal.take_if(|journal| journal.process != std::process::id());
        self.journal.as_mut()
    }

    /// The filter, for a change that no journal can hold.
    pub(crate) fn at_rest(&mut self) -> PyResult<&mut Filter> {
        match self.journal() {
            Some(_) => Err(PyRuntimeError::new_err("the filter is being rebuilt")),
            None => Ok(&mut self.filter),
        }
    }

    pub(crate) fn start_rebuild(&mut self) -> PyResult<Collector> {
        let collector = self.at_rest()?.rebuilder();
        self.journal = Some(Journal { process: std::process::id(), changes: Vec::new() });
        Ok(collector)
    }

    /// Takes the rebuilt filter, if there is one and it can catch up.
    pub(crate) fn end_rebuild(&mut self, rebuilt: PyResult<Filter>) -> PyResult<()> {
        let changes = self.journal.take().into_iter().flat_map(|journal| journal.changes);
        let mut rebuilt = rebuilt?;
        for (change, key) in changes {
            change(&mut rebuilt, key.get()).map_err(plain)?;
        }
        self.filter.replace(rebuilt);
        Ok(())
    }
}

impl Sink for &mut State {
    fn take<K: Key>(&mut self, keys: &[K], new: &mut [bool]) -> Result<()> {
        let result = self.filter.insert_each(keys, new);
        if self.journal.is_some() {
            let refused = result.as_ref().err().and_then(bloomline::Error::key_index);
            self.record(insert, &keys[..refused.unwrap_or(keys.len())]);
        }
        result
    }
}
