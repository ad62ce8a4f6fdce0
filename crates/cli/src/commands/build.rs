use std::path::PathBuf;

use anyhow::Result;
use bloomline::{Collector, KeyRule, Layout};

use super::options::Options;
use crate::filter_file::Locked;
use crate::input::Entries;
use crate::values;

/// Make a filter from lists of keys
///
/// Without -n it is sized for the distinct keys, in at most 512 MB beyond the filter itself. The
/// default rate is 1%, or 1e-6 with --keys word, where a false positive hides a typo.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline build spam.bloom addresses.txt.gz --keys mail
  export-ids | bloomline build ids.bloom -n 2B -p 0.1% --keys int")]
pub(crate) struct Build {
    /// The file to make
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    #[command(flatten)]
    options: Options,

    /// How the bits are arranged
    #[arg(long, default_value_t, value_parser = values::one_of(Layout::ALL, Layout::name))]
    layout: Layout,

    /// Refuse new keys when full, where by default the filter grows
    #[arg(long)]
    fixed: bool,

    /// Another seed makes other strangers the false positives
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Replace FILTER if it exists
    #[arg(long)]
    force: bool,
}

impl Build {
    pub(super) fn run(self) -> Result<()> {
        let default_rate = if self.options.rule == Some(KeyRule::Word) { 1e-6 } else { 0.01 };
        let builder = self
            .options
            .builder(default_rate)
            .layout(self.layout)
            .fixed(self.fixed)
            .seed(self.seed);
        let file = Locked::new_file(&self.filter, self.force)?;
        self.entries.lists.protect_from(&self.filter)?;
        let filter = collect(builder.collector()?, self.entries, &file)?.finish()?;
        file.finish(&filter)
    }
}

/// Gives a collector all the keys.
pub(super) fn collect(collector: Collector, entries: Entries, file: &Locked) -> Result<Collector> {
    let hasher = collector.hasher();
    entries.read(hasher.rule(), collector.spill_to(file.directory()), move |batch, turn| {
        let hashed = hasher.hash(&batch.keys)?;
        Ok(turn.take().insert_hashed(&hashed)?)
    })
}
