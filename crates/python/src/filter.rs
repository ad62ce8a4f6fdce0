//! `bloomline.Filter`.

use std::path::PathBuf;
use std::time::Duration;

use bloomline::engine::Journaled;
use bloomline::{Error, Filter, Growth, KeyRef, Layout, Merge};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::batch::{self, Part};
use crate::describe;
use crate::error::{in_file, plain};
use crate::key::{self, Owned};
use crate::settings::{self, Settings};
use crate::state::State;
use crate::threads::Span::{self, Brief, Long};
use crate::threads::{Shared, detach};

/// A set of keys that may answer True for a stranger, but never False for a member.
///
/// Keys are str, bytes or int. Any number of threads may use one filter.
///
/// capacity: the distinct keys to expect. If more come the filter grows, and its rate holds.
/// rate: the highest share of strangers that may answer True.
/// keys: what makes two keys the same: "exact", "text", "int", "url", "mail" or "word".
/// layout: "blocked" (the fastest), "classic", "compact" (see from_keys) or "counting".
/// fixed: whether a full filter raises OverflowError for a new key instead of growing.
/// window: a timedelta or seconds. A key lasts from one to 1.5 windows after its last add.
/// seed: another seed makes other strangers the false positives.
#[pyclass(name = "Filter", module = "bloomline", frozen, weakref)]
pub(crate) struct PyFilter(Shared<State>);

type Merger = fn(Filter) -> bloomline::Result<Merge>;

impl PyFilter {
    fn of(filter: Filter) -> Self {
        Self(Shared::new(State::new(filter)))
    }

    #[inline(always)]
    pub(crate) fn read<R: Send>(
        &self,
        py: Python<'_>,
        span: Span,
        work: impl FnOnce(&Filter) -> R + Send,
    ) -> R {
        self.0.read(
            py,
            span,
            #[inline(always)]
            |state| work(state),
        )
    }

    #[inline(always)]
    fn change(
        &self,
        key: &Bound<'_, PyAny>,
        change: impl FnOnce(&mut Journaled, KeyRef<'_>) -> bloomline::Result<bool> + Send,
    ) -> PyResult<bool> {
        let (py, key) = (key.py(), key::of(key)?);
        let changed = self.0.write(
            py,
            Brief,
            #[inline(always)]
            move |state| change(state.journaled(), key),
        );
        changed.map_err(plain)
    }

    /// `cpython` makes this a method.
    #[inline(always)]
    pub(crate) fn add(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.change(
            key,
            #[inline(always)]
            |filter, key| filter.insert(key),
        )
    }

    fn insert(&self, py: Python<'_>, part: Part<'_>) -> PyResult<()> {
        self.0.write(py, part.span(), |state| part.feed(state.journaled(), plain))
    }

    // Merges copy one side first. Holding two locks, `a | b` and `b | a` could deadlock.
    fn merged(&self, py: Python<'_>, other: &Self, start: Merger) -> PyResult<Self> {
        let first = self.snapshot(py)?;
        let merged = other.read(py, Long, |other| start(first)?.with(other)?.finish());
        merged.map(Self::of).map_err(plain)
    }

    fn merge_in(&self, py: Python<'_>, other: &Self, start: Merger) -> PyResult<()> {
        let other = other.snapshot(py)?;
        let old = self.0.write(py, Long, |state| {
            let filter = state.at_rest()?;
            // Into the copy, so that a refusal leaves this filter as it was.
            let merged = start(other).and_then(|merge| merge.with(filter)?.finish());
            Ok(filter.replace(merged.map_err(|error| plain(sides_swapped(error)))?))
        });
        old.map(drop)
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Filter> {
        self.read(py, Long, Filter::try_clone).map_err(plain)
    }
}

fn sides_swapped(error: Error) -> Error {
    match error {
        Error::Unlike { field, left, right } => Error::Unlike { field, left: right, right: left },
        other => other,
    }
}

#[pymethods]
impl PyFilter {
    #[new]
    #[pyo3(signature = (
        capacity=None, rate=0.01, *, keys="exact", layout="blocked", fixed=false, window=None, seed=0
    ))]
    fn new(
        capacity: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = settings::rate)] rate: f64,
        keys: &str,
        layout: &str,
        fixed: bool,
        window: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = settings::seed)] seed: u64,
    ) -> PyResult<Self> {
        let builder = Settings { capacity, rate, keys, layout, fixed, window, seed }.builder()?;
        builder.build().map(Self::of).map_err(plain)
    }

    /// A filter of a batch of keys, sized for the distinct ones unless a capacity is given.
    ///
    /// With layout="compact" it is the smallest: about 7.4 bits a key at 1%.
    #[staticmethod]
    #[pyo3(signature = (
        source, /, *,
        capacity=None, rate=0.01, keys="exact", layout="blocked", fixed=false, window=None, seed=0
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn from_keys(
        source: &Bound<'_, PyAny>,
        capacity: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = settings::rate)] rate: f64,
        keys: &str,
        layout: &str,
        fixed: bool,
        window: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = settings::seed)] seed: u64,
    ) -> PyResult<Self> {
        let builder = Settings { capacity, rate, keys, layout, fixed, window, seed }.builder()?;
        batch::collect(source, builder.collector().map_err(plain)?).map(Self::of)
    }

    /// Loads a file and checks every byte of it.
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detach(py, || Filter::open(&path)).map(Self::of).map_err(in_file(&path))
    }

    /// Replaces a file in one step.
    ///
    /// It raises FileExistsError if another writer has changed the file since this filter was
    /// loaded from it or saved to it, and BlockingIOError while one has it locked.
    /// bloomline.edit waits its turn instead.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.read(py, Long, |filter| filter.save(&path)).map_err(in_file(&path))
    }

    /// Loads what to_bytes or save wrote, and checks every byte.
    #[staticmethod]
    #[pyo3(signature = (data, /))]
    fn from_bytes(py: Python<'_>, data: PyBackedBytes) -> PyResult<Self> {
        detach(py, || Filter::from_bytes(&data)).map(Self::of).map_err(plain)
    }

    /// The bytes that save would write.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let (len, mut has_fitted) = (self.read(py, Long, Filter::len_bytes), false);
        let bytes = PyBytes::new_with(py, len.try_into()?, |room| {
            self.read(py, Long, |filter| {
                has_fitted = filter.len_bytes() == len;
                if has_fitted { Ok(filter.write_to(room)?) } else { Ok(()) }
            })
        })?;
        // Another thread may change its size while Python allocates, but not that of a copy.
        if has_fitted { Ok(bytes) } else { self.copy(py)?.to_bytes(py) }
    }

    #[inline(always)]
    pub(crate) fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, key) = (key.py(), key::of(key)?);
        Ok(self.read(
            py,
            Brief,
            #[inline(always)]
            move |filter| filter.contains(key),
        ))
    }

    /// Adds the keys of an iterable, or of a NumPy, pandas or Arrow array, skipping nulls.
    ///
    /// If a key is refused, those before it have been added.
    #[pyo3(signature = (keys, /))]
    fn update(&self, keys: &Bound<'_, PyAny>) -> PyResult<()> {
        batch::each(keys, &mut |part| self.insert(keys.py(), part))
    }

    /// As update, and returns a mask of the keys that were new. Of equal keys only the first is.
    #[pyo3(signature = (keys, /))]
    fn add_many<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        batch::mask(keys, &mut |part| self.insert(keys.py(), part))
    }

    /// A mask of the keys that may be present. Nulls answer False.
    ///
    /// For an array it is a NumPy array of bool, if NumPy is installed. Otherwise it is a list.
    #[pyo3(signature = (keys, /))]
    fn contains_many<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        batch::mask(keys, &mut |part| {
            self.read(keys.py(), part.span(), |filter| part.feed(filter, plain))
        })
    }

    /// Makes a key answer False until it is added again, and returns whether the filter held it.
    ///
    /// No other key is harmed, even if this one was never added.
    #[pyo3(signature = (key, /))]
    fn remove(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.change(key, |filter, key| Ok(filter.remove(key)))
    }

    /// Makes a key answer False even if it is added later, and returns whether that is news.
    #[pyo3(signature = (key, /))]
    fn allow(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.change(key, |filter, key| Ok(filter.allow(key)))
    }

    /// Takes a key off the allow-list, and returns whether it was there.
    #[pyo3(signature = (key, /))]
    fn disallow(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.change(key, |filter, key| Ok(filter.disallow(key)))
    }

    /// The allow-list, in normal form. Keys that are valid UTF-8 come back as str.
    fn allowed(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let keys: Vec<_> =
            self.read(py, Brief, |filter| filter.allowed().into_iter().map(Owned::new).collect());
        keys.iter().map(|key| key.to_object(py)).collect()
    }

    /// Takes back one add from a counting filter. Returns False if the key tests absent.
    ///
    /// It can lose other keys if this one was not added as often. If in doubt, use remove.
    #[pyo3(signature = (key, /))]
    fn decrement(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.change(key, Journaled::decrement)
    }

    /// Forgets every key and removal. The settings and the allow-list stay.
    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        self.0.write(py, Long, |state| state.at_rest().map(Filter::clear))
    }

    /// Makes the filter small and fast again, from all the keys that it should hold.
    ///
    /// Removed keys stay removed. The filter answers meanwhile, and keeps changes made meanwhile.
    /// Under half as many keys as it holds raise ValueError, unless force is true. After any
    /// exception it is as it was.
    #[pyo3(signature = (keys, /, *, layout=None, force=false))]
    fn rebuild(&self, keys: &Bound<'_, PyAny>, layout: Option<&str>, force: bool) -> PyResult<()> {
        let py = keys.py();
        let layout: Option<Layout> = layout.map(str::parse).transpose().map_err(plain)?;
        let collector = self.0.write(py, Long, State::start_rebuild)?;
        let collector = if force { collector.force() } else { collector };
        let collector = match layout {
            Some(layout) => collector.change_layout(layout).map_err(plain),
            None => Ok(collector),
        };
        let rebuilt = collector.and_then(|collector| batch::collect(keys, collector));
        self.0.write(py, Long, |state| state.end_rebuild(rebuilt))
    }

    /// Measures the filter, reading all of its bits.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        describe::stats(py, &self.read(py, Long, Filter::stats))
    }

    /// Whether removals or growth have made a rebuild worth its time. Answers stay right without.
    #[getter]
    fn needs_rebuild(&self, py: Python<'_>) -> bool {
        self.read(py, Brief, Filter::needs_rebuild)
    }

    /// The keys that it was sized for.
    #[getter]
    fn capacity(&self, py: Python<'_>) -> u64 {
        self.read(py, Brief, Filter::capacity)
    }

    /// The rate promised.
    #[getter]
    fn rate(&self, py: Python<'_>) -> f64 {
        self.read(py, Brief, Filter::rate)
    }

    /// The name of its key rule.
    #[getter]
    fn key_rule(&self, py: Python<'_>) -> &'static str {
        self.read(py, Brief, Filter::hasher).rule().name()
    }

    /// The name of its layout.
    #[getter]
    fn layout(&self, py: Python<'_>) -> &'static str {
        self.read(py, Brief, Filter::layout).name()
    }

    /// Whether it refuses new keys when full.
    #[getter]
    fn fixed(&self, py: Python<'_>) -> bool {
        self.read(py, Brief, Filter::growth) == Growth::Fixed
    }

    /// How long its keys last, if not for ever.
    #[getter]
    fn window(&self, py: Python<'_>) -> Option<Duration> {
        self.read(py, Brief, Filter::window)
    }

    /// The seed of its hash.
    #[getter]
    fn seed(&self, py: Python<'_>) -> u64 {
        self.read(py, Brief, Filter::hasher).seed()
    }

    /// An independent filter with the same keys.
    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        self.snapshot(py).map(Self::of)
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        self.copy(py)
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, py: Python<'_>, _memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.copy(py)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(py)?,)))
    }

    fn __or__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        self.merged(py, other, Merge::union)
    }

    fn __and__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        self.merged(py, other, Merge::intersection)
    }

    fn __ior__(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.merge_in(py, other, Merge::union)
    }

    fn __iand__(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.merge_in(py, other, Merge::intersection)
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.read(py, Brief, Filter::len).try_into()?)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.read(py, Brief, describe::repr)
    }
}
