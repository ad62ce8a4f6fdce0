use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use bloomline::{Error, Layout};

use super::build::collect;
use crate::filter_file::Locked;
use crate::input::Entries;
use crate::{output, values};

/// Make a filter small and fast again, from the full list of its keys
///
/// The result has one layer of the right size. Removed keys stay removed, and the settings and the
/// allow-list are kept. Keys that are not in the lists are gone.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomline rebuild spam.bloom addresses.txt.gz --if-needed")]
pub(crate) struct Rebuild {
    /// The filter's file
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Do nothing unless removals are above 10% of the keys, or there are four layers
    #[arg(long)]
    if_needed: bool,

    /// Change to this layout
    #[arg(long, value_parser = values::one_of(Layout::ALL, Layout::name))]
    layout: Option<Layout>,

    /// Take a list with under half as many keys as the filter
    #[arg(long)]
    force: bool,
}

impl Rebuild {
    pub(super) fn run(self) -> Result<()> {
        ensure!(
            !self.entries.lists.are_implicit(),
            "rebuild needs the full LIST of keys; - is standard input"
        );
        let (file, name) = (Locked::new(&self.filter)?, self.filter.display());
        let old = file.open()?;
        if self.if_needed && !old.needs_rebuild() {
            output::summarise(format_args!("{name} needs no rebuild"));
            return Ok(());
        }
        let mut collector = old.rebuilder();
        drop(old);
        if let Some(layout) = self.layout {
            collector = collector.change_layout(layout)?;
        }
        if self.force {
            collector = collector.force();
        }
        match collect(collector, self.entries, &file)?.finish() {
            Err(short @ Error::ShortList { .. }) => {
                bail!("{name}: {short}; if it is the right list, use --force")
            }
            rebuilt => file.finish(&rebuilt?),
        }
    }
}
