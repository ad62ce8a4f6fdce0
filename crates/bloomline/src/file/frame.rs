//! The outside of a file: a head and sections, with checksums over every byte.
//!
//! ```text
//! prefix | head | sections ... | a checksum for each segment | seal
//! ```
//!
//! The seal covers everything but the sections, so it also identifies the file's contents.

use std::io::{self, Read, Seek, SeekFrom, Write};

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::memory::BLOCK_BYTES;
use crate::{Error, Result};

/// How every bloomline file starts. The first byte is not ASCII and the last is a line end, so a
/// transfer in text mode shows.
pub const MAGIC: [u8; 8] = *b"\x89BLOOML\n";
const VERSION: u64 = 1;
const PREFIX_BYTES: usize = 40;
/// A fuzzer cannot forge checksums, and so would never reach the parser.
const IS_CHECKED: bool = !cfg!(fuzzing);

/// A lookup in a view reads this much to trust one block.
pub(super) const SEGMENT_BYTES: usize = 64 << 10;
/// Bytes hashed and then written, or read and then hashed, while they are in cache.
const RUN_BYTES: usize = 8 * SEGMENT_BYTES;

pub(super) fn damaged(what: impl Into<String>) -> Error {
    Error::Damaged(what.into())
}

/// Seeded with the segment's number, so that segments cannot change places.
fn checksum(segment: &[u8], number: usize) -> u64 {
    xxh3_64_with_seed(segment, number as u64)
}

fn seal(parts: [&[u8]; 3]) -> u64 {
    let mut hasher = Xxh3::new();
    parts.into_iter().for_each(|part| hasher.update(part));
    hasher.digest()
}

/// A head of such a length that the sections start on a cache line.
pub(super) fn padded(mut head: Vec<u8>) -> Vec<u8> {
    head.resize((PREFIX_BYTES + head.len()).next_multiple_of(BLOCK_BYTES) - PREFIX_BYTES, 0);
    head
}

/// The sections' bytes and segments.
fn measure(sections: &[&[u8]]) -> (usize, usize) {
    let lens = sections.iter().map(|section| section.len());
    (lens.clone().sum(), lens.map(|len| len.div_ceil(SEGMENT_BYTES)).sum())
}

pub(super) fn len_bytes(head: &[u8], sections: &[&[u8]]) -> usize {
    let (body_bytes, segments) = measure(sections);
    PREFIX_BYTES + head.len() + body_bytes + 8 * (segments + 1)
}

/// Writes a file, and returns its seal. The head is [`padded`], and each section's length is a
/// multiple of 64.
pub(super) fn write(out: &mut dyn Write, head: &[u8], sections: &[&[u8]]) -> io::Result<u64> {
    let (body_bytes, segments) = measure(sections);
    let fields = [VERSION, head.len() as u64, body_bytes as u64, segments as u64];
    let prefix = [&MAGIC, bytemuck::cast_slice(&fields)].concat();
    out.write_all(&prefix)?;
    out.write_all(head)?;

    let mut checksums = Vec::with_capacity(segments + 1);
    for run in sections.iter().flat_map(|section| section.chunks(RUN_BYTES)) {
        for segment in run.chunks(SEGMENT_BYTES) {
            checksums.push(checksum(segment, checksums.len()));
        }
        out.write_all(run)?;
    }
    let seal = seal([&prefix, head, bytemuck::cast_slice(&checksums)]);
    checksums.push(seal);
    out.write_all(bytemuck::cast_slice(&checksums))?;
    Ok(seal)
}

/// The last eight bytes of a file, which in a whole one are its seal.
pub(super) fn stored_seal(file: &mut (impl Read + Seek)) -> io::Result<u64> {
    let mut seal = [0; 8];
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut seal)?;
    Ok(u64::from_le_bytes(seal))
}

/// Where a section lies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Section {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) first_segment: usize,
}

/// A file whose length and seal have been checked. Its sections have not.
#[derive(Debug)]
pub(super) struct Frame {
    pub(super) seal: u64,
    checksums: Vec<u64>,
    /// What is left of the body for [`next_section`](Self::next_section).
    rest: Section,
}

impl Frame {
    /// Also returns the head. Nothing is allocated beyond the file's own length.
    pub(super) fn read(file: &mut (impl Read + Seek)) -> Result<(Self, Vec<u8>)> {
        let len = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        let mut prefix = Vec::new();
        file.take(PREFIX_BYTES as u64).read_to_end(&mut prefix)?;
        if !prefix.starts_with(&MAGIC) {
            return Err(Error::NotAFilter);
        }
        let ([_, version, head_bytes, body_bytes, segments], []) = prefix.as_chunks::<8>() else {
            return Err(damaged(format!("it is cut short at {len} bytes")));
        };
        let [version, head_bytes, body_bytes, segments] =
            [version, head_bytes, body_bytes, segments]
                .map(|field| u128::from(u64::from_le_bytes(*field)));
        if !(1..256).contains(&version) {
            return Err(damaged("its header has an impossible version"));
        }
        if version != VERSION.into() {
            return Err(Error::Version { found: version as u64, known: VERSION });
        }
        let start = PREFIX_BYTES as u128 + head_bytes;
        let expected = start + body_bytes + 8 * (segments + 1);
        if expected != len.into() || !start.is_multiple_of(BLOCK_BYTES as u128) {
            return Err(damaged(format!("it has {len} bytes where its header says {expected}")));
        }
        usize::try_from(len).map_err(|_| Error::OutOfMemory { bytes: len })?;

        let mut head = vec![0; head_bytes as usize];
        file.read_exact(&mut head)?;
        let mut checksums = vec![0u64; segments as usize + 1];
        file.seek(SeekFrom::Start((start + body_bytes) as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut checksums))?;
        let stored = checksums.pop();
        let seal = seal([&prefix, &head, bytemuck::cast_slice(&checksums)]);
        if stored != Some(seal) && IS_CHECKED {
            return Err(damaged("its header does not match its checksum"));
        }
        let rest = Section { start: start as usize, len: body_bytes as usize, first_segment: 0 };
        Ok((Self { seal, checksums, rest }, head))
    }

    pub(super) fn segments(&self) -> usize {
        self.checksums.len()
    }

    /// Claims the next `len_bytes` of the body.
    pub(super) fn next_section(&mut self, len_bytes: u64) -> Result<Section> {
        let segments = len_bytes.div_ceil(SEGMENT_BYTES as u64);
        if len_bytes > self.rest.len as u64
            || segments > (self.segments() - self.rest.first_segment) as u64
        {
            return Err(damaged("its header lists more than it holds"));
        }
        let section = Section { len: len_bytes as usize, ..self.rest };
        self.rest.start += section.len;
        self.rest.len -= section.len;
        self.rest.first_segment += segments as usize;
        Ok(section)
    }

    pub(super) fn check_all_claimed(&self) -> Result<()> {
        match self.rest.len == 0 && self.rest.first_segment == self.segments() {
            true => Ok(()),
            false => Err(damaged("it holds more than its header lists")),
        }
    }

    /// Checks `bytes`, which are whole segments of `section` from `offset` on.
    pub(super) fn verify(&self, section: Section, offset: usize, bytes: &[u8]) -> Result<()> {
        for (segment, offset) in bytes.chunks(SEGMENT_BYTES).zip((offset..).step_by(SEGMENT_BYTES))
        {
            let number = section.first_segment + offset / SEGMENT_BYTES;
            if checksum(segment, number) != self.checksums[number] && IS_CHECKED {
                let start = section.start + offset;
                return Err(damaged(format!(
                    "bytes {start} to {} do not match their checksum",
                    start + segment.len()
                )));
            }
        }
        Ok(())
    }

    /// Reads a section straight into its place, and checks it.
    pub(super) fn load(
        &self,
        file: &mut (impl Read + Seek),
        section: Section,
        into: &mut [u8],
    ) -> Result<()> {
        file.seek(SeekFrom::Start(section.start as u64))?;
        for (run, offset) in into.chunks_mut(RUN_BYTES).zip((0..).step_by(RUN_BYTES)) {
            file.read_exact(run)?;
            self.verify(section, offset, run)?;
        }
        Ok(())
    }
}
