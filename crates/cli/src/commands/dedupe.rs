use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bloomline::Filter;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::options::Options;
use crate::backend::Kind;
use crate::filter_file::Locked;
use crate::input::{Job, Lists};
use crate::{output, values};

/// Print each line the first time that it is seen
///
/// A false positive drops a line, so the default rate is 1e-9. With --window, a line is due again
/// between one window and one and a half after it was last printed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline dedupe urls-1.txt.gz urls-2.txt.gz > unique.txt
  crawl | bloomline dedupe --state seen.bloom --keys url --window 7d | fetch")]
pub(crate) struct Dedupe {
    #[command(flatten)]
    lists: Lists,

    /// Remember the lines in this filter, which is made or resumed. It is saved every few seconds,
    /// at the end, and on SIGINT or SIGTERM
    #[arg(long, value_name = "FILTER")]
    state: Option<PathBuf>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    kind: Kind,
}

const DEFAULT_RATE: f64 = 1e-9;
const LEAST_INTERVAL: Duration = Duration::from_secs(5);
/// Saving may take one part in this many of the time.
const INTERVAL_IN_SAVES: u32 = 30;

struct Seen {
    filter: Filter,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Saved,
    Unsaved,
    /// The filter has lines that were not written out, so it must never be saved.
    Ahead,
}

impl Dedupe {
    pub(super) fn run(self) -> Result<()> {
        self.kind.require_native("dedupe --state", "the state must be able to grow")?;
        let file = self.state.as_deref().map(Locked::new).transpose()?;
        let (filter, standing) = match file.as_ref().zip(self.state.as_deref()) {
            Some((file, path)) if file.exists() => {
                (self.resumed(file.open()?, path)?, Standing::Saved)
            }
            _ => (self.options.recipe(DEFAULT_RATE).builder().build()?, Standing::Unsaved),
        };
        // Before the first line goes out, or a signal just after it would find no handler.
        let signal = file.as_ref().map(|_| catch_signals()).transpose()?;

        let hasher = filter.hasher();
        let job =
            self.lists.start(hasher.rule(), Seen { filter, standing }, move |batch, turn| {
                let (hashed, mut new) =
                    (hasher.hash_leniently(&batch.keys), vec![false; batch.keys.len()]);
                let seen = turn.take();
                let before = std::mem::replace(&mut seen.standing, Standing::Ahead);
                let marked = seen.filter.dedupe_hashed(&hashed, &mut new);
                new.truncate(
                    marked
                        .as_ref()
                        .map_or_else(|error| error.key_index().unwrap_or(0), |()| new.len()),
                );
                output::write(&batch.select(&new, true))?;
                marked?;
                seen.standing = if new.contains(&true) { Standing::Unsaved } else { before };
                Ok(())
            })?;
        match file.zip(signal) {
            Some((file, signal)) => keep_saving(job, file, &signal),
            None => job.finish().map(drop),
        }
    }

    /// Refuses an option that the saved filter would silently overrule.
    fn resumed(&self, filter: Filter, path: &Path) -> Result<Filter> {
        let Options { rate, rule, window, .. } = self.options;
        let made_with = if rate.is_some_and(|rate| rate != filter.rate()) {
            format!("a rate of {}", values::show_rate(filter.rate()))
        } else if rule.is_some_and(|rule| rule != filter.hasher().rule()) {
            format!("--keys {}", filter.hasher().rule())
        } else if window.is_some() && window != filter.window() {
            filter.window().map_or("no window".into(), |window| {
                format!("--window {}", humantime::format_duration(window))
            })
        } else {
            return Ok(filter);
        };
        bail!(
            "{} was made with {made_with}: leave the option out, or start a new state",
            path.display()
        )
    }
}

impl Seen {
    fn save(&mut self, file: &Locked) -> Result<()> {
        if self.standing == Standing::Unsaved {
            output::sync()?;
            file.save(&self.filter)?;
            self.standing = Standing::Saved;
        }
        Ok(())
    }
}

/// Holds the number of the last signal, or zero.
fn catch_signals() -> Result<Arc<AtomicUsize>> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    Ok(caught)
}

/// Saves at intervals until the job ends or a signal comes, and then once more.
fn keep_saving(job: Job<Seen>, file: Locked, signal: &AtomicUsize) -> Result<()> {
    const TICK: Duration = Duration::from_millis(50);
    const LAST_CHANCE: Duration = Duration::from_secs(3);
    let mut due = Instant::now() + LEAST_INTERVAL;
    let outcome = loop {
        if let Some(outcome) = job.outcome(TICK) {
            break outcome;
        }
        if signal.load(Ordering::Relaxed) != 0 {
            break Ok(());
        }
        let start = Instant::now();
        if start >= due && job.pause(TICK, |seen| seen.save(&file)).transpose()?.is_some() {
            due = Instant::now() + LEAST_INTERVAL.max(start.elapsed() * INTERVAL_IN_SAVES);
        }
    };
    match job.stop(LAST_CHANCE) {
        Some(mut seen) => seen.save(&file)?,
        None => output::tell("the output is blocked, so lines since the last save will come again"),
    }
    drop(file);
    match signal.load(Ordering::Relaxed) {
        0 => outcome,
        // Dying of the signal tells a shell to stop its script too.
        signal => Ok(signal_hook::low_level::emulate_default_handler(signal as i32)?),
    }
}
