//! The policy for `rusty-leveldb`.

use crate::{NAME, Policy, may_match};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/leveldb.md")]
struct Manual;

/// Set `options.filter_policy` to `Rc::new(Box::new(policy))`.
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
