//! Where bits live: zeroed, aligned to cache lines, and on huge pages when large.
#![allow(unsafe_code)]

mod block;

use std::fs::File;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, io, slice};

use memmap2::{Mmap, MmapMut};

pub(crate) use self::block::{BLOCK_BYTES, Block};
use crate::{Error, Result};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A zeroed array of whole cache lines, whose allocation fails with an error and not an abort.
pub struct Memory {
    /// Kept beside the owner so that a lookup does not branch on its kind.
    blocks: NonNull<[Block]>,
    owner: Owner,
}

enum Owner {
    Heap(#[expect(dead_code, reason = "held to be dropped")] Vec<Block>),
    Pages(#[expect(dead_code, reason = "held to be dropped")] MmapMut),
    File(Arc<Mmap>),
}

// SAFETY: `blocks` points into `owner`, which is Send, and is lent only through `self`.
unsafe impl Send for Memory {}
// SAFETY: as above; `&self` only reads.
unsafe impl Sync for Memory {}

impl Memory {
    /// Allocates `bytes`, rounded up to a multiple of 64.
    pub fn zeroed(bytes: u64) -> Result<Self> {
        let refused = || Error::OutOfMemory { bytes };
        let len = isize::try_from(bytes).map_err(|_| refused())?.cast_unsigned();
        let len = len.div_ceil(BLOCK_BYTES);
        if len < HUGE_PAGE_BYTES / BLOCK_BYTES {
            let mut heap = Vec::new();
            heap.try_reserve_exact(len).map_err(|_| refused())?;
            heap.resize(len, Block::default());
            return Ok(Self { blocks: NonNull::from(&mut heap[..]), owner: Owner::Heap(heap) });
        }
        // Linux aligns a mapping to a huge page if its length is a multiple of one.
        let padded = (len * BLOCK_BYTES).next_multiple_of(HUGE_PAGE_BYTES);
        let mut pages = MmapMut::map_anon(padded).map_err(|_| refused())?;
        // Only advice: where it is refused, lookups are slower and as right.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        let blocks = NonNull::from(&mut bytemuck::cast_slice_mut(&mut pages)[..len]);
        Ok(Self { blocks, owner: Owner::Pages(pages) })
    }

    /// A read-only part of a mapped file. Both ends of `bytes` must be multiples of 64.
    pub(crate) fn mapped(file: &Arc<Mmap>, bytes: Range<usize>) -> Self {
        let blocks = NonNull::from(bytemuck::cast_slice(&file[bytes]));
        Self { blocks, owner: Owner::File(Arc::clone(file)) }
    }

    #[inline]
    pub(crate) fn blocks(&self) -> &[Block] {
        // SAFETY: the owner keeps the blocks alive and in place.
        unsafe { self.blocks.as_ref() }
    }

    #[inline]
    pub(crate) fn blocks_mut(&mut self) -> &mut [Block] {
        if matches!(self.owner, Owner::File(_)) {
            *self = self.copy().unwrap_or_else(|error| panic!("{error}"));
        }
        // SAFETY: the owner is writable, and `&mut self` makes the loan exclusive.
        unsafe { slice::from_raw_parts_mut(self.blocks.as_ptr().cast(), self.blocks.len()) }
    }

    /// Clones share a mapped file until one of them writes.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        match &self.owner {
            Owner::File(file) => {
                Ok(Self { blocks: self.blocks, owner: Owner::File(Arc::clone(file)) })
            }
            _ => self.copy(),
        }
    }

    #[cold]
    fn copy(&self) -> Result<Self> {
        let mut copy = Self::zeroed(self.bytes().len() as u64)?;
        copy.blocks_mut().copy_from_slice(self.blocks());
        Ok(copy)
    }

    /// The whole array.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.blocks())
    }

    /// The whole array, to write.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self.blocks_mut())
    }
}

/// Panics if the memory cannot be had, as `Clone` has no other way to say so.
impl Clone for Memory {
    fn clone(&self) -> Self {
        self.try_clone().unwrap_or_else(|error| panic!("{error}"))
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Memory({} bytes)", self.bytes().len())
    }
}

/// Maps a whole file for reading.
pub(crate) fn map(file: &File) -> io::Result<Arc<Mmap>> {
    // SAFETY: bloomline replaces a file by renaming, so a mapped one never changes. `View`
    // tells users not to overwrite one in place.
    let map = unsafe { Mmap::map(file)? };
    // Without this a cold lookup reads megabytes around each block.
    #[cfg(unix)]
    let _ = map.advise(memmap2::Advice::Random);
    Ok(Arc::new(map))
}
