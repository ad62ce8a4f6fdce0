//! The library's errors as Python's built-in exceptions.

use std::path::Path;

use bloomline::Error;
use pyo3::exceptions::{
    PyBlockingIOError, PyFileExistsError, PyMemoryError, PyOSError, PyOverflowError, PyValueError,
};
use pyo3::prelude::*;

/// The exception for `error`, with `place` before its message.
#[cold]
pub(crate) fn exception(place: &str, error: &Error) -> PyErr {
    let message = format!("{place}{error}");
    match error {
        Error::Full { .. } => PyOverflowError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Locked => PyBlockingIOError::new_err(message),
        Error::Changed => PyFileExistsError::new_err(message),
        Error::Io(_) | Error::Spill(_) => PyOSError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub(crate) fn plain(error: Error) -> PyErr {
    exception("", &error)
}

/// An exception that names the file. From an `errno`, Python picks the kind of `OSError`.
pub(crate) fn in_file(path: &Path) -> impl Fn(Error) -> PyErr {
    move |error| {
        if cfg!(unix)
            && let Error::Io(error) = &error
            && let Some(errno) = error.raw_os_error()
        {
            let reason = error.to_string().replace(&format!(" (os error {errno})"), "");
            return PyOSError::new_err((errno, reason, path.as_os_str().to_owned()));
        }
        exception(&format!("{}: ", path.display()), &error)
    }
}
