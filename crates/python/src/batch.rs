//! Batch calls: any input, cut into parts that run without the GIL. Between parts, other threads
//! get their turn at the filter and Ctrl-C is heard.

use std::ops::Range;
use std::time::{Duration, Instant};

use bloomline::{Collector, Error, Filter, Key, View};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyList, PyTuple};

use crate::arrays::{self, Column, Run};
use crate::cpython::{self, Prefetching};
use crate::error::{exception, plain};
use crate::key;
use crate::threads::{Span, detach};

/// The most keys in a part: some milliseconds of work.
const MAX_PART: usize = 1 << 19;
/// Objects in a part, which stay in the second-level cache between its passes.
const OBJECTS: usize = 1 << 11;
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
    keys: Keys<'a>,
    /// The place of the first in the batch.
    start: usize,
    answers: &'a mut [bool],
}

enum Keys<'a> {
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
        let mut text = String::new();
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

type Work<'a> = &'a mut dyn FnMut(Part<'_>) -> PyResult<()>;

/// Does `work` on each part of `keys`.
pub(crate) fn each(keys: &Bound<'_, PyAny>, work: Work<'_>) -> PyResult<()> {
    Batch { work, done: 0, answers: Vec::new(), keeps_answers: false }.read(keys).map(drop)
}

/// As [`each`], and returns the answers.
pub(crate) fn mask<'py>(keys: &Bound<'py, PyAny>, work: Work<'_>) -> PyResult<Bound<'py, PyAny>> {
    let py = keys.py();
    let mut batch = Batch { work, done: 0, answers: Vec::new(), keeps_answers: true };
    if batch.read(keys)? {
        let answers = PyByteArray::new(py, bytemuck::cast_slice(&batch.answers));
        inputs(py)?.call_method1("mask", (answers,))
    } else {
        // A branch on each answer could not be predicted.
        let bools = [false, true].map(|answer| PyBool::new(py, answer));
        let answers = batch.answers.iter().map(|&answer| bools[usize::from(answer)]);
        Ok(PyList::new(py, answers)?.into_any())
    }
}

/// Gives the collector every key, and finishes it.
pub(crate) fn collect(keys: &Bound<'_, PyAny>, mut collector: Collector) -> PyResult<Filter> {
    let py = keys.py();
    each(keys, &mut |part| part.span().run(py, || part.feed(&mut collector, plain)))?;
    detach(py, || collector.finish()).map_err(plain)
}

/// The module that knows NumPy and pandas.
fn inputs(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static INPUTS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(INPUTS.get_or_try_init(py, || py.import("bloomline._inputs").map(Bound::unbind))?.bind(py))
}

struct Batch<'a> {
    work: Work<'a>,
    done: usize,
    answers: Vec<bool>,
    keeps_answers: bool,
}

impl Batch<'_> {
    /// Returns whether `keys` is an array.
    fn read(&mut self, keys: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = keys.py();
        if let Ok(list) = keys.cast_exact::<PyList>() {
            // This iterator checks the length at each step, so the list may change meanwhile.
            let address = |at| cpython::address(list, at);
            return self.objects(py, list.iter().map(Ok), address, false).map(|()| false);
        }
        if let Ok(tuple) = keys.cast_exact::<PyTuple>() {
            return self.objects(py, tuple.iter().map(Ok), |_| 0, false).map(|()| false);
        }
        let (kind, source): (String, Bound<'_, PyAny>) =
            inputs(py)?.call_method1("classify", (keys,))?.extract()?;
        let mut visit = |column: &Column<'_>| self.column(py, column);
        match &*kind {
            "arrow" => arrays::arrow::read(&source, &mut visit)?,
            "numpy" => arrays::numpy::read(&source, &mut visit)?,
            _ => self.objects(py, source.try_iter()?, |_| 0, kind == "objects")?,
        }
        Ok(kind != "iterable")
    }

    fn part(&mut self, py: Python<'_>, keys: Keys<'_>, len: usize) -> PyResult<()> {
        let kept = if self.keeps_answers { self.done } else { 0 };
        self.answers.truncate(kept);
        self.answers.resize(kept + len, false);
        (self.work)(Part { keys, start: self.done, answers: &mut self.answers[kept..] })?;
        self.done += len;
        py.check_signals()
    }

    fn column(&mut self, py: Python<'_>, column: &Column<'_>) -> PyResult<()> {
        (0..column.len).step_by(MAX_PART).try_for_each(|first| {
            let len = MAX_PART.min(column.len - first);
            self.part(py, Keys::Column(column, first..first + len), len)
        })
    }

    /// As with `set.update`, the keys before a failure count. `address` says where an object that
    /// is yet to come lies, if that is known.
    fn objects<'py>(
        &mut self,
        py: Python<'py>,
        mut source: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
        address: impl Fn(usize) -> usize,
        has_nulls: bool,
    ) -> PyResult<()> {
        let (mut objects, mut part_len) = (Vec::new(), OBJECTS);
        loop {
            objects.clear();
            objects.reserve(source.size_hint().0.min(part_len));
            let pulled = source.by_ref().take(part_len).try_for_each(|object| {
                objects.push(object?);
                Ok(())
            });
            let mut run = Run::with_capacity(objects.len());
            let decoded =
                objects.iter().zip(self.done + part_len..).try_for_each(|(object, later)| {
                    match key::of(object) {
                        Ok(key) => {
                            run.push(Prefetching { key, address: address(later) });
                            Ok(())
                        }
                        Err(error) => self.null_or(error, object, has_nulls, &mut run),
                    }
                });

            let began = Instant::now();
            self.part(py, Keys::Objects(&run), run.rows())?;
            decoded.and(pulled)?;
            if objects.len() < part_len {
                return Ok(());
            }
            // A busy thread keeps the GIL for 5 ms whenever it gets it, so offer it less often.
            let is_slow = began.elapsed() > Duration::from_millis(4);
            part_len = if is_slow { 4 * part_len } else { part_len / 2 }.clamp(OBJECTS, MAX_PART);
        }
    }

    #[cold]
    fn null_or(
        &self,
        error: PyErr,
        object: &Bound<'_, PyAny>,
        has_nulls: bool,
        run: &mut Run<Prefetching<'_>>,
    ) -> PyResult<()> {
        let py = object.py();
        if has_nulls && inputs(py)?.call_method1("is_null", (object,))?.is_truthy()? {
            run.push_null();
            return Ok(());
        }
        error.add_note(py, format!("for the key at index {}", self.done + run.rows()))?;
        Err(error)
    }
}
