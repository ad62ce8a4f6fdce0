//! The size of a solved layer.

use crate::layer::compact::{Ribbons, WINDOW_GROUPS};
use crate::layer::ribbon::GROUP;

/// The most keys in the average shard. Smaller shards solve with less slack, but their table
/// takes more room and falls out of cache sooner.
const SHARD_KEYS: u64 = 2048;

/// Shards divide evenly among this many ranges of hashes, or span a whole number of them.
pub(crate) const RANGES: usize = 256;

pub(crate) fn shards_for(keys: u64) -> u32 {
    let shards = keys.div_ceil(SHARD_KEYS).max(1);
    shards.next_power_of_two().min(shards.next_multiple_of(RANGES as u64)) as u32
}

/// 4.7% of slack, with which over nine seeds in ten solve a shard.
fn slots_for(keys: u64) -> u64 {
    keys + (keys * 3 / 64).max(4)
}

/// The groups of slots that a shard starts with.
pub(crate) fn groups_for(keys: u64) -> u64 {
    slots_for(keys).div_ceil(GROUP.into()).max(WINDOW_GROUPS)
}

/// The likely shape. Each shard rounds up to a whole group, by half of one on average.
pub(crate) fn ribbons_for(keys: u64, columns: u32) -> Ribbons {
    let shards = shards_for(keys);
    Ribbons { shards, groups: groups_for(keys) + u64::from(shards) * 3 / 8, columns }
}

/// The fewest columns that keep `rate`.
pub(crate) fn columns_for(rate: f64) -> u32 {
    super::least(1, 1024, |columns| libm::exp2(-(columns as f64)) <= rate) as u32
}
