use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::backend::{Kind, Lookup};
use crate::input::Lists;
use crate::output;

/// Print the lines that may be in a filter
///
/// It exits as grep does: 0 if it selected a line, 1 if none, and 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomline check spam.bloom senders.txt
  bloomline check -v seen.bloom urls.txt.zst > unseen.txt
  bloomline check -q spam.bloom -k \"$sender\" && echo rejected")]
pub(crate) struct Check {
    /// The filter's file, or with --redis its name
    filter: PathBuf,

    #[command(flatten)]
    lists: Lists,

    /// Select the lines that are certainly not in the filter
    #[arg(short = 'v', long)]
    invert: bool,

    /// Print only how many lines were selected
    #[arg(short, long)]
    count: bool,

    /// Print nothing, and stop at the first selected line
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    kind: Kind,
}

/// Ends a quiet check early.
#[derive(Debug, thiserror::Error)]
#[error("a line was selected")]
struct Selected;

impl Check {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Lookup { rule, contains_many } =
            self.kind.backend(&self.filter)?.lookup(self.lists.volume()?)?;
        let Self { invert, count, quiet, .. } = self;
        let job = self.lists.start(rule, 0, move |batch, turn| {
            let mut answers = vec![false; batch.keys.len()];
            contains_many(&batch.keys, &mut answers)?;
            let selected = answers.iter().filter(|&&answer| answer != invert).count();
            anyhow::ensure!(!quiet || selected == 0, Selected);
            let lines = if count { Vec::new() } else { batch.select(&answers, !invert) };
            *turn.take() += selected;
            output::write(&lines)
        })?;
        let selected = job.finish().or_else(|error| error.downcast().map(|Selected| 1))?;
        if count && !quiet {
            output::write(format!("{selected}\n").as_bytes())?;
        }
        Ok(ExitCode::from(u8::from(selected == 0)))
    }
}
