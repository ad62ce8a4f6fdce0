//! From a capacity and a rate to the number and size of the shards.

use std::f64::consts::LN_2;
use std::fmt;

use bloomline::engine::classic::Scheme;
use bloomline::{Growth, KeyRule, Layout, sizing};
use bloomline_compat::Extent;

use crate::client::SLOTS;
use crate::{Error, Result};

/// The size that a shard is given. Moving one between nodes blocks both for tens of milliseconds.
const USUAL_BYTES: f64 = (16 << 20) as f64;
/// The most that a shard may be asked or grow to be. valkey-bloom refuses an object of 128 MB.
pub(super) const MAX_BYTES: f64 = 120e6;
/// The number of hashes.
const HASHES: f64 = (1u128 << 64) as f64;

/// The settings of a new [`Sharded`](crate::Sharded) filter. Each has a default.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Settings {
    pub(super) capacity: Option<u64>,
    pub(super) rate: f64,
    pub(super) rule: KeyRule,
    pub(super) seed: u64,
    pub(super) shards: Option<u32>,
    pub(super) kind: Option<ShardKind>,
    pub(super) replaces: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (rate, rule) = (0.01, KeyRule::Exact);
        Self { capacity: None, rate, rule, seed: 0, shards: None, kind: None, replaces: false }
    }
}

impl Settings {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The distinct keys to expect. Without it, or if the list has more, there is room for twice
    /// the list; without it, also for at least 100,000 keys.
    pub fn capacity(self, keys: u64) -> Self {
        Self { capacity: Some(keys), ..self }
    }

    /// The highest share of strangers that may be answered "maybe". The default is 0.01.
    pub fn rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// What makes two keys the same. The default is [`KeyRule::Exact`].
    pub fn keys(self, rule: KeyRule) -> Self {
        Self { rule, ..self }
    }

    /// Another seed makes other strangers the false positives. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of shards. The default is the fewest that keep each under 16 MiB.
    pub fn shards(self, shards: u32) -> Self {
        Self { shards: Some(shards), ..self }
    }

    /// The kind of shard. The default is [`ShardKind::Bf`] where the server has those commands
    /// and they can keep the rate.
    pub fn kind(self, kind: ShardKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Whether to replace a filter of the same name, with its removals and its allow-list.
    pub fn replace(self, replaces: bool) -> Self {
        Self { replaces, ..self }
    }
}

/// What holds a shard's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShardKind {
    /// A plain string, which any server has. It refuses new keys when it is full.
    Bitmap,
    /// A filter of the `BF.*` commands. It grows to 120 MB, and then refuses new keys.
    Bf,
}

impl fmt::Display for ShardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bitmap => "bitmap",
            Self::Bf => "bf",
        })
    }
}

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
            return Err(Error::setting("the rate", "looser for BF.* shards", format!("{rate:e}")));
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
        // Two keys share all their bits about once in m * m * k tries, which a small m makes often.
        let bits = bits_per_key(reserved);
        let least = (1.0 / (tenth * bits * bits * bits * LN_2)).max(1000.0);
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
        let position = ((u128::from(*cursor) * u128::from(self.bits)) >> 64) as u64;
        *cursor = cursor.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        position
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
        assert!(Part::plan(ShardKind::Bf, 1000, 1e-9, Count::AtLeast(1)).is_ok());
        assert!(Part::plan(ShardKind::Bf, 1000, 1e-13, Count::AtLeast(1)).is_err());
        assert!(Part::plan(ShardKind::Bitmap, 1000, 1e-13, Count::AtLeast(1)).is_ok());
    }
}
