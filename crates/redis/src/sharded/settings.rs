//! What a caller may ask of a new filter.

use std::fmt;

use bloomline::KeyRule;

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
