//! `dedupe --state`: saving at any moment exactly the lines that have been written.
//!
//! A batch is marked as seen before it is written, and a slow reader may hold up the writing for
//! hours. So a save removes the keys that are still to be written, which harms no other key, and
//! adds them back afterwards.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use bloomline::{Filter, Hashed};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::settled;
use crate::filter_file::Locked;
use crate::input::{Batch, Job, Lists};
use crate::output;

/// A pipe takes this much whole or not at all, so it is known which lines went in.
const PIPE_BYTES: usize = 4096;
const TICK: Duration = Duration::from_millis(20);
const LEAST_INTERVAL: Duration = Duration::from_secs(5);
/// Saving may take one part in this many of the time.
const INTERVAL_IN_SAVES: u32 = 30;
/// How long a write may take to finish after a signal. If it finishes later, its lines repeat.
const LAST_WRITE: Duration = Duration::from_secs(1);

struct Seen {
    filter: Filter,
    is_saved: bool,
    is_writing: bool,
    /// The new keys of the batch that is being written, end to end, and where each starts.
    new_keys: Vec<u8>,
    starts: Vec<usize>,
    /// How many of them have been written.
    written: usize,
}

struct Shared {
    seen: Mutex<Seen>,
    /// The number of the last signal, or zero.
    signal: Arc<AtomicUsize>,
    part_bytes: usize,
}

pub(super) fn print_new(lists: Lists, filter: Filter, file: Locked) -> Result<()> {
    let hasher = filter.hasher();
    let seen = Seen {
        filter,
        is_saved: file.exists(),
        is_writing: false,
        new_keys: Vec::new(),
        starts: Vec::new(),
        written: 0,
    };
    let part_bytes = if output::is_file()? { usize::MAX } else { PIPE_BYTES };
    let shared = Arc::new(Shared { seen: Mutex::new(seen), signal: Arc::default(), part_bytes });
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&shared.signal), signal as usize)?;
    }
    let job = lists.start(hasher.rule(), Arc::clone(&shared), move |batch, turn| {
        let hashed = hasher.hash_leniently(&batch.keys);
        turn.take().print(batch, &hashed)
    })?;

    let outcome = shared.save_at_intervals(&job, &file)?;
    let patience = Instant::now() + LAST_WRITE;
    while shared.seen().is_writing && Instant::now() < patience {
        thread::sleep(TICK);
    }
    shared.seen().save(&file)?;
    drop((job, file));
    match shared.signal.load(Relaxed) {
        0 => outcome,
        // Dying of the signal tells a shell to stop its script too.
        signal => Ok(signal_hook::low_level::emulate_default_handler(signal as i32)?),
    }
}

impl Shared {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("a worker's panic ends the job")
    }

    fn is_signalled(&self) -> bool {
        self.signal.load(Relaxed) != 0
    }

    /// Runs in the batch's turn.
    fn print(&self, batch: &Batch<'_>, hashed: &Hashed<'_, &[u8]>) -> Result<()> {
        let mut new = vec![false; batch.keys.len()];
        let marked = self.seen().mark(batch, hashed, &mut new);
        for part in batch.parts(settled(&marked, new.len()), self.part_bytes) {
            let lines = batch.select_among(part.clone(), &new, true);
            let mut seen = self.seen();
            anyhow::ensure!(!self.is_signalled(), "stopped by a signal");
            seen.is_writing = true;
            drop(seen);

            let written = output::write(&lines);
            let mut seen = self.seen();
            seen.is_writing = false;
            written?;
            seen.written += new[part].iter().filter(|&&new| new).count();
            seen.is_saved &= lines.is_empty();
        }
        Ok(marked?)
    }

    /// Goes on until a signal comes or the job ends, and returns the job's outcome.
    fn save_at_intervals(&self, job: &Job<Arc<Self>>, file: &Locked) -> Result<Result<()>> {
        let mut due = Instant::now() + LEAST_INTERVAL;
        while !self.is_signalled() {
            if let Some(outcome) = job.outcome(TICK) {
                return Ok(outcome);
            }
            let start = Instant::now();
            if start >= due {
                self.seen().save(file)?;
                due = Instant::now() + LEAST_INTERVAL.max(start.elapsed() * INTERVAL_IN_SAVES);
            }
        }
        Ok(Ok(()))
    }
}

impl Seen {
    fn mark(
        &mut self,
        batch: &Batch<'_>,
        hashed: &Hashed<'_, &[u8]>,
        new: &mut [bool],
    ) -> bloomline::Result<()> {
        let marked = self.filter.dedupe_hashed(hashed, new);
        self.written = 0;
        self.starts.clear();
        self.new_keys.clear();
        for (key, _) in batch.keys.iter().zip(new).filter(|(_, new)| **new) {
            self.starts.push(self.new_keys.len());
            self.new_keys.extend_from_slice(key);
        }
        self.starts.push(self.new_keys.len());
        marked
    }

    fn save(&mut self, file: &Locked) -> Result<()> {
        if self.is_saved {
            return Ok(());
        }
        let unwritten = self.starts.windows(2).skip(self.written);
        let unwritten: Vec<_> = unwritten.map(|key| &self.new_keys[key[0]..key[1]]).collect();
        unwritten.iter().for_each(|key| _ = self.filter.remove(key));
        output::sync()?;
        file.save(&self.filter)?;
        self.is_saved = true;
        let hashed = self.filter.hasher().hash_leniently(&unwritten);
        Ok(self.filter.dedupe_hashed(&hashed, &mut vec![false; unwritten.len()])?)
    }
}
