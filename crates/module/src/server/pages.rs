//! Huge pages under large layers: on small ones, each random probe also misses the TLB.
//!
//! Only pages that lie wholly inside a layer are asked for, so the server's other data stays on
//! small pages. All of this is advice: where it is refused, lookups are slower and as right.

use std::ptr::NonNull;

/// For the pages that are touched from now on.
pub(super) fn want_huge(start: NonNull<u8>, len: usize) {
    advise(start, len, Advice::Huge);
}

/// For a block that is about to be freed and used for something else.
pub(super) fn want_small(start: NonNull<u8>, len: usize) {
    advise(start, len, Advice::Small);
}

/// For pages that have been written already, which the kernel would take minutes to get to.
pub(super) fn make_huge(start: NonNull<u8>, len: usize) {
    advise(start, len, Advice::Collapse);
}

enum Advice {
    Huge,
    Small,
    Collapse,
}

#[cfg(target_os = "linux")]
fn advise(start: NonNull<u8>, len: usize, advice: Advice) {
    const PAGE_BYTES: usize = 2 << 20;
    /// Each advised range is a mapping of its own, and a process may have only 65,530.
    const LEAST_BYTES: usize = 16 << 20;
    /// From Linux 6.1. Unlike the others, it overrules a machine that is set to `never`.
    const MADV_COLLAPSE: libc::c_int = 25;

    if len < LEAST_BYTES {
        return;
    }
    let mode = || std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    let advice = match advice {
        Advice::Huge => libc::MADV_HUGEPAGE,
        Advice::Small => libc::MADV_NOHUGEPAGE,
        Advice::Collapse if mode().is_ok_and(|mode| !mode.contains("[never]")) => MADV_COLLAPSE,
        Advice::Collapse => return,
    };
    let skipped = start.align_offset(PAGE_BYTES);
    let len = (len - skipped) / PAGE_BYTES * PAGE_BYTES;
    // SAFETY: none of this advice changes a byte.
    unsafe { libc::madvise(start.as_ptr().wrapping_add(skipped).cast(), len, advice) };
}

#[cfg(not(target_os = "linux"))]
fn advise(_: NonNull<u8>, _: usize, _: Advice) {}
