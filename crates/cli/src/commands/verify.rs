use std::path::PathBuf;

use anyhow::Result;

use crate::filter_file::{named, view};
use crate::output;

/// Check every byte of a filter against its checksums
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bloomline verify download.bloom && mv download.bloom spam.bloom"
)]
pub(crate) struct Verify {
    /// The filter's file
    filter: PathBuf,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        named(&self.filter, view(&self.filter)?.whole())?;
        output::summarise(format_args!("{} is whole", self.filter.display()));
        Ok(())
    }
}
