//! The hardware's limit: reading one random cache line for each key, and nothing else.
#![allow(unsafe_code)]

use bloomline::engine::Memory;

/// Memory of a filter's size, on the same kind of pages.
pub(crate) fn memory(len_bits: u64) -> Memory {
    let mut memory = Memory::zeroed(len_bits / 8).unwrap();
    memory.bytes_mut().fill(1);
    memory
}

/// The keys must be random, as they pick their lines unhashed.
pub(crate) fn read_lines(memory: &Memory, keys: &[u64]) {
    const AHEAD: usize = 96;
    let (lines, _) = memory.bytes().as_chunks::<64>();
    let line = |key: u64| &lines[(((key >> 32) * lines.len() as u64) >> 32) as usize][0];
    let mut sum = 0;
    for (at, &key) in keys.iter().enumerate() {
        #[cfg(target_arch = "x86_64")]
        if let Some(&ahead) = keys.get(at + AHEAD) {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: a prefetch never faults.
            unsafe { _mm_prefetch(std::ptr::from_ref(line(ahead)).cast(), _MM_HINT_T1) };
        }
        sum += usize::from(*line(key));
    }
    assert_eq!(sum, keys.len());
}
