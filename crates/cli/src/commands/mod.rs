//! One file for each command, with its arguments.

mod add;
mod allow;
mod build;
mod check;
mod completions;
mod dedupe;
mod info;
mod man;
mod merge;
mod options;
mod plan;
mod rebuild;
mod remove;
mod spell;
mod verify;

use std::process::ExitCode;

use anyhow::Result;

/// Build, check and dedupe lists of up to billions of keys, in about ten bits each.
///
/// A filter answers "have I seen this key?" with no or maybe. An added key is always found, and the
/// share of strangers that pass stays under the rate, however many keys arrive.
///
/// A LIST has one key a line. Results go to standard output, and everything else to standard
/// error. A command exits 2 on an error; check and spell also use 1, and say how.
#[derive(clap::Parser)]
#[command(
    name = "bloomline",
    version,
    after_help = "\
Examples:
  bloomline build spam.bloom addresses.txt.gz
  bloomline check spam.bloom -k someone@example.org
  crawl | bloomline dedupe --state seen.bloom"
)]
pub(crate) enum Cli {
    Plan(plan::Plan),
    Build(build::Build),
    Add(add::Add),
    Check(check::Check),
    Dedupe(dedupe::Dedupe),
    Remove(remove::Remove),
    Allow(allow::Allow),
    Rebuild(rebuild::Rebuild),
    Merge(merge::Merge),
    Spell(spell::Spell),
    Info(info::Info),
    Verify(verify::Verify),
    Completions(completions::Completions),
    Man(man::ManPage),
}

impl Cli {
    pub(crate) fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(command) => return command.run(),
            Self::Spell(command) => return command.run(),
            Self::Plan(command) => command.run(),
            Self::Build(command) => command.run(),
            Self::Add(command) => command.run(),
            Self::Dedupe(command) => command.run(),
            Self::Remove(command) => command.run(),
            Self::Allow(command) => command.run(),
            Self::Rebuild(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
