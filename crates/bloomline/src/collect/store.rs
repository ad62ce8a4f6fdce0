//! Runs of bytes that are written once and read later: the first in memory, the rest on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::memory::Memory;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Store {
    /// Untouched pages cost nothing.
    memory: Memory,
    /// Holds what follows `memory`. It has no name, so the system deletes it however the process
    /// ends.
    file: Option<Mutex<File>>,
    len: u64,
}

impl Store {
    /// If that much memory is refused, everything goes to disk.
    pub(super) fn new(memory_bytes: u64) -> Result<Self> {
        let memory = Memory::zeroed(memory_bytes).or_else(|_| Memory::zeroed(0))?;
        Ok(Self { memory, file: None, len: 0 })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// Returns where the run starts. `directory` is where to spill, if it comes to that.
    pub(super) fn append(&mut self, run: &[u8], directory: &Path) -> Result<u64> {
        let (start, limit) = (self.len, self.memory.bytes().len() as u64);
        let free = &mut self.memory.bytes_mut()[start.min(limit) as usize..];
        let (held, spilled) = run.split_at(run.len().min(free.len()));
        free[..held.len()].copy_from_slice(held);
        if !spilled.is_empty() {
            if self.file.is_none() {
                self.file = Some(tempfile::tempfile_in(directory).map_err(Error::Spill)?.into());
            }
            self.in_file(start, |file| file.write_all(spilled))?;
        }
        self.len += run.len() as u64;
        Ok(start)
    }

    /// Fills `run` with the bytes from `start` on.
    pub(super) fn read(&self, start: u64, run: &mut [u8]) -> Result<()> {
        let memory = self.memory.bytes();
        let rest = &memory[start.min(memory.len() as u64) as usize..];
        let (held, spilled) = run.split_at_mut(run.len().min(rest.len()));
        held.copy_from_slice(&rest[..held.len()]);
        if spilled.is_empty() {
            Ok(())
        } else {
            self.in_file(start, |file| file.read_exact(spilled))
        }
    }

    /// Acts on the file at the first spilled byte from `start` on.
    fn in_file(&self, start: u64, act: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let file = self.file.as_ref().expect("bytes past the memory have a file");
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = start.saturating_sub(self.memory.bytes().len() as u64);
        file.seek(SeekFrom::Start(offset)).and_then(|_| act(&mut file)).map_err(Error::Spill)
    }
}
