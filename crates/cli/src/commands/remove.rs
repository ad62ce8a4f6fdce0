use std::path::PathBuf;

use anyhow::Result;

use crate::backend::Kind;
use crate::input::Entries;

/// Make keys answer "no" until they are added again. No other key is harmed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline remove spam.bloom -k reformed@example.org
  bloomline remove sessions.bloom ended.txt --decrement")]
pub(crate) struct Remove {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Take back one add from a counting filter, and free its room. Only for keys that you know
    /// were added: decrementing a false positive loses other keys
    #[arg(long)]
    decrement: bool,

    #[command(flatten)]
    kind: Kind,
}

impl Remove {
    pub(super) fn run(self) -> Result<()> {
        self.kind.backend(&self.filter)?.remove(self.entries, self.decrement)
    }
}
