//! Hashes kept in order until their number is known, in memory and then on disk.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use super::distinct::Sketch;
use crate::batch::CHUNK;
use crate::memory::Memory;
use crate::{Error, Result};

/// The most memory that a spool takes. Untouched pages cost nothing.
const MEMORY_BYTES: usize = if cfg!(test) { 1 << 20 } else { 192 << 20 };
/// A spool starts in this much, and up to here its distinct hashes are counted by sorting.
const SMALL_BYTES: usize = 512 << 10;

#[derive(Debug, Default)]
pub(crate) struct Spool {
    small: Vec<u64>,
    large: Option<Large>,
}

#[derive(Debug)]
struct Large {
    /// Holds the hashes after those in `file`.
    memory: Memory,
    in_memory: usize,
    /// Has no name, so the system deletes it however the process ends.
    file: Option<File>,
    in_file: u64,
    sketch: Sketch,
}

impl Spool {
    /// `directory` is where to spill, if it comes to that.
    pub(crate) fn push(&mut self, hashes: &[u64], directory: &Path) -> Result<()> {
        if let Some(large) = &mut self.large {
            return large.push(hashes, directory);
        }
        self.small.extend_from_slice(hashes);
        if size_of_val(&self.small[..]) > SMALL_BYTES {
            let memory = Memory::zeroed(MEMORY_BYTES as u64)?;
            let large =
                Large { memory, in_memory: 0, file: None, in_file: 0, sketch: Sketch::new() };
            self.large.insert(large).push(&std::mem::take(&mut self.small), directory)?;
        }
        Ok(())
    }

    /// The number of distinct hashes: exact for a small spool or one without repeats, and
    /// otherwise 0.3% high, which about one time in a thousand is still too low.
    pub(crate) fn distinct(&self) -> u64 {
        let Some(large) = &self.large else {
            let mut sorted = self.small.clone();
            sorted.sort_unstable();
            sorted.dedup();
            return sorted.len() as u64;
        };
        let (estimate, len) = (large.sketch.estimate(), large.in_file + large.in_memory as u64);
        if len <= estimate + estimate / 200 { len } else { estimate + estimate / 333 }
    }

    /// Passes every hash to `visit`, in order and in chunks.
    pub(crate) fn replay(&mut self, mut visit: impl FnMut(&[u64]) -> Result<()>) -> Result<()> {
        let Some(large) = &mut self.large else {
            return self.small.chunks(CHUNK).try_for_each(visit);
        };
        if let Some(file) = &mut large.file {
            file.rewind()?;
            let mut buffer = vec![0u64; 16 * CHUNK];
            for _ in 0..large.in_file / buffer.len() as u64 {
                file.read_exact(bytemuck::cast_slice_mut(&mut buffer))?;
                buffer.chunks(CHUNK).try_for_each(&mut visit)?;
            }
        }
        bytemuck::cast_slice(large.memory.bytes())[..large.in_memory]
            .chunks(CHUNK)
            .try_for_each(visit)
    }
}

impl Large {
    fn push(&mut self, mut hashes: &[u64], directory: &Path) -> Result<()> {
        self.sketch.add(hashes);
        while !hashes.is_empty() {
            if self.in_memory == MEMORY_BYTES / 8 {
                self.spill(directory).map_err(Error::Spill)?;
            }
            let free = &mut bytemuck::cast_slice_mut(self.memory.bytes_mut())[self.in_memory..];
            let (now, later) = hashes.split_at(hashes.len().min(free.len()));
            free[..now.len()].copy_from_slice(now);
            self.in_memory += now.len();
            hashes = later;
        }
        Ok(())
    }

    fn spill(&mut self, directory: &Path) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(directory)?),
        };
        // From the end of the last whole spill, in case one has failed part of the way.
        file.seek(std::io::SeekFrom::Start(self.in_file * 8))?;
        file.write_all(self.memory.bytes())?;
        self.in_file += std::mem::take(&mut self.in_memory) as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_replays_what_it_spilled_in_order_and_more_than_once() {
        let hashes: Vec<u64> = (0..MEMORY_BYTES as u64 / 3).map(crate::hash::mix).collect();
        let mut spool = Spool::default();
        for run in hashes.chunks(10_007) {
            spool.push(run, &std::env::temp_dir()).unwrap();
        }
        assert!(spool.large.as_ref().unwrap().in_file > 0);
        assert_eq!(spool.distinct(), hashes.len() as u64);
        for _ in 0..2 {
            let mut replayed = Vec::new();
            spool
                .replay(|run| {
                    replayed.extend_from_slice(run);
                    Ok(())
                })
                .unwrap();
            assert!(replayed == hashes);
        }
    }
}
