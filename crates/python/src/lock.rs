//! The lock that a file's writers take turns at.

use std::path::PathBuf;
use std::sync::Arc;

use bloomline::Lock;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::in_file;
use crate::filter::PyFilter;
use crate::threads::{Shared, Span};

/// The right to replace one file, or BlockingIOError if another writer has it.
#[pyclass(name = "Lock", module = "bloomline._native", frozen)]
pub(crate) struct PyLock(Shared<Option<Arc<Lock>>>);

#[pymethods]
impl PyLock {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let lock = Lock::try_acquire(&path).map_err(in_file(&path))?;
        Ok(Self(Shared::new(Some(lock.into()))))
    }

    /// Saves a filter to the locked file.
    fn save(&self, py: Python<'_>, filter: &PyFilter) -> PyResult<()> {
        let lock = self.0.read(py, Span::Brief, Option::clone);
        let lock = lock.ok_or_else(|| PyValueError::new_err("the lock has been released"))?;
        filter.read(py, Span::Long, |filter| lock.save(filter)).map_err(in_file(lock.path()))
    }

    /// Lets the next writer in.
    fn release(&self, py: Python<'_>) {
        self.0.write(py, Span::Brief, Option::take);
    }
}
