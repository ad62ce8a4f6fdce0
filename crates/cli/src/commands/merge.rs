use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::filter_file::{Locked, named, open};

/// Join filters that were built apart
///
/// They must have one layer, no window, and the same settings and allow-list. Build each with the
/// -n of the whole union.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  bloomline build a.bloom a.txt -n 20M
  bloomline build b.bloom b.txt -n 20M
  bloomline merge all.bloom a.bloom b.bloom")]
pub(crate) struct Merge {
    /// The file to make
    out: PathBuf,

    /// The filters to join
    #[arg(value_name = "FILTER", required = true)]
    filters: Vec<PathBuf>,

    /// Keep only the keys that are in all of them
    #[arg(long)]
    intersect: bool,

    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
}

impl Merge {
    pub(super) fn run(self) -> Result<()> {
        // A union into one of its own inputs loses nothing.
        let is_input = self.out.is_file()
            && self
                .filters
                .iter()
                .any(|path| same_file::is_same_file(path, &self.out).unwrap_or(false));
        let file = Locked::new_file(&self.out, self.force || (is_input && !self.intersect))?;
        let (first, others) = self.filters.split_first().context("there is nothing to merge")?;
        let start =
            if self.intersect { bloomline::Merge::intersection } else { bloomline::Merge::union };
        let mut merge = named(first, start(open(first)?))?;
        for path in others {
            merge = merge
                .with(&open(path)?)
                .with_context(|| format!("{} and {}", first.display(), path.display()))?;
        }
        file.finish(&merge.finish()?)
    }
}
