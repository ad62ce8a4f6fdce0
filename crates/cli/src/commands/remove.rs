use std::path::PathBuf;

use anyhow::{Result, ensure};
use bloomline::{Filter, Layout};

use crate::filter_file::Locked;
use crate::input::{Entries, Refused};

/// Make keys answer "no" until they are added again. No other key is harmed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline remove spam.bloom -k reformed@example.org
  bloomline remove sessions.bloom ended.txt --decrement")]
pub(crate) struct Remove {
    /// The filter's file
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Take back one add from a counting filter, and free its room. Only for keys that you know
    /// were added: decrementing a false positive loses other keys
    #[arg(long)]
    decrement: bool,
}

impl Remove {
    pub(super) fn run(self) -> Result<()> {
        let file = Locked::new(&self.filter)?;
        let filter = file.open()?;
        let (name, layout, decrement) = (self.filter.display(), filter.layout(), self.decrement);
        ensure!(
            !decrement || layout == Layout::Counting,
            "--decrement needs --layout counting, and {name} is {layout}"
        );
        let filter = for_each_key(self.entries, filter, move |filter, key, index| {
            if decrement {
                let reason =
                    "it is not in the filter, so it cannot be decremented; nothing was changed";
                ensure!(filter.decrement(key)?, Refused { index, reason });
            } else {
                filter.remove(key);
            }
            Ok(())
        })?;
        file.finish(&filter)
    }
}

/// Calls `change` with each key and its place in its batch, having checked that it fits the rule.
pub(super) fn for_each_key(
    entries: Entries,
    filter: Filter,
    change: impl Fn(&mut Filter, &[u8], usize) -> Result<()> + Send + Sync + 'static,
) -> Result<Filter> {
    let hasher = filter.hasher();
    entries.read(hasher.rule(), filter, move |batch, turn| {
        hasher.hash(&batch.keys)?;
        let filter = turn.take();
        batch.keys.iter().enumerate().try_for_each(|(index, key)| change(filter, key, index))
    })
}
