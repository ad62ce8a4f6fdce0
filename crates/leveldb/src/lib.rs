//! A LevelDB filter policy. In the bytes that the built-in Bloom filter takes at 10 bits a key, it
//! lets 0.1% of absent keys through to the disk, whatever the keys look like.
//!
//! With the `rusty-leveldb` feature, [`Policy`] is that crate's `FilterPolicy`. C and C++ link this
//! crate's static or shared library and include `bloomline_leveldb.h`.
//!
//! ```
//! use bloomline_leveldb::{Policy, may_match};
//!
//! let filter = Policy::new(10).create(["hello", "world"]);
//! assert!(may_match(b"hello", &filter));
//! assert!(!may_match(b"stranger", &filter));
//! ```

mod ffi;
mod ribbon;
#[cfg(feature = "rusty-leveldb")]
mod rusty;

use std::ffi::CStr;

use bloomline_compat::leveldb as built_in;

use crate::ribbon::Writer;

/// The name under which a table records these filters.
///
/// `rusty-leveldb` gives a policy the filters of any other whose name sorts later. The tilde puts
/// this one last, so that it never takes a third policy's bytes for its own.
pub const NAME: &str = match C_NAME.to_str() {
    Ok(name) => name,
    Err(_) => unreachable!(),
};
const C_NAME: &CStr = c"~bloomline.Ribbon1";

/// Makes filters of one size. Any policy reads those of any other size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    bits_per_key: u32,
}

impl Policy {
    /// Each bit halves the wasted reads: 7 give about 0.8%, and 10 about 0.1%. More than 16 count
    /// as 16.
    pub fn new(bits_per_key: u32) -> Self {
        Self { bits_per_key: bits_per_key.min(ribbon::MAX_COLUMNS) }
    }

    /// The filter of `keys`, which may repeat. It is as long as the built-in policy's.
    pub fn create(self, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
        Writer::with(keys, |writer| {
            let mut filter = vec![0; self.len_bytes(writer.keys())];
            writer.write(&mut filter);
            filter
        })
    }

    fn len_bytes(self, keys: usize) -> usize {
        built_in::len_bytes(keys, self.bits_per_key)
    }
}

/// False only if `filter` is this policy's or the built-in one's, and was made without `key`.
pub fn may_match(key: &[u8], filter: &[u8]) -> bool {
    match filter {
        [_, .., ..=built_in::MAX_HASHES] => built_in::may_match(key, filter),
        _ => ribbon::may_match(key, filter),
    }
}
