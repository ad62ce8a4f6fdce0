//! Batch calls: any input, cut into parts that run without the GIL. Between parts, other threads
//! get their turn at the filter and Ctrl-C is heard.

mod part;

use std::time::{Duration, Instant};

use bloomline::{Collector, Filter};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyList, PyTuple};

use self::part::Keys;
pub(crate) use self::part::{Part, Sink};
use crate::arrays::{self, Column, Run};
use crate::cpython::{self, Prefetching};
use crate::error::plain;
use crate::key;
use crate::threads::detach;

/// The most keys in a part: some milliseconds of work.
const MAX_PART: usize = 1 << 19;
/// Objects in a part, which stay in the second-level cache between its passes.
const OBJECTS: usize = 1 << 11;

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
        let answers = PyByteArray::new_with(py, batch.answers.len(), |bytes| {
            bytes.copy_from_slice(bytemuck::cast_slice(&batch.answers));
            Ok(())
        })?;
        inputs(py)?.call_method1("mask", (answers,))
    } else {
        cpython::bool_list(py, &batch.answers)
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
            let address = |at| {
                tuple.as_slice().get(at).map_or(0, |item: &Bound<'_, PyAny>| item.as_ptr().addr())
            };
            return self.objects(py, tuple.iter().map(Ok), address, false).map(|()| false);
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
        self.answers
            .try_reserve(len)
            .map_err(|_| PyMemoryError::new_err("no room for the mask"))?;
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
                    let Some(key) = key::common(object) else {
                        return self.push_rare(object, address(later), has_nulls, &mut run);
                    };
                    run.push(Prefetching { key, address: address(later) });
                    Ok(())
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
    fn push_rare<'k>(
        &self,
        object: &'k Bound<'_, PyAny>,
        address: usize,
        has_nulls: bool,
        run: &mut Run<Prefetching<'k>>,
    ) -> PyResult<()> {
        let py = object.py();
        let is_null = || inputs(py)?.call_method1("is_null", (object,))?.is_truthy();
        match key::rare(object) {
            Ok(key) => run.push(Prefetching { key, address }),
            Err(_) if has_nulls && is_null()? => run.push_null(),
            Err(error) => {
                error.add_note(py, format!("for the key at index {}", self.done + run.rows()))?;
                return Err(error);
            }
        }
        Ok(())
    }
}
