use std::path::PathBuf;

use anyhow::{Result, ensure};
use bloomline::Layout;

use crate::backend::{Kind, Rebuilding};
use crate::input::Entries;
use crate::values;

/// Make a filter small and fast again, from the full list of its keys
///
/// The result has one layer of the right size. Removed keys stay removed, and the settings and the
/// allow-list are kept. Keys that are not in the lists are gone.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline rebuild spam.bloom addresses.txt.gz --if-needed")]
pub(crate) struct Rebuild {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Do nothing unless removals are above 10% of the keys, or there are four layers
    #[arg(long, conflicts_with = "layout")]
    if_needed: bool,

    /// With --redis, the distinct keys to expect from now on [default: as before]
    #[arg(short = 'n', long, value_parser = values::count, requires = "redis")]
    capacity: Option<u64>,

    /// Change to this layout
    #[arg(long, value_parser = values::one_of(Layout::ALL, Layout::name))]
    layout: Option<Layout>,

    /// Take a list with under half as many keys as the filter
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    kind: Kind,
}

impl Rebuild {
    pub(super) fn run(self) -> Result<()> {
        let Self { filter, entries, if_needed, capacity, layout, force, kind } = self;
        ensure!(
            !entries.lists.are_implicit(),
            "rebuild needs the full LIST of keys; - is standard input"
        );
        // A mistyped name in a cron job should show now, not on the day that a rebuild is due.
        entries.lists.volume()?;
        kind.backend(&filter)?.rebuild(entries, Rebuilding { if_needed, capacity, layout, force })
    }
}
