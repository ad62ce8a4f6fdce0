//! One part of a batch, and the calls that can take it. None of this needs the GIL.

use std::ops::Range;

use bloomline::engine::Journaled;
use bloomline::{Collector, Error, Filter, Key, View};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Column, Run};
use crate::cpython::Prefetching;
use crate::error::exception;
use crate::threads::Span;

/// Keys of a column that are decoded at a time.
const RUN: usize = 1 << 11;
/// A part this small is over before another thread could use the GIL.
const BRIEF: usize = 256;

/// A call that takes keys, and may answer for each.
pub(crate) trait Sink {
    fn take<K: Key>(&mut self, keys: &[K], answers: &mut [bool]) -> bloomline::Result<()>;
}

impl Sink for &Filter {
    fn take<K: Key>(&mut self, keys: &[K], answers: &mut [bool]) -> bloomline::Result<()> {
        self.contains_many(keys, answers);
        Ok(())
    }
}

impl Sink for &mut Journaled {
    fn take<K: Key>(&mut self, keys: &[K], new: &mut [bool]) -> bloomline::Result<()> {
        self.insert_each(keys, new)
    }
}

impl Sink for &View {
    fn take<K: Key>(&mut self, keys: &[K], answers: &mut [bool]) -> bloomline::Result<()> {
        self.contains_many(keys, answers)
    }
}

impl Sink for &mut Collector {
    fn take<K: Key>(&mut self, keys: &[K], _: &mut [bool]) -> bloomline::Result<()> {
        self.insert_many(keys)
    }
}

/// Some of a batch's keys, and room for their answers.
pub(crate) struct Part<'a> {
    pub(super) keys: Keys<'a>,
    /// The place of the first in the batch.
    pub(super) start: usize,
    pub(super) answers: &'a mut [bool],
}

pub(super) enum Keys<'a> {
    Objects(&'a Run<Prefetching<'a>>),
    Column(&'a Column<'a>, Range<usize>),
}

impl Part<'_> {
    pub(crate) fn span(&self) -> Span {
        if self.answers.len() <= BRIEF { Span::Brief } else { Span::Long }
    }

    /// Gives the keys to `sink`. `other` raises an error that no key caused.
    pub(crate) fn feed(self, mut sink: impl Sink, other: impl Fn(Error) -> PyErr) -> PyResult<()> {
        let raise = |error: Error, row: &dyn Fn(usize) -> usize| match error.key_index() {
            Some(at) => exception(&format!("key at index {}: ", self.start + row(at)), &error),
            None => other(error),
        };
        let (column, rows) = match self.keys {
            Keys::Objects(run) => {
                let fed = run.feed(&mut sink, self.answers);
                return fed.map_err(|error| raise(error, &|at| run.place(at)));
            }
            Keys::Column(column, rows) => (column, rows),
        };
        if let Some(words) = column.words() {
            return sink.take(&words[rows], self.answers).map_err(|error| raise(error, &|at| at));
        }
        let mut text = Vec::new();
        for (done, answers) in (0..).step_by(RUN).zip(self.answers.chunks_mut(RUN)) {
            let (first, mut run) = (rows.start + done, Run::with_capacity(answers.len()));
            let decoded = column.decode(first..first + answers.len(), &mut text, &mut run);
            let fed = run.feed(&mut sink, &mut answers[..run.rows()]);
            fed.map_err(|error| raise(error, &|at| done + run.place(at)))?;
            decoded.map_err(|reason| {
                let index = self.start + done + run.rows();
                PyValueError::new_err(format!("key at index {index}: {reason}"))
            })?;
        }
        Ok(())
    }
}
