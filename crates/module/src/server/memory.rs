//! Memory from the server's allocator, so that `used_memory` and `maxmemory` count it.

use std::ptr::NonNull;
use std::slice;

use bloomline::{Error, Result};
use bloomline_compat::redisbloom::Storage;

use super::api::api;
use super::{budget, pages};

/// The bits of one layer: `len` bytes at the start of a block.
pub(super) struct Bits {
    start: NonNull<u8>,
    len: usize,
}

impl Bits {
    /// Takes over bits that the server has read.
    ///
    /// # Safety
    /// `start` is a block of `len` written bytes from the server's allocator, which nothing else
    /// will use or free.
    pub(super) unsafe fn adopt(start: NonNull<u8>, len: usize) -> Self {
        pages::want_huge(start, len);
        pages::make_huge(start, len);
        Self { start, len }
    }
}

impl Storage for Bits {
    fn zeroed(bytes: u64) -> Result<Self> {
        let refused = || Error::OutOfMemory { bytes };
        let len = usize::try_from(bytes).map_err(|_| refused())?;
        if !budget::has_room(bytes) {
            return Err(refused());
        }
        let api = api();
        // SAFETY: both calls return null or a new block of `len` bytes, which is zeroed here if
        // the server has not done so.
        unsafe {
            let start = api.TryCalloc.map_or_else(|| (api.TryAlloc)(len), |calloc| calloc(1, len));
            let start = NonNull::new(start).ok_or_else(refused)?;
            pages::want_huge(start, len);
            if api.TryCalloc.is_none() {
                start.write_bytes(0, len);
            }
            Ok(Self { start, len })
        }
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the block is ours and holds `len` written bytes.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and `&mut self` makes the loan exclusive.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Bits {
    fn drop(&mut self) {
        pages::want_small(self.start, self.len);
        // SAFETY: the block is ours, and is freed once.
        unsafe { (api().Free)(self.start.as_ptr()) }
    }
}

/// Everything but the bits. Unit tests have no server, and keep the system's allocator.
#[cfg(not(test))]
mod heap {
    use std::alloc::{GlobalAlloc, Layout, System};

    use super::api;

    /// All that the server promises, whichever allocator it was built with.
    const ALIGN: usize = align_of::<usize>();

    #[global_allocator]
    static HEAP: Heap = Heap;

    struct Heap;

    // SAFETY: a block goes back to the allocator that it came from, as its alignment tells. The
    // server's is safe on any thread, and is found before anything is allocated.
    unsafe impl GlobalAlloc for Heap {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the caller's layout is not empty.
            unsafe {
                match layout.align() {
                    ..=ALIGN => (api().TryAlloc)(layout.size()),
                    _ => System.alloc(layout),
                }
            }
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: the caller's block came from `alloc` with this layout.
            unsafe {
                match layout.align() {
                    ..=ALIGN => (api().Free)(block),
                    _ => System.dealloc(block, layout),
                }
            }
        }
    }
}
