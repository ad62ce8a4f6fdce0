use std::path::PathBuf;

use anyhow::Result;

use crate::backend::{Kind, KnownRate};
use crate::input::Entries;

/// Add keys to a filter. If one is refused, a file stays as it was
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline add spam.bloom today.txt
  bloomline add spam.bloom -k someone@example.org")]
pub(crate) struct Add {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    #[command(flatten)]
    kind: Kind,

    #[command(flatten)]
    rate: KnownRate,
}

impl Add {
    pub(super) fn run(self) -> Result<()> {
        self.kind.with(self.rate).backend(&self.filter)?.add(self.entries)
    }
}
