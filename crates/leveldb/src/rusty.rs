//! The policy for `rusty-leveldb`.

use crate::{NAME, Policy, may_match};

/// ```
/// use std::rc::Rc;
///
/// let mut options = rusty_leveldb::in_memory();
/// options.filter_policy = Rc::new(Box::new(bloomline_leveldb::Policy::new(10)));
/// let mut db = rusty_leveldb::DB::open("users", options)?;
/// db.put(b"user:1", b"Ada")?;
/// # Ok::<(), rusty_leveldb::Status>(())
/// ```
impl rusty_leveldb::FilterPolicy for Policy {
    fn name(&self) -> &'static str {
        NAME
    }

    fn create_filter(&self, keys: &[u8], starts: &[usize]) -> Vec<u8> {
        let end = |at: usize| starts.get(at + 1).copied().unwrap_or(keys.len());
        self.create(starts.iter().enumerate().map(|(at, &start)| &keys[start..end(at)]))
    }

    fn key_may_match(&self, key: &[u8], filter: &[u8]) -> bool {
        may_match(key, filter)
    }
}
