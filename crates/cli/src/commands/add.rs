use std::path::PathBuf;

use anyhow::Result;

use crate::filter_file::Locked;
use crate::input::Entries;

/// Add keys to a filter. If one is refused, the file stays as it was
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline add spam.bloom today.txt
  bloomline add spam.bloom -k someone@example.org")]
pub(crate) struct Add {
    /// The filter's file
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,
}

impl Add {
    pub(super) fn run(self) -> Result<()> {
        let file = Locked::new(&self.filter)?;
        let filter = file.open()?;
        let hasher = filter.hasher();
        let filter = self.entries.read(hasher.rule(), filter, move |batch, turn| {
            let (hashed, mut new) = (hasher.hash(&batch.keys)?, vec![false; batch.keys.len()]);
            Ok(turn.take().insert_hashed(&hashed, &mut new)?)
        })?;
        file.finish(&filter)
    }
}
