use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use bloomline::KeyRef;

use super::remove::for_each_key;
use crate::filter_file::{self, Locked};
use crate::input::Entries;
use crate::output;

/// Make keys answer "no" even if they are added later. They are stored in clear
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline allow spam.bloom -k boss@example.org
  bloomline allow spam.bloom --list")]
pub(crate) struct Allow {
    /// The filter's file
    filter: PathBuf,

    #[command(flatten)]
    entries: Entries,

    /// Take the keys off the allow-list
    #[arg(long)]
    undo: bool,

    /// Print the allow-list
    #[arg(long, conflicts_with_all = ["paths", "keys", "undo"])]
    list: bool,
}

impl Allow {
    pub(super) fn run(self) -> Result<()> {
        if self.list {
            let mut lines = Vec::new();
            for key in filter_file::open(&self.filter)?.allowed() {
                match key {
                    KeyRef::Bytes(bytes) => lines.extend(bytes.iter().chain(b"\n")),
                    KeyRef::Int(int) => writeln!(lines, "{}", int.cast_signed())?,
                }
            }
            return output::write(&lines);
        }
        let (file, undo) = (Locked::new(&self.filter)?, self.undo);
        let filter = for_each_key(self.entries, file.open()?, move |filter, key, _| {
            if undo {
                filter.disallow(key)
            } else {
                filter.allow(key)
            };
            Ok(())
        })?;
        file.finish(&filter)
    }
}
