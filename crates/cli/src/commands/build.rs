use std::path::PathBuf;

use anyhow::Result;
use bloomline::{KeyRule, Layout};

use super::options::Options;
use crate::backend::{Kind, Recipe};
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
  export-ids | bloomline build ids.bloom -n 2B -p 0.1% --keys int
  bloomline build users.bin names.txt -n 1M --format guava --codec utf8
  bloomline build spam addresses.txt -n 1B --redis redis://cache:6379")]
pub(crate) struct Build {
    /// The file to make, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    #[command(flatten)]
    options: Options,

    /// How the bits are arranged [default: blocked]
    ///
    /// blocked is the fastest. classic is the smallest that takes adds. compact is the smallest, for
    /// a list that is known up front. counting can decrement, in five times the memory.
    #[arg(long, value_parser = values::one_of(Layout::ALL, Layout::name))]
    layout: Option<Layout>,

    /// Refuse new keys when full, where by default the filter grows
    #[arg(long)]
    fixed: bool,

    /// Another seed makes other strangers the false positives [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// With --redis, the number of shards [default: the fewest of at most 16 MiB]
    #[arg(long, value_name = "N", requires = "redis")]
    shards: Option<u32>,

    /// Replace FILTER if it exists
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    kind: Kind,
}

impl Build {
    pub(super) fn run(self) -> Result<()> {
        let Self { filter, entries, options, layout, fixed, seed, shards, force, kind } = self;
        let default_rate = if options.rule == Some(KeyRule::Word) { 1e-6 } else { 0.01 };
        let recipe = Recipe { layout, fixed, seed, shards, ..options.recipe(default_rate) };
        // On a server, a forced build takes the name at once. A mistyped list must fail first.
        entries.lists.volume()?;
        kind.backend(&filter)?.build(recipe, entries, force)
    }
}
