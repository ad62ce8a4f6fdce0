//! The hashes of a list, kept until its length is known.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};

use crate::Result;

/// The bytes that stay in memory, and that are replayed at once.
const BUFFER_BYTES: usize = 32 << 20;
/// The distinct hashes that are counted exactly. Beyond it the error is about 0.3%.
const SAMPLE: usize = 1 << 17;

#[derive(Debug, Default)]
pub(super) struct Spool {
    buffer: Vec<u8>,
    file: Option<File>,
    /// The hashes that start with `zeros` zero bits.
    sample: HashSet<u64>,
    zeros: u32,
}

impl Spool {
    #[inline]
    pub(super) fn push(&mut self, hash: u64) {
        self.buffer.extend(hash.to_le_bytes());
        if hash.leading_zeros() >= self.zeros
            && self.sample.insert(hash)
            && self.sample.len() > SAMPLE
        {
            self.zeros += 1;
            self.sample.retain(|hash| hash.leading_zeros() >= self.zeros);
        }
    }

    /// Moves a full buffer to a temporary file.
    pub(super) fn spill(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            let file = self.file.take().map_or_else(tempfile::tempfile, Ok).map_err(failed)?;
            self.file.insert(file).write_all(&self.buffer).map_err(failed)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub(super) fn distinct(&self) -> u64 {
        (self.sample.len() as u64).checked_shl(self.zeros).unwrap_or(u64::MAX)
    }

    /// All the hashes, in pieces.
    pub(super) fn replay(&self) -> Result<impl Iterator<Item = Result<Vec<u64>>>> {
        let mut all: Box<dyn Read + Send> = match self.file.as_ref() {
            Some(mut file) => {
                file.rewind().map_err(failed)?;
                Box::new(file.chain(&self.buffer[..]))
            }
            None => Box::new(&self.buffer[..]),
        };
        let mut bytes = Vec::new();
        Ok(std::iter::from_fn(move || {
            bytes.clear();
            let read = all.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut bytes);
            let hashes = bytes.as_chunks().0.iter().map(|&hash| u64::from_le_bytes(hash));
            read.map(|len| (len > 0).then(|| hashes.collect())).map_err(failed).transpose()
        }))
    }
}

fn failed(error: io::Error) -> crate::Error {
    bloomline::Error::Spill(error).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_replayed_whole_and_counted_without_its_repeats() {
        let mut rng = fastrand::Rng::with_seed(1);
        let hashes: Vec<u64> = std::iter::repeat_with(|| rng.u64(..)).take(1_500_000).collect();
        let mut spool = Spool::default();
        for _ in 0..4 {
            hashes.iter().for_each(|&hash| spool.push(hash));
            spool.spill().unwrap();
        }
        assert!(spool.file.is_some() && !spool.buffer.is_empty());
        assert!(spool.distinct().abs_diff(1_500_000) < 20_000);
        assert!(spool.replay().unwrap().flat_map(Result::unwrap).eq(hashes.repeat(4)));
    }
}
