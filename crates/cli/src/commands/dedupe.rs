mod state;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use bloomline::Filter;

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
/// Without a state or -n. It takes 12 MB, and spares most inputs a lookup in each of many layers.
const STATELESS_CAPACITY: u64 = 2_000_000;

impl Dedupe {
    pub(super) fn run(self) -> Result<()> {
        self.kind.require_native("dedupe --state", "the state must be able to grow")?;
        let mut recipe = self.options.recipe(DEFAULT_RATE);
        let Some(path) = &self.state else {
            recipe.capacity.get_or_insert(STATELESS_CAPACITY);
            return print_new(self.lists, recipe.builder().build()?);
        };
        let file = Locked::new(path)?;
        let filter = if file.exists() {
            self.resumed(file.open()?, path)?
        } else {
            recipe.builder().build()?
        };
        state::print_new(self.lists, filter, file)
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
            if rate.is_none() && filter.rate() > DEFAULT_RATE {
                let (name, rate) = (path.display(), values::show_rate(filter.rate()));
                output::tell(format_args!(
                    "{name} has a rate of {rate}, so up to that share of new lines is dropped"
                ));
            }
            return Ok(filter);
        };
        bail!(
            "{} was made with {made_with}: leave the option out, or start a new state",
            path.display()
        )
    }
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
