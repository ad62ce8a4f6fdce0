use std::path::PathBuf;

use anyhow::Result;

use crate::backend::Kind;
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

    #[command(flatten)]
    kind: Kind,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        self.kind
            .require_native("verify", "it has no checksums; info checks its header and length")?;
        named(&self.filter, view(&self.filter)?.whole())?;
        output::summarise(format_args!("{} is whole", self.filter.display()));
        Ok(())
    }
}
