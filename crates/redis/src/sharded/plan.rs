//! From a capacity and a rate to the number and size of the shards.

use std::f64::consts::LN_2;

use bloomline::engine::classic::{Native, Scheme};
use bloomline::{Growth, Layout, sizing};
use bloomline_compat::Extent;

use super::settings::ShardKind;
use crate::client::SLOTS;
use crate::{Error, Result};

/// The size that a shard is given. Moving one between nodes blocks both for tens of milliseconds.
const USUAL_BYTES: f64 = (16 << 20) as f64;
/// The most that a shard may be asked or grow to be. valkey-bloom refuses an object of 128 MB.
pub(super) const MAX_BYTES: f64 = 120e6;
/// The number of hashes.
const HASHES: f64 = (1u128 << 64) as f64;

/// The shards for one class of entry: keys, or groups such as domains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Part {
    pub(super) shards: u32,
    /// The new keys that one shard is sized for.
    pub(super) capacity: u64,
    /// The new keys that one shard takes at most.
    pub(super) limit: u64,
    pub(super) store: Store,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Store {
    Bitmap(Shape),
    /// With the rate that `BF.RESERVE` is given.
    Bf(f64),
}

/// How many shards were asked for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Count {
    Exactly(u32),
    AtLeast(u32),
}

impl Part {
    pub(super) fn plan(kind: ShardKind, keys: u64, rate: f64, count: Count) -> Result<Self> {
        let with = |shards| match kind {
            ShardKind::Bitmap => Self::bitmaps(shards, keys, rate),
            ShardKind::Bf => Self::bf(shards, keys, rate),
        };
        let fewest = |bytes: f64| with(1).map(|whole| (whole.first_bytes() / bytes).ceil());
        let shards = match count {
            Count::Exactly(shards) => shards,
            Count::AtLeast(shards) => shards.max(fewest(USUAL_BYTES)? as u32),
        };
        let least = fewest(MAX_BYTES * 0.99)? as u32;
        if !(least..=SLOTS as u32).contains(&shards) {
            let expected = format!("from {least} to {SLOTS} at this capacity and rate");
            return Err(Error::setting("the number of shards", expected, shards));
        }
        let part = with(shards)?;
        if part.limit < part.capacity {
            return Err(too_strict(rate));
        }
        Ok(part)
    }

    fn bitmaps(shards: u32, keys: u64, rate: f64) -> Result<Self> {
        let capacity = fullest(keys, shards);
        let bits = 8 * sizing::bytes(Layout::Classic, Growth::Fixed, capacity, {
            // The sizing allows for colliding hashes in one shard only.
            rate - keys.saturating_sub(capacity) as f64 / HASHES
        })?;
        // A tiny array has spare bits, and needs no more hashes for having them.
        let hashes = (bits as f64 / capacity as f64 * LN_2).round().min((-rate.log2()).ceil());
        let store = Store::Bitmap(Shape { bits, hashes: hashes.max(1.0) as u32 });
        Ok(Self { shards, capacity, limit: capacity, store })
    }

    /// valkey-bloom's layers have the rates r, r/2, r/4 and so on, which add up to 2r. That takes
    /// eight tenths of the rate. One more is for colliding hashes, and one for double hashing.
    fn bf(shards: u32, keys: u64, rate: f64) -> Result<Self> {
        let (reserved, tenth) = (0.4 * rate, 0.1 * rate);
        // Now and then a stranger's step is so short that its bits fall on a few places. Simulated,
        // a full layer passes 4 to 5 in m * k for that, and all later layers as many together.
        let bits = bits_per_key(reserved);
        let least = (10.0 / (tenth * bits * bits * LN_2)).max(1000.0);
        if layer_bytes(least as u64, reserved, 0) > USUAL_BYTES {
            return Err(too_strict(rate));
        }
        let capacity = fullest(keys, shards).max(least as u64);
        let (mut limit, mut bytes) = (0, 0.0);
        for layer in 0..32 {
            bytes += layer_bytes(capacity, reserved, layer);
            if bytes > MAX_BYTES {
                break;
            }
            limit += capacity << layer;
        }
        let limit = limit.min((tenth * HASHES / f64::from(shards)) as u64);
        Ok(Self { shards, capacity, limit, store: Store::Bf(reserved) })
    }

    /// `BF.*` shards have no form that every server shares.
    pub(super) fn shape(&self) -> Result<Shape> {
        match self.store {
            Store::Bitmap(shape) => Ok(shape),
            Store::Bf(_) => {
                Err(bloomline::Error::Unsupported("BF.* shards cannot be copied").into())
            }
        }
    }

    fn first_bytes(&self) -> f64 {
        match self.store {
            Store::Bitmap(shape) => shape.len_bytes() as f64,
            Store::Bf(rate) => layer_bytes(self.capacity, rate, 0),
        }
    }

    /// A bitmap takes its first position from the other end of the hash.
    pub(super) fn shard_of(&self, hash: u64) -> usize {
        ((u64::from(hash as u32) * u64::from(self.shards)) >> 32) as usize
    }
}

fn too_strict(rate: f64) -> Error {
    Error::setting("the rate", "looser for BF.* shards", format!("{rate:e}"))
}

/// The most keys that chance puts in one shard: six deviations above the mean, and a few more
/// because the tail is longer when the mean is small.
fn fullest(keys: u64, shards: u32) -> u64 {
    let mean = keys as f64 / f64::from(shards);
    keys.min((mean + 6.0 * mean.sqrt()) as u64 + 10)
}

fn bits_per_key(rate: f64) -> f64 {
    -rate.ln() / (LN_2 * LN_2)
}

/// As RedisBloom sizes it, which starts at half the rate and so is the larger.
fn layer_bytes(capacity: u64, rate: f64, layer: i32) -> f64 {
    capacity as f64 * 2f64.powi(layer) * bits_per_key(rate / 2f64.powi(layer + 1)) / 8.0
}

/// The classic layout, in the bit order of `SETBIT`. Redisson's sequence of positions has too few
/// patterns for a small shard at a strict rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) bits: u64,
    pub(super) hashes: u32,
}

impl Scheme for Shape {
    type Cursor = u64;

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn next(&self, cursor: &mut u64) -> u64 {
        Native { bits: self.bits, hashes: self.hashes }.next(cursor)
    }

    #[inline(always)]
    fn locate(position: u64) -> (usize, u8) {
        bloomline_compat::redisson::Shape::locate(position)
    }
}

impl Extent for Shape {
    fn bits(&self) -> u64 {
        self.bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shard_is_large_at_any_size() {
        for kind in [ShardKind::Bitmap, ShardKind::Bf] {
            for keys in [1, 1000, 13_000_000, 1_000_000_000, 10_000_000_000] {
                let part = Part::plan(kind, keys, 0.001, Count::AtLeast(1)).unwrap();
                assert!(part.first_bytes() < 1.01 * USUAL_BYTES, "{part:?}");
                assert!(part.limit * u64::from(part.shards) >= keys, "{part:?}");
            }
            let too_few = Part::plan(kind, 1_000_000_000, 0.01, Count::Exactly(3)).unwrap_err();
            assert!(too_few.to_string().contains("the number of shards must be from 1"));
            assert!(Part::plan(kind, 1000, 0.01, Count::Exactly(0)).is_err());
            assert!(Part::plan(kind, 1 << 40, 0.01, Count::AtLeast(1)).is_err());
        }
    }

    #[test]
    fn bf_shards_refuse_a_rate_that_double_hashing_cannot_keep() {
        assert!(Part::plan(ShardKind::Bf, 1000, 1e-7, Count::AtLeast(1)).is_ok());
        assert!(Part::plan(ShardKind::Bf, 1000, 1e-8, Count::AtLeast(1)).is_err());
        assert!(Part::plan(ShardKind::Bitmap, 1000, 1e-13, Count::AtLeast(1)).is_ok());
    }
}
