//! What `bloomline_leveldb.h` calls. The header states each function's contract, and makes every
//! call into LevelDB itself, so that this library need not link against it.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use crate::ribbon::Writer;
use crate::{C_NAME, Policy, may_match};

/// # Safety
///
/// Unless `len` is zero, `start` must point to that many values. C allows null for none.
unsafe fn borrow<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len) } }
}

#[unsafe(no_mangle)]
extern "C" fn bloomline_leveldb_name() -> *const c_char {
    C_NAME.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn bloomline_leveldb_filter_len(bits_per_key: c_int, count: usize) -> usize {
    Policy::new(bits_per_key.try_into().unwrap_or(0)).len_bytes(count)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bloomline_leveldb_write_filter(
    keys: *const *const u8,
    key_lens: *const usize,
    count: usize,
    filter: *mut u8,
    filter_len: usize,
) {
    if filter_len == 0 {
        return;
    }
    // SAFETY: the header asks for `count` keys and lengths, and `filter_len` writable bytes. Those
    // may be fresh from `malloc`, so they are set before they are borrowed.
    let (keys, filter) = unsafe {
        filter.write_bytes(0, filter_len);
        let keys = borrow(keys, count).iter().zip(borrow(key_lens, count));
        (keys.map(|(&key, &len)| borrow(key, len)), slice::from_raw_parts_mut(filter, filter_len))
    };
    if catch_unwind(AssertUnwindSafe(|| Writer::with(keys, |writer| writer.write(filter)))).is_err()
    {
        // No ribbon has this mark, so the filter matches every key.
        filter.fill(u8::MAX);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bloomline_leveldb_may_match(
    key: *const u8,
    key_len: usize,
    filter: *const u8,
    filter_len: usize,
) -> u8 {
    // SAFETY: the header asks for readable bytes of these lengths.
    let (key, filter) = unsafe { (borrow(key, key_len), borrow(filter, filter_len)) };
    catch_unwind(|| may_match(key, filter)).unwrap_or(true).into()
}

#[cfg(test)]
mod tests {
    use std::ptr::{null, null_mut};

    use super::*;

    #[test]
    fn null_stands_for_nothing_and_a_buffer_of_any_length_holds_the_key() {
        let mut filter = [0; 20];
        // SAFETY: each pointer is null with a length of zero, or covers its length.
        unsafe {
            bloomline_leveldb_write_filter(null(), null(), 0, null_mut(), 0);
            for len in 0..filter.len() {
                bloomline_leveldb_write_filter(&null(), &0, 1, filter.as_mut_ptr(), len);
                assert_eq!(bloomline_leveldb_may_match(null(), 0, filter.as_ptr(), len), 1);
            }
            assert_eq!(bloomline_leveldb_may_match(&7, 1, filter.as_ptr(), 19), 0);
            assert_eq!(bloomline_leveldb_may_match(&7, 1, null(), 0), 1);
        }
        assert_eq!(bloomline_leveldb_filter_len(-1, 1000), 9);
        assert_eq!(bloomline_leveldb_filter_len(c_int::MAX, 1000), 2001);
    }
}
