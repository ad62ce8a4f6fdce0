//! Other systems' files: their names, their gzip wrapping, and telling them apart.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bloomline_compat::Extent;
use bloomline_compat::dcso::Dcso;
use bloomline_compat::file::Format as _;
use bloomline_compat::guava::Guava;
use flate2::bufread::MultiGzDecoder;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// What Guava's BloomFilter.writeTo writes
    Guava,
    /// The files of DCSO's bloom, gzipped or not
    Dcso,
    /// Redisson's RBloomFilter, with --redis
    Redisson,
}

impl Format {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Guava => "guava",
            Self::Dcso => "dcso",
            Self::Redisson => "redisson",
        }
    }

    /// How to open a file that was refused as `tried`, if it looks like another kind.
    pub(crate) fn advice(path: &Path, tried: Option<Self>) -> Option<&'static str> {
        // Reading a pipe a second time may block.
        let len = path.metadata().ok().filter(|found| found.is_file())?.len();
        let ((reader, is_gzip), mut start) = (unwrap(path).ok()?, Vec::new());
        reader.take(Dcso::HEADER_BYTES as u64).read_to_end(&mut start).ok()?;
        let is_whole =
            |guava: Guava| is_gzip || guava.len_bytes() + Guava::HEADER_BYTES as u64 == len;
        let (found, advice) = if !is_gzip && start.starts_with(&bloomline::MAGIC) {
            (None, "it is one of bloomline's own filters: leave out --format")
        } else if Dcso::decode(&start).is_ok() {
            (Some(Self::Dcso), "it looks like a DCSO filter: try --format dcso")
        } else if Guava::decode(&start).is_ok_and(|(guava, _)| is_whole(guava)) {
            (
                Some(Self::Guava),
                "it looks like a Guava filter: try --format guava, with its --codec",
            )
        } else {
            return None;
        };
        (found != tried).then_some(advice)
    }
}

/// As on the command line.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--format {}", self.name())
    }
}

/// A file's contents, and whether they were gzipped. No format starts as gzip does.
pub(super) fn unwrap(path: &Path) -> io::Result<(Box<dyn Read>, bool)> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(match file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => (Box::new(MultiGzDecoder::new(file)), true),
        false => (Box::new(file), false),
    })
}
