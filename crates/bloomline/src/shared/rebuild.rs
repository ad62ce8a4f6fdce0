//! Rebuilding a shared filter in the background.
//!
//! The old filter serves throughout. Changes made meanwhile go into a journal as well, which is
//! replayed on the new filter; the last of it is replayed under the lock that swaps them.

use std::convert::identity;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Journaled, SharedFilter};
use crate::{Collector, Error, Filter, Result};

/// How long a failed source is left alone, so that every add does not hit it again.
const REST: Duration = Duration::from_secs(60);

type SourceError = Box<dyn std::error::Error + Send + Sync>;
type Source = dyn Fn(&mut Collector) -> Result<(), SourceError> + Send + Sync;

#[derive(Default)]
pub(super) struct Rebuilds {
    source: Option<Box<Source>>,
    status: Mutex<Status>,
    finished: Condvar,
}

#[derive(Debug, Default)]
struct Status {
    is_running: bool,
    failed_at: Option<Instant>,
    /// Kept until someone asks.
    error: Option<Error>,
}

impl Rebuilds {
    pub(super) fn has_source(&self) -> bool {
        self.source.is_some()
    }

    fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn idle(&self) -> MutexGuard<'_, Status> {
        let idle = self.finished.wait_while(self.status(), |status| status.is_running);
        idle.unwrap_or_else(PoisonError::into_inner)
    }

    fn finish(&self, error: Option<Error>) {
        *self.status() =
            Status { is_running: false, failed_at: error.is_some().then(Instant::now), error };
        self.finished.notify_all();
    }
}

impl fmt::Debug for Rebuilds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.status.fmt(f)
    }
}

impl SharedFilter {
    /// Shares a filter that [rebuilds](Filter::rebuild) itself on a thread of its own whenever it
    /// [needs to](Filter::needs_rebuild). Lookups miss nothing meanwhile, and changes survive.
    ///
    /// `source` gives the collector every key that the filter should hold. The one way to lose a
    /// key is to insert it before the source has it. If the source fails, the old filter stays,
    /// [`wait_for_rebuild`](Self::wait_for_rebuild) says why, and the next try waits a minute.
    ///
    /// ```
    /// use std::sync::{Arc, Mutex};
    /// use bloomline::{Filter, SharedFilter};
    ///
    /// let table = Arc::new(Mutex::new(Vec::new()));
    /// let rows = Arc::clone(&table);
    /// let filter = SharedFilter::with_source(Filter::new(10, 0.01)?, move |collector| {
    ///     Ok(collector.insert_many(&rows.lock().unwrap())?)
    /// });
    /// for id in 0..1000 {
    ///     table.lock().unwrap().push(id);
    ///     filter.insert(id)?;
    /// }
    /// filter.wait_for_rebuild()?;
    /// assert!((0..1000).all(|id| filter.contains(id)));
    /// # Ok::<(), bloomline::Error>(())
    /// ```
    pub fn with_source(
        filter: Filter,
        source: impl Fn(&mut Collector) -> Result<(), SourceError> + Send + Sync + 'static,
    ) -> Self {
        Self::with_rebuilds(
            filter,
            Rebuilds { source: Some(Box::new(source)), ..Rebuilds::default() },
        )
    }

    /// Rebuilds from the source now, on this thread, while others go on using the filter.
    pub fn rebuild(&self) -> Result<()> {
        self.rebuild_here(identity)
    }

    /// As [`rebuild`](Self::rebuild), even if the source has under half as many keys as the filter.
    /// Every other rebuild refuses such a source with [`Error::ShortList`].
    pub fn force_rebuild(&self) -> Result<()> {
        self.rebuild_here(Collector::force)
    }

    /// Waits for a background rebuild, if one is running, and reports the last one's failure once.
    pub fn wait_for_rebuild(&self) -> Result<()> {
        self.0.rebuilds.idle().error.take().map_or(Ok(()), Err)
    }

    pub(super) fn rebuild_if_rested(&self) {
        let mut status = self.0.rebuilds.status();
        if status.is_running || status.failed_at.is_some_and(|at| at.elapsed() < REST) {
            return;
        }
        status.is_running = true;
        drop(status);
        let shared = self.clone();
        let thread = std::thread::Builder::new().name("bloomline rebuild".into());
        let rebuild = move || {
            // What came during one rebuild may already call for the next.
            let mut result = shared.run_rebuild(identity);
            while result.is_ok() && shared.read(Filter::needs_rebuild) {
                result = shared.run_rebuild(identity);
            }
            shared.0.rebuilds.finish(result.err());
        };
        if let Err(error) = thread.spawn(rebuild) {
            self.0.rebuilds.finish(Some(error.into()));
        }
    }

    fn rebuild_here(&self, prepare: fn(Collector) -> Collector) -> Result<()> {
        self.0.rebuilds.idle().is_running = true;
        let result = self.run_rebuild(prepare);
        self.0.rebuilds.finish(None);
        result
    }

    fn run_rebuild(&self, prepare: fn(Collector) -> Collector) -> Result<()> {
        let Some(source) = &self.0.rebuilds.source else {
            return Err(Error::Unsupported("a rebuild needs a source of keys"));
        };
        let collector = prepare(self.write(Journaled::start_rebuild));
        let rebuilt = self.collect(source, collector);
        let rebuilt = rebuilt.inspect_err(|_| self.write(Journaled::cancel_rebuild))?;
        // The old filter is freed here, outside the lock.
        self.write(|filter| filter.finish_rebuild(rebuilt)).map(drop)
    }

    /// The new filter, with all but the last few changes.
    fn collect(&self, source: &Source, mut collector: Collector) -> Result<Filter> {
        let listed = catch_unwind(AssertUnwindSafe(|| source(&mut collector)));
        listed.unwrap_or_else(|_| Err("it panicked".into())).map_err(Error::Source)?;
        // Bounded, since writers may be as fast as the replay.
        (0..4).try_fold(collector.finish()?, |rebuilt, _| {
            self.write(Journaled::take_journal).replay(rebuilt)
        })
    }
}
