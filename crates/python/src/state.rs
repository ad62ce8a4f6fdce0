//! A filter, and the process that is rebuilding it.

use std::ops::Deref;

use bloomline::engine::Journaled;
use bloomline::{Collector, Filter};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::plain;

pub(crate) struct State {
    filter: Journaled,
    /// A forked child has the journal, but not the thread that would end it.
    rebuilding_process: Option<u32>,
}

impl State {
    pub(crate) fn new(filter: Filter) -> Self {
        Self { filter: Journaled::new(filter), rebuilding_process: None }
    }

    /// The filter, for a change that a rebuild keeps.
    #[inline(always)]
    pub(crate) fn journaled(&mut self) -> &mut Journaled {
        if self.rebuilding_process.take_if(|id| *id != std::process::id()).is_some() {
            self.filter.cancel_rebuild();
        }
        &mut self.filter
    }

    /// The filter, for a change that a rebuild would undo.
    pub(crate) fn at_rest(&mut self) -> PyResult<&mut Filter> {
        self.journaled()
            .at_rest()
            .ok_or_else(|| PyRuntimeError::new_err("the filter is being rebuilt"))
    }

    pub(crate) fn start_rebuild(&mut self) -> PyResult<Collector> {
        self.at_rest()?;
        self.rebuilding_process = Some(std::process::id());
        Ok(self.filter.start_rebuild())
    }

    /// Takes the rebuilt filter, if there is one and it can catch up.
    pub(crate) fn end_rebuild(&mut self, rebuilt: PyResult<Filter>) -> PyResult<()> {
        self.rebuilding_process = None;
        let rebuilt = rebuilt.inspect_err(|_| self.filter.cancel_rebuild())?;
        self.filter.finish_rebuild(rebuilt).map(drop).map_err(plain)
    }
}

impl Deref for State {
    type Target = Filter;

    #[inline(always)]
    fn deref(&self) -> &Filter {
        &self.filter
    }
}
