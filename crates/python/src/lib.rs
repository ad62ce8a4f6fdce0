//! `bloomline._native`: the library's filters as Python classes. Doc comments on what Python sees
//! are its docstrings, and `bloomline/_native.pyi` gives the types.

mod arrays;
mod batch;
mod cpython;
mod describe;
mod error;
mod filter;
mod key;
mod lock;
mod settings;
mod state;
mod threads;
mod view;

// `threads` counts on the GIL, so a free-threaded interpreter must turn it on.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{filter::PyFilter, lock::PyLock, view::PyView};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::cpython::install_one_key_calls(module.py())?;
        crate::threads::prepare(module.py())
    }
}
