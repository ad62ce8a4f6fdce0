//! Python objects as keys, and back.

use bloomline::KeyRef;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyString};

use crate::cpython::{utf8, word};

/// The key that an object stands for. Its bytes are immutable, so they may be read without the GIL.
#[inline(always)]
pub(crate) fn of<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<KeyRef<'a>> {
    // Not `map_or_else`, which passes the common key through memory and stalls reading it back.
    Ok(match common(object) {
        Some(key) => key,
        None => rare(object)?,
    })
}

/// The key of a plain `str`, `int` or `bytes` that is one. With no error to carry, it stays in
/// registers.
#[inline(always)]
pub(crate) fn common<'a>(object: &'a Bound<'_, PyAny>) -> Option<KeyRef<'a>> {
    if let Ok(text) = object.cast_exact::<PyString>() {
        utf8(text).map(KeyRef::Bytes)
    } else if let Ok(int) = object.cast_exact::<PyInt>() {
        word(int).map(KeyRef::Int)
    } else {
        object.cast_exact::<PyBytes>().ok().map(|bytes| KeyRef::Bytes(bytes.as_bytes()))
    }
}

/// The key of any object, or why it has none.
#[cold]
pub(crate) fn rare<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<KeyRef<'a>> {
    if let Ok(bytes) = object.cast::<PyBytes>() {
        Ok(KeyRef::Bytes(bytes.as_bytes()))
    } else if let Ok(text) = object.cast::<PyString>() {
        Ok(KeyRef::Bytes(text.to_str()?.as_bytes()))
    } else if is_integer(object)? {
        integer(object)
    } else {
        let found = object.get_type().fully_qualified_name()?;
        Err(PyTypeError::new_err(format!("a key must be str, bytes or int, not {found}")))
    }
}

/// NumPy's integers are no subclass of `int`. A `bool` is one, but is far more likely a slip.
fn is_integer(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(!object.is_instance_of::<PyBool>()
        && object.get_type().hasattr(pyo3::intern!(object.py(), "__index__"))?)
}

fn integer(object: &Bound<'_, PyAny>) -> PyResult<KeyRef<'static>> {
    const RANGE: std::ops::RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;
    match object.extract::<i128>() {
        Ok(int) if RANGE.contains(&int) => Ok(KeyRef::Int(int as u64)),
        Err(error) if !error.is_instance_of::<PyOverflowError>(object.py()) => Err(error),
        _ => Err(PyOverflowError::new_err("an integer key must be from -2**63 to 2**64 - 1")),
    }
}

/// A key copied out from under a filter's lock.
pub(crate) enum Owned {
    Bytes(Box<[u8]>),
    Int(u64),
}

impl Owned {
    pub(crate) fn new(key: KeyRef<'_>) -> Self {
        match key {
            KeyRef::Bytes(bytes) => Self::Bytes(bytes.into()),
            KeyRef::Int(int) => Self::Int(int),
        }
    }

    /// A filter does not record types, so this is `str` where it can be, and a signed `int`.
    pub(crate) fn to_object(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self {
            Self::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.into_py_any(py),
                Err(_) => bytes[..].into_py_any(py),
            },
            Self::Int(int) => int.cast_signed().into_py_any(py),
        }
    }
}
