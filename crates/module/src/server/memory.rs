//! Memory from the server's allocator, so that `used_memory` and `maxmemory` count it.

use std::ptr::NonNull;
use std::slice;

use bloomline::{Error, Result};
use bloomline_compat::redisbloom::Storage;

use super::api::api;
use super::budget;

/// The bits of one layer: `len` bytes at the start of a block.
pub(super) struct Bits {
    start: NonNull<u8>,
    len: usize,
}

impl Bits {
    /// # Safety
    /// `start` is a block of at least `len` bytes from the server's allocator, which nothing else
    /// will use or free. They must be written before they are read.
    pub(super) unsafe fn adopt(start: NonNull<u8>, len: usize) -> Self {
        let bits = Self { start, len };
        bits.want_huge_pages(true);
        bits
    }

    /// Random probes of a large layer miss the TLB on small pages. Only the huge pages that lie
    /// wholly inside the layer are asked for, and the advice is withdrawn before the block is freed:
    /// the server's other data must stay on small pages, which are cheap to copy after a fork.
    #[cfg(target_os = "linux")]
    fn want_huge_pages(&self, wanted: bool) {
        const PAGE_BYTES: usize = 2 << 20;
        // Each advised range is a mapping of its own, and a process may have only 65,530.
        const LEAST_BYTES: usize = 16 << 20;
        if self.len >= LEAST_BYTES {
            let skipped = self.start.align_offset(PAGE_BYTES);
            let len = (self.len - skipped) / PAGE_BYTES * PAGE_BYTES;
            let advice = if wanted { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
            // SAFETY: the range is inside the block, and this advice changes no byte. Where it
            // is refused, lookups are slower and as right.
            unsafe { libc::madvise(self.start.add(skipped).as_ptr().cast(), len, advice) };
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn want_huge_pages(&self, _: bool) {}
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
            let bits = Self::adopt(NonNull::new(start).ok_or_else(refused)?, len);
            if api.TryCalloc.is_none() {
                bits.start.write_bytes(0, len);
            }
            Ok(bits)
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
        self.want_huge_pages(false);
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
