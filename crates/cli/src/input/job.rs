//! Working on batches in parallel, and finishing them in input order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use indicatif::{HumanCount, ProgressBar};

use super::batch::{Batch, Splitter};
use super::chunks::{Chunk, Chunks, LongLine};
use super::heading::Heading;
use crate::output;

/// Reading is serial, and keeps no more than this many busy.
const MAX_WORKERS: usize = 8;
const UNPOISONED: &str = "a worker's panic ends the job";

/// Threads that each read a chunk, split it, and give the batch to the command's function. That
/// does what it can alone, then takes its [`Turn`] at the shared state. A batch so stays in one
/// core's cache from reading to writing.
///
/// The threads are never joined, because one may be blocked on a pipe when another fails.
pub(crate) struct Job<S> {
    turns: Arc<Turns<S>>,
    outcome: Receiver<Result<()>>,
    progress: ProgressBar,
}

struct Turns<S> {
    order: Mutex<Order<S>>,
    advanced: Condvar,
    heading: Heading,
}

struct Order<S> {
    /// The number of the batch whose turn it is. After an error it stays, and no later one runs.
    next: u64,
    /// Lines of the present list in earlier batches.
    lines: u64,
    skipped: u64,
    has_field: Option<bool>,
    /// `None` once the job's owner has taken it back, after the last turn.
    state: Option<S>,
}

/// A command's own objection to one key of a batch. The job adds its file and line.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Refused {
    pub(crate) index: usize,
    pub(crate) reason: &'static str,
}

/// One batch's place in the queue for the shared state.
pub(crate) struct Turn<'a, S> {
    turns: &'a Turns<S>,
    number: u64,
    starts_list: bool,
    held: Option<MutexGuard<'a, Order<S>>>,
}

impl<S> Turn<'_, S> {
    /// Waits until all earlier batches are done. The state is then this batch's until it returns.
    pub(crate) fn take(&mut self) -> &mut S {
        self.order().state.as_mut().expect("a turn comes only while there is state")
    }

    /// Takes the turn, and gives the number of lines in the list before this batch.
    pub(crate) fn lines_before(&mut self) -> u64 {
        let lines = self.order().lines;
        if self.starts_list { 0 } else { lines }
    }

    fn order(&mut self) -> &mut Order<S> {
        self.held.get_or_insert_with(|| {
            let order = self.turns.order.lock().expect(UNPOISONED);
            let must_wait = |order: &mut Order<S>| order.next != self.number;
            self.turns.advanced.wait_while(order, must_wait).expect(UNPOISONED)
        })
    }
}

impl<S: Send + 'static> Job<S> {
    pub(super) fn start(
        chunks: Chunks,
        splitter: Splitter,
        state: S,
        work: impl Fn(&Batch<'_>, &mut Turn<'_, S>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        let order = Mutex::new(Order {
            next: 0,
            lines: 0,
            skipped: 0,
            has_field: None,
            state: Some(state),
        });
        let turns =
            Arc::new(Turns { order, advanced: Condvar::new(), heading: Heading::default() });
        let (progress, (sender, outcome)) = (chunks.progress.clone(), channel());
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers = if chunks.are_arguments() { 1 } else { cores.min(MAX_WORKERS) };
        let shared = Arc::new((Mutex::new((chunks, 0)), splitter, work));
        for worker in 0..workers {
            let (turns, shared, sender) = (Arc::clone(&turns), Arc::clone(&shared), sender.clone());
            let spawned = thread::Builder::new().spawn(move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    serve(&shared.0, &shared.1, &turns, &shared.2)
                }));
                sender.send(outcome.unwrap_or_else(|_| Err(anyhow!("a worker thread panicked"))))
            });
            // One can do all the work.
            if worker == 0 {
                spawned.context("cannot start a thread")?;
            }
        }
        Ok(Self { turns, outcome, progress })
    }

    /// Waits for the end of the input, and gives back the state.
    pub(crate) fn finish(self) -> Result<S> {
        self.outcome.recv()??;
        let mut order = self.turns.order.lock().expect(UNPOISONED);
        self.progress.finish_and_clear();
        if order.skipped > 0 {
            output::tell(format_args!("invalid lines skipped: {}", HumanCount(order.skipped)));
        }
        Ok(order.state.take().expect("taking the state consumes the job"))
    }

    /// How the job ended, if it does within `patience`.
    pub(crate) fn outcome(&self, patience: Duration) -> Option<Result<()>> {
        self.outcome.recv_timeout(patience).ok()
    }
}

impl<S> Drop for Job<S> {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

/// One worker's life. It returns in its turn, at the end of the input or with the first error.
fn serve<S>(
    source: &Mutex<(Chunks, u64)>,
    splitter: &Splitter,
    turns: &Turns<S>,
    work: &impl Fn(&Batch<'_>, &mut Turn<'_, S>) -> Result<()>,
) -> Result<()> {
    let (mut chunk, mut unescaped) = (Chunk::default(), Vec::new());
    loop {
        let (has_more, number) = {
            let (chunks, count) = &mut *source.lock().expect(UNPOISONED);
            *count += 1;
            (chunks.next(&mut chunk), *count - 1)
        };
        let mut turn = Turn { turns, number, starts_list: chunk.starts_list, held: None };
        let mut batch = splitter.split(&chunk, &mut unescaped);
        let header = chunk.table.as_ref().and_then(|table| table.header.as_deref());
        batch.ticket = header.map(|header| turns.heading.ticket(header, number));
        let is_last = !matches!(has_more, Ok(true));
        let result =
            has_more.and_then(|has_more| if has_more { work(&batch, &mut turn) } else { Ok(()) });

        let (lines_before, order) = (turn.lines_before(), turn.order());
        result.map_err(|error| locate(error, &chunk, &batch, lines_before))?;
        if let Some(fault) = &batch.fault {
            bail!("{}:{}: {}", chunk.name, lines_before + fault.lines_before + 1, fault.reason);
        }
        if is_last {
            return match &splitter.field {
                Some(field) if order.has_field == Some(false) => {
                    bail!("no record has a field {field:?}")
                }
                _ => Ok(()),
            };
        }
        order.lines = lines_before + batch.lines;
        order.skipped += batch.skipped;
        order.has_field = order.has_field.max(batch.has_field);
        order.next += 1;
        if header.is_some() {
            turns.heading.advance();
        }
        drop(turn);
        turns.advanced.notify_all();
    }
}

/// Puts the file, the line and the key before an error that is about one.
fn locate(error: Error, chunk: &Chunk, batch: &Batch<'_>, lines_before: u64) -> Error {
    const SHOWN_BYTES: usize = 80;
    if error.is::<LongLine>() {
        return error.context(format!("{}:{}", chunk.name, lines_before + 1));
    }
    let about_key = error.downcast_ref().and_then(bloomline::Error::key_index);
    let Some(index) = about_key.or(error.downcast_ref().map(|refused: &Refused| refused.index))
    else {
        return error;
    };
    let key = batch.keys[index];
    let more = if key.len() > SHOWN_BYTES { "..." } else { "" };
    let key = format!("{:?}{more}", String::from_utf8_lossy(&key[..key.len().min(SHOWN_BYTES)]));
    error.context(match batch.lines_before(index) {
        Some(lines) => format!("{}:{}: {key}", chunk.name, lines_before + lines + 1),
        None => key,
    })
}
