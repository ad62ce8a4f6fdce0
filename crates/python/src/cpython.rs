//! Short cuts through CPython's own interface, where PyO3's way costs as much as the filter does.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bloomline::{Key, KeyRef};
use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyString};

use crate::filter::PyFilter;

/// A string as UTF-8, unless it has a lone surrogate. Most are ASCII, which CPython keeps just
/// after the object's header.
#[inline(always)]
pub(crate) fn utf8<'a>(text: &'a Bound<'_, PyString>) -> Option<&'a [u8]> {
    #[cfg(not(any(Py_3_14, Py_LIMITED_API, PyPy, GraalPy)))]
    // SAFETY: this is the layout of a compact ASCII string, which lives as long as `text`.
    unsafe {
        if ffi::PyUnicode_IS_COMPACT_ASCII(text.as_ptr()) != 0 {
            let header = text.as_ptr().cast::<ffi::PyASCIIObject>();
            return Some(std::slice::from_raw_parts(
                header.add(1).cast(),
                (*header).length as usize,
            ));
        }
    }
    text.to_str().ok().map(str::as_bytes)
}

/// An integer's 64 bits, if it fits `i64` or `u64`. Trying those in turn through PyO3 would raise
/// and catch an exception for half of all 64-bit hashes.
#[inline(always)]
pub(crate) fn word(int: &Bound<'_, PyInt>) -> Option<u64> {
    let mut overflow = 0;
    // SAFETY: the object is a live `int`, for which this call reports overflow and never raises.
    let signed = unsafe { ffi::PyLong_AsLongLongAndOverflow(int.as_ptr(), &mut overflow) };
    if overflow == 0 { Some(signed.cast_unsigned()) } else { int.extract().ok() }
}

/// Where an item of a list is, or 0 if there is none. It is only ever a hint.
#[inline(always)]
pub(crate) fn address(list: &Bound<'_, PyList>, at: usize) -> usize {
    if at >= list.len() {
        return 0;
    }
    // SAFETY: the index is in range, and the GIL keeps it so.
    unsafe { ffi::PyList_GET_ITEM(list.as_ptr(), at.cast_signed()).addr() }
}

/// A list of `bool`. Where `PyList::new` would panic, this raises `MemoryError`.
pub(crate) fn bool_list<'py>(py: Python<'py>, answers: &[bool]) -> PyResult<Bound<'py, PyAny>> {
    // A branch on each answer could not be predicted.
    let bools = [false, true].map(|answer| PyBool::new(py, answer));
    // SAFETY: each slot of the new list takes one reference, before anything else can see it.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(answers.len().cast_signed()))?;
        for (at, &answer) in (0..).zip(answers) {
            let item = bools[usize::from(answer)].to_owned().into_ptr();
            ffi::PyList_SET_ITEM(list.as_ptr(), at, item);
        }
        Ok(list)
    }
}

/// A key that, as it is read, has the CPU fetch an object of the next part. Fetching a long list's
/// objects takes as long as hashing and probing them, and this way the two overlap.
pub(crate) struct Prefetching<'a> {
    pub(crate) key: KeyRef<'a>,
    pub(crate) address: usize,
}

impl Key for Prefetching<'_> {
    #[inline(always)]
    fn as_key(&self) -> KeyRef<'_> {
        #[cfg(target_arch = "x86_64")]
        for offset in [0, 64] {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            let line = std::ptr::without_provenance(self.address + offset);
            // SAFETY: a prefetch takes any address, and every x86-64 has the instruction.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(line) };
        }
        self.key
    }
}

/// Gives `Filter` an `add` and an `in` that CPython calls directly. PyO3's wrappers, which parse
/// arguments and keep a count for each thread, show in a call this short.
pub(crate) fn install_one_key_calls(py: Python<'_>) -> PyResult<()> {
    let class = py.get_type::<PyFilter>();
    let method = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"add".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: add },
        ml_flags: ffi::METH_O,
        ml_doc: c"add($self, key, /)\n--\n\n\
            Adds a key, and returns whether it was new. A false positive is not."
            .as_ptr(),
    }));
    // SAFETY: the class is a heap type, so it owns its sequence slots, and nothing has used it yet.
    // The method's definition is never freed.
    let method = unsafe {
        (*(*class.as_type_ptr()).tp_as_sequence).sq_contains = Some(contains);
        Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), method))?
    };
    class.setattr("add", method)
}

unsafe extern "C" fn contains(filter: *mut PyObject, key: *mut PyObject) -> c_int {
    // SAFETY: CPython calls this as a slot of `Filter`.
    unsafe { call(filter, key, PyFilter::__contains__) }.map_or(-1, c_int::from)
}

unsafe extern "C" fn add(filter: *mut PyObject, key: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython calls this as a method of `Filter`, with the GIL.
    unsafe {
        call(filter, key, PyFilter::add).map_or(std::ptr::null_mut(), |new| {
            ffi::compat::Py_NewRef(if new { ffi::Py_True() } else { ffi::Py_False() })
        })
    }
}

/// `None` means that an exception is set.
///
/// # Safety
///
/// The thread has the GIL, both objects are live, and the first is a `Filter`.
#[inline(always)]
unsafe fn call(
    filter: *mut PyObject,
    key: *mut PyObject,
    method: impl FnOnce(&PyFilter, &Bound<'_, PyAny>) -> PyResult<bool>,
) -> Option<bool> {
    // SAFETY: as the caller promises.
    let (filter, key) = unsafe {
        let py = Python::assume_attached();
        (Borrowed::from_ptr(py, filter).cast_unchecked::<PyFilter>(), Borrowed::from_ptr(py, key))
    };
    // Attaching brings PyO3's count up to date, so that it frees the error's objects at once.
    let raise = |error: PyErr| Python::attach(|py| error.restore(py));
    catch_unwind(AssertUnwindSafe(|| method(filter.get(), &key).map_err(raise).ok()))
        .map_err(|_| raise(PanicException::new_err("bloomline panicked")))
        .ok()?
}
