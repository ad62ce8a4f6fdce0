//! How many keys a command has before it, so that a backend can choose how to take them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use same_file::Handle;

use super::{Lists, is_stdin};
use crate::filter_file::named;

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
    pub(crate) fn keys_at_rest(self) -> u64 {
        const BYTES_PER_LINE: u64 = 32;
        if let Self::Files(bytes) = self { bytes / BYTES_PER_LINE } else { 0 }
    }
}

impl Lists {
    /// Fails at once, not an hour in, if a list is missing or cannot be read.
    pub(crate) fn volume(&self) -> Result<Volume> {
        if !self.keys.is_empty() {
            return Ok(Volume::Arguments);
        }
        let lens: Vec<_> = self.paths().iter().map(|path| file_len(path)).collect::<Result<_>>()?;
        Ok(lens.into_iter().sum::<Option<u64>>().map_or(Volume::Stream, Volume::Files))
    }
}

/// `None` if the list is not a regular file.
fn file_len(path: &Path) -> Result<Option<u64>> {
    let found = match is_stdin(path) {
        true => Handle::stdin()?.as_file().metadata()?,
        false => named(path, path.metadata())?,
    };
    if !is_stdin(path) && (found.is_file() || found.is_dir()) {
        named(path, File::open(path).and_then(|mut file| file.read(&mut [0])))?;
    }
    Ok(found.is_file().then_some(found.len()))
}
