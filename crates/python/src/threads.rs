//! Sharing a value between Python's threads, and across a fork.
//!
//! No thread waits for a lock while it has the GIL, or wants the GIL while it has a lock, so the
//! two cannot deadlock. Work is `Send`, which keeps `Python` and its objects out of it.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LockResult, PoisonError, RwLock, TryLockResult};
use std::time::Duration;

use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

/// How long some work may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Span {
    /// It keeps the GIL unless it must wait: getting that back can take milliseconds.
    Brief,
    /// It releases the GIL.
    Long,
}

impl Span {
    pub(crate) fn run<R: Send>(self, py: Python<'_>, work: impl FnOnce() -> R + Send) -> R {
        if self == Self::Brief { work() } else { detach(py, work) }
    }
}

/// A number of threads. It is read and changed only under the GIL.
struct Count(AtomicUsize);

struct Counted<'a>(&'a Count);

impl Count {
    const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline(always)]
    fn is_zero(&self, _: Python<'_>) -> bool {
        self.0.load(Relaxed) == 0
    }

    fn enter(&self, _: Python<'_>) -> Counted<'_> {
        self.0.fetch_add(1, Relaxed);
        Counted(self)
    }

    fn wait_for_zero(&self, py: Python<'_>) {
        while !self.is_zero(py) {
            py.detach(|| std::thread::sleep(Duration::from_micros(200)));
        }
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

static DETACHED: Count = Count::new();
static FORKING: Count = Count::new();
thread_local!(static IS_FORKING: Cell<bool> = const { Cell::new(false) });

/// Runs `work` without the GIL, and never during a fork: the child would inherit a held lock and
/// half a change, without the thread to finish either.
pub(crate) fn detach<R: Send>(py: Python<'_>, work: impl FnOnce() -> R + Send) -> R {
    detach_counted(py, &Count::new(), work)
}

fn detach_counted<R: Send>(py: Python<'_>, count: &Count, work: impl FnOnce() -> R + Send) -> R {
    // Another fork hook may use a filter, and its thread must not wait for itself.
    if !IS_FORKING.get() {
        FORKING.wait_for_zero(py);
    }
    let _counted = (DETACHED.enter(py), count.enter(py));
    py.detach(work)
}

#[pyfunction]
fn before_fork(py: Python<'_>) {
    // Each import of the module registers the hooks again, and a fork must count once.
    FORKING.0.fetch_add((!IS_FORKING.replace(true)).into(), Relaxed);
    DETACHED.wait_for_zero(py);
}

#[pyfunction]
fn after_fork_in_parent() {
    FORKING.0.fetch_sub(IS_FORKING.replace(false).into(), Relaxed);
}

#[pyfunction]
fn after_fork_in_child() {
    IS_FORKING.set(false);
    FORKING.0.store(0, Relaxed);
}

/// Checks that there is a GIL, and registers the fork hooks.
pub(crate) fn prepare(py: Python<'_>) -> PyResult<()> {
    if let Some(gil) = py.import("sys")?.getattr("flags")?.getattr_opt("gil")?
        && gil.eq(0)?
    {
        return Err(PyImportError::new_err("bloomline needs the GIL, which is forced off"));
    }
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = [
            ("before", wrap_pyfunction!(before_fork, py)?),
            ("after_in_parent", wrap_pyfunction!(after_fork_in_parent, py)?),
            ("after_in_child", wrap_pyfunction!(after_fork_in_child, py)?),
        ];
        register.call((), Some(&hooks.into_py_dict(py)?))?;
    }
    Ok(())
}

/// A read-write lock that is taken only while some thread has left the GIL to use the value.
/// Otherwise the GIL is lock enough, and a one-key call is spared two atomic operations.
pub(crate) struct Shared<T> {
    value: UnsafeCell<T>,
    lock: RwLock<()>,
    /// The threads that hold or want `lock` without the GIL.
    away: Count,
}

// SAFETY: `read` and `write` lend the value as a read-write lock does.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

impl<T: Send + Sync> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: UnsafeCell::new(value), lock: RwLock::new(()), away: Count::new() }
    }

    #[inline(always)]
    pub(crate) fn read<R: Send>(
        &self,
        py: Python<'_>,
        span: Span,
        work: impl FnOnce(&T) -> R + Send,
    ) -> R {
        if span == Span::Brief && self.away.is_zero(py) {
            // SAFETY: no thread is away, and none can leave while this one has the GIL.
            return work(unsafe { &*self.value() });
        }
        // SAFETY: it runs under the lock, and a thread that skips that sees no other at work.
        let work = || work(unsafe { &*self.value() });
        self.locked(py, span, || self.lock.try_read(), || self.lock.read(), work)
    }

    #[inline(always)]
    pub(crate) fn write<R: Send>(
        &self,
        py: Python<'_>,
        span: Span,
        work: impl FnOnce(&mut T) -> R + Send,
    ) -> R {
        if span == Span::Brief && self.away.is_zero(py) {
            // SAFETY: as in `read`.
            return work(unsafe { &mut *self.value() });
        }
        // SAFETY: as in `read`, with the lock held alone.
        let work = || work(unsafe { &mut *self.value() });
        self.locked(py, span, || self.lock.try_write(), || self.lock.write(), work)
    }

    #[inline(never)]
    fn locked<Guard, R: Send>(
        &self,
        py: Python<'_>,
        span: Span,
        try_lock: impl FnOnce() -> TryLockResult<Guard>,
        lock: impl FnOnce() -> LockResult<Guard> + Send,
        work: impl FnOnce() -> R + Send,
    ) -> R {
        if span == Span::Brief
            && let Ok(_held) = try_lock()
        {
            return work();
        }
        detach_counted(py, &self.away, || {
            let _held = lock().unwrap_or_else(PoisonError::into_inner);
            work()
        })
    }

    /// A method, so that closures capture the whole of `self`, which is `Sync`.
    #[inline(always)]
    fn value(&self) -> *mut T {
        self.value.get()
    }
}
