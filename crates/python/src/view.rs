//! `bloomline.View`.

use std::path::PathBuf;

use bloomline::{Filter, View};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::error::in_file;
use crate::threads::detach;
use crate::{batch, describe, key};

/// A read-only filter in a mapped file.
///
/// It opens at once whatever the size, and processes that view one file share its memory. Each
/// part of the file is checked when first needed, so damage raises ValueError and never gives a
/// wrong answer. A view keeps showing the file that it opened, even after a save replaces it.
/// It pickles as its path.
#[pyclass(name = "View", module = "bloomline", frozen, weakref)]
pub(crate) struct PyView {
    view: View,
    /// The file, as an absolute path.
    #[pyo3(get)]
    path: PathBuf,
}

impl PyView {
    fn whole<R: Send>(&self, py: Python<'_>, work: fn(&Filter) -> R) -> PyResult<R> {
        detach(py, || self.view.whole().map(work)).map_err(in_file(&self.path))
    }
}

#[pymethods]
impl PyView {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let view = detach(py, || View::open(&path)).map_err(in_file(&path))?;
        Ok(Self { view, path: std::path::absolute(path)? })
    }

    fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.view.contains(key::of(key)?).map_err(in_file(&self.path))
    }

    /// As Filter.contains_many.
    #[pyo3(signature = (keys, /))]
    fn contains_many<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        // Even a few keys may wait for the disk.
        batch::mask(keys, &mut |part| {
            detach(keys.py(), || part.feed(&self.view, in_file(&self.path)))
        })
    }

    /// Checks every byte of the file, and raises ValueError if it is damaged.
    fn verify(&self, py: Python<'_>) -> PyResult<()> {
        self.whole(py, |_| ())
    }

    /// As Filter.stats. It reads the whole file.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        describe::stats(py, &self.whole(py, Filter::stats)?)
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.whole(py, Filter::len)?.try_into()?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (PathBuf,)) {
        (py.get_type::<Self>(), (self.path.clone(),))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("View({})", self.path.as_os_str().into_pyobject(py)?.repr()?))
    }
}
