use std::path::PathBuf;

use anyhow::Result;

use crate::backend::Kind;
use crate::input::Entries;
use crate::output;

/// Make keys answer "no" even if they are added later. They are stored in clear
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline allow spam.bloom -k boss@example.org
  bloomline allow spam.bloom --list")]
pub(crate) struct Allow {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Take the keys off the allow-list
    #[arg(long)]
    undo: bool,

    /// Print the allow-list
    #[arg(long, conflicts_with_all = ["paths", "keys", "undo"])]
    list: bool,

    #[command(flatten)]
    kind: Kind,
}

impl Allow {
    pub(super) fn run(self) -> Result<()> {
        let backend = self.kind.backend(&self.filter)?;
        if self.list {
            output::write(&backend.allowed()?)
        } else {
            backend.allow(self.entries, self.undo)
        }
    }
}
