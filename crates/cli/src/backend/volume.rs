//! How many keys a command has before it, so that a backend can choose how to take them.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Command, FromArgMatches};

/// Worked out from the arguments of `Lists`, so it must be declared before them.
#[derive(Clone, Copy)]
pub(crate) enum Volume {
    /// The few on the command line.
    Arguments,
    /// Regular files, of so many bytes.
    Files(u64),
    /// A pipe, whose lines may be yet to be written.
    Stream,
}

impl Volume {
    /// A guess at the keys that exist already, if no others are to come.
    pub(super) fn keys_at_rest(self) -> u64 {
        const BYTES_PER_LINE: u64 = 32;
        if let Self::Files(bytes) = self { bytes / BYTES_PER_LINE } else { 0 }
    }
}

fn file_len(path: &Path) -> Option<u64> {
    let found = match path.as_os_str() == "-" {
        true => same_file::Handle::stdin().and_then(|stdin| stdin.as_file().metadata()),
        false => path.metadata(),
    };
    found.ok().filter(|found| found.is_file()).map(|found| found.len())
}

impl FromArgMatches for Volume {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let bytes = match matches.get_many::<PathBuf>("paths") {
            _ if matches.contains_id("keys") => return Ok(Self::Arguments),
            Some(paths) => paths.map(|path| file_len(path)).sum(),
            None => file_len(Path::new("-")),
        };
        Ok(bytes.map_or(Self::Stream, Self::Files))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|volume| *self = volume)
    }
}

impl Args for Volume {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
