mod shared;
mod state;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bloomline::{Filter, KeyRule};

use super::options::Options;
use crate::backend::Kind;
use crate::filter_file::Locked;
use crate::input::Lists;
use crate::{output, values};

/// Print each line the first time that it is seen
///
/// A false positive drops a line, so the default rate is 1e-9. With --window, a line is due again
/// between one window and one and a half after it was last printed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline dedupe urls-1.txt.gz urls-2.txt.gz > unique.txt
  crawl | bloomline dedupe --state seen.bloom --keys url --window 7d | fetch
  crawl | bloomline dedupe --state seen -n 500M --redis redis://cache:6379 | fetch")]
pub(crate) struct Dedupe {
    #[command(flatten)]
    lists: Lists,

    /// Remember the lines in this filter, which is made or resumed. It is saved every few seconds,
    /// at the end, and on SIGINT or SIGTERM. With --redis, any number of dedupers may share it
    #[arg(long, value_name = "FILTER")]
    state: Option<PathBuf>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    kind: Kind,
}

const DEFAULT_RATE: f64 = 1e-9;
/// Without a state or -n. It takes 12 MB, and spares most inputs a lookup in each of many layers.
const STATELESS_CAPACITY: u64 = 2_000_000;
/// With --redis and no -n. Bitmaps there cannot grow, and no list exists to rebuild them from.
const SHARED_CAPACITY: u64 = 10_000_000;

impl Dedupe {
    pub(super) fn run(self) -> Result<()> {
        let mut recipe = self.options.recipe(DEFAULT_RATE);
        if self.kind.is_on_server() {
            let name = self.state.context("dedupe --redis needs --state, the filter's name")?;
            recipe.capacity.get_or_insert(SHARED_CAPACITY);
            let state = self.kind.backend(&name)?.shared_state(recipe)?;
            resume(&self.options, &name, state.rate, state.rule, None)?;
            return shared::print_new(self.lists, state);
        }
        self.kind.require_native("dedupe --state", "the state must be able to grow")?;
        let Some(path) = &self.state else {
            recipe.capacity.get_or_insert(STATELESS_CAPACITY);
            return print_new(self.lists, recipe.builder().build()?);
        };
        let file = Locked::new(path)?;
        let filter = if file.exists() {
            let filter = file.open()?;
            resume(&self.options, path, filter.rate(), filter.hasher().rule(), filter.window())?;
            filter
        } else {
            recipe.builder().build()?
        };
        state::print_new(self.lists, filter, file)
    }
}

/// Refuses an option that the filter's own rate, rule or window would silently overrule.
fn resume(
    asked: &Options,
    path: &Path,
    rate: f64,
    rule: KeyRule,
    window: Option<Duration>,
) -> Result<()> {
    let (name, shown) = (path.display(), values::show_rate(rate));
    let made_with = if asked.rate.is_some_and(|asked| asked != rate) {
        format!("a rate of {shown}")
    } else if asked.rule.is_some_and(|asked| asked != rule) {
        format!("--keys {rule}")
    } else if asked.window.is_some() && asked.window != window {
        window.map_or("no window".into(), |window| {
            format!("--window {}", humantime::format_duration(window))
        })
    } else {
        if asked.rate.is_none() && rate > DEFAULT_RATE {
            output::tell(format_args!(
                "{name} has a rate of {shown}, so up to that share of new lines is dropped"
            ));
        }
        return Ok(());
    };
    bail!("{name} was made with {made_with}: leave the option out, or start a new state")
}

fn print_new(lists: Lists, filter: Filter) -> Result<()> {
    let hasher = filter.hasher();
    let job = lists.start(hasher.rule(), filter, move |batch, turn| {
        let (hashed, mut new) = (hasher.hash_leniently(&batch.keys), vec![false; batch.keys.len()]);
        let marked = turn.take().dedupe_hashed(&hashed, &mut new);
        output::write(&batch.select(&new[..settled(&marked, new.len())], true))?;
        Ok(marked?)
    })?;
    job.finish().map(drop)
}

/// How many keys of a batch have their answer.
fn settled(marked: &bloomline::Result<()>, len: usize) -> usize {
    marked.as_ref().map_or_else(|error| error.key_index().unwrap_or(0), |()| len)
}
