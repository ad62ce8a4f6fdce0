//! RedisBloom's filter: a chain of layers, each larger and stricter than the one before.
//!
//! ```
//! use bloomline_compat::redisbloom::{Chain, Header, Reserve};
//!
//! let mut chain: Chain = Chain::new(Reserve::default())?;
//! assert!(chain.add(b"x")?);
//!
//! // BF.SCANDUMP into BF.LOADCHUNK.
//! let mut copy: Chain = Chain::from_header(&Header::decode(&chain.header().encode())?)?;
//! let mut iterator = 1;
//! while let Some((next, chunk)) = chain.chunk(iterator, usize::MAX) {
//!     copy.load_chunk(next, chunk)?;
//!     iterator = next;
//! }
//! assert!(copy.contains(b"x"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod hash;
mod header;
mod layer;
mod stored;

use bloomline::engine::Memory;
use bloomline::{Error, Result};

use crate::require;
use hash::{Hash, hash};
pub use header::{Header, LayerHeader};
pub use layer::{Layer, Storage};
pub use stored::{ChunkError, MAX_CHUNK_BYTES};

/// The largest capacity of a first layer.
pub const MAX_CAPACITY: u64 = 1 << 30;

/// The largest factor between the capacities of two layers.
pub const MAX_EXPANSION: u32 = 32_768;

/// Keys hashed at a time.
const BATCH: usize = 256;

/// Below this many keys, a batch costs more to set up than it saves.
const FEW: usize = 4;

/// The arguments of `BF.RESERVE`. The default is RedisBloom's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reserve {
    /// Above 0 and below 1. A rate above 0.25 is lowered to that.
    pub rate: f64,
    /// Keys in the first layer, from 1 to [`MAX_CAPACITY`].
    pub capacity: u64,
    /// Up to [`MAX_EXPANSION`]. With 0 the filter does not scale.
    pub expansion: u32,
    /// False for `NONSCALING`.
    pub scaling: bool,
}

impl Default for Reserve {
    fn default() -> Self {
        Self { rate: 0.01, capacity: 100, expansion: 2, scaling: true }
    }
}

/// Why a batch of adds ended early.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Stopped {
    /// The refused key's place. Every key before it was added and has its answer.
    pub index: usize,
    /// As from [`Chain::add`].
    pub error: Error,
}

/// One filter, with its bits in `B`.
#[derive(Debug)]
pub struct Chain<B = Memory> {
    /// Never empty. Only the last takes adds.
    layers: Vec<Layer<B>>,
    expansion: u32,
    scaling: bool,
}

impl<B: Storage> Chain<B> {
    /// An empty filter. Fails with [`Error::Setting`] or [`Error::OutOfMemory`].
    pub fn new(reserve: Reserve) -> Result<Self> {
        let Reserve { rate, capacity, expansion, scaling } = reserve;
        crate::require_rate(rate)?;
        require((1..=MAX_CAPACITY).contains(&capacity), "the capacity", "1 to 2^30", capacity)?;
        require(expansion <= MAX_EXPANSION, "the expansion", "at most 32768", expansion)?;
        let scaling = scaling && expansion > 0;
        let first_rate = rate.min(0.25) * if scaling { 0.5 } else { 1.0 };
        let first = Layer::zeroed(LayerHeader::sized(capacity, first_rate)?)?;
        Ok(Self { layers: vec![first], expansion, scaling })
    }

    /// The layers, oldest first.
    pub fn layers(&self) -> &[Layer<B>] {
        &self.layers
    }

    /// The adds that were answered as new.
    pub fn items(&self) -> u64 {
        self.layers.iter().map(|layer| layer.header().items).sum()
    }

    /// The capacity of all layers together.
    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.header().capacity).sum()
    }

    /// The factor by which the filter grows, unless it does not scale.
    pub fn expansion(&self) -> Option<u32> {
        self.scaling.then_some(self.expansion)
    }

    /// Whether the key may have been added.
    #[inline]
    pub fn contains(&self, key: &[u8]) -> bool {
        any_contains(&self.layers, hash(key))
    }

    /// Adds a key, and returns true if it was new.
    ///
    /// A new key that meets a full filter changes nothing, and gets [`Error::Full`] if the filter
    /// does not scale. If it cannot, the error is [`Error::OutOfMemory`] or [`Error::Setting`].
    #[inline]
    pub fn add(&mut self, key: &[u8]) -> Result<bool> {
        self.add_hash(hash(key))
    }

    /// [`contains`](Self::contains) for each key. Panics unless there is one answer for each.
    pub fn contains_many<K: AsRef<[u8]>>(&self, keys: &[K], answers: &mut [bool]) {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        if keys.len() < FEW {
            return keys.iter().zip(answers).for_each(|(key, a)| *a = self.contains(key.as_ref()));
        }
        let mut open = Open::new();
        for (keys, answers) in keys.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
            open.start(keys);
            if let [only] = &self.layers[..] {
                only.contains_many(&open.hashes[..open.len], answers);
                continue;
            }
            open.drop_found_in(&self.layers);
            answers.fill(true);
            open.places().for_each(|place| answers[place] = false);
        }
    }

    /// [`add`](Self::add) for each key in order. Panics unless there is one answer for each.
    pub fn add_many<K: AsRef<[u8]>>(
        &mut self,
        keys: &[K],
        new: &mut [bool],
    ) -> Result<(), Stopped> {
        assert_eq!(keys.len(), new.len(), "one answer for each key");
        let (mut index, mut open) = (0, None);
        while let Some(key) = keys.get(index) {
            let (newest, older) = self.layers.split_last_mut().expect("a chain has a layer");
            // No more keys than surely fit, so that growth comes at the key where `add` has it.
            let len = newest.room().min((keys.len() - index).min(BATCH) as u64) as usize;
            if len < FEW {
                new[index] = self.add(key.as_ref()).map_err(|error| Stopped { index, error })?;
                index += 1;
                continue;
            }
            let (open, new) = (open.get_or_insert_with(Open::new), &mut new[index..][..len]);
            open.start(&keys[index..][..len]);
            if older.is_empty() {
                newest.insert_many(&open.hashes[..len], new);
            } else {
                let mut added = [false; BATCH];
                open.drop_found_in(older);
                newest.insert_many(&open.hashes[..open.len], &mut added[..open.len]);
                new.fill(false);
                open.places().zip(added).for_each(|(place, added)| new[place] = added);
            }
            index += len;
        }
        Ok(())
    }

    #[inline]
    fn add_hash(&mut self, hash: Hash) -> Result<bool> {
        let (newest, older) = self.layers.split_last_mut().expect("a chain has a layer");
        if any_contains(older, hash) {
            return Ok(false);
        }
        if newest.room() > 0 {
            return Ok(newest.insert(hash));
        }
        if newest.contains(hash) {
            return Ok(false);
        }
        let full = *newest.header();
        self.grow_after(full, hash)
    }

    #[cold]
    fn grow_after(&mut self, full: LayerHeader, hash: Hash) -> Result<bool> {
        let Some(expansion) = self.expansion() else {
            return Err(Error::Full { capacity: self.capacity(), index: 0 });
        };
        let count = self.layers.len() + 1;
        require(count <= Header::MAX_LAYERS, "the number of layers", "at most 1100", count)?;
        let capacity = full.capacity.saturating_mul(expansion.into());
        let mut layer = Layer::zeroed(LayerHeader::sized(capacity, full.rate * 0.5)?)?;
        let new = layer.insert(hash);
        self.layers.push(layer);
        Ok(new)
    }
}

/// Asks the newest layer first, as it holds the most keys.
#[inline]
fn any_contains<B: Storage>(layers: &[Layer<B>], hash: Hash) -> bool {
    layers.iter().rev().any(|layer| layer.contains(hash))
}

/// The keys of a batch that no layer has claimed so far.
struct Open {
    hashes: [Hash; BATCH],
    places: [u16; BATCH],
    len: usize,
}

impl Open {
    fn new() -> Self {
        Self { hashes: [(0, 0); BATCH], places: [0; BATCH], len: 0 }
    }

    fn start<K: AsRef<[u8]>>(&mut self, keys: &[K]) {
        for (place, key) in keys.iter().enumerate() {
            (self.hashes[place], self.places[place]) = (hash(key.as_ref()), place as u16);
        }
        self.len = keys.len();
    }

    fn drop_found_in<B: Storage>(&mut self, layers: &[Layer<B>]) {
        let mut found = [false; BATCH];
        for layer in layers.iter().rev() {
            let len = std::mem::take(&mut self.len);
            layer.contains_many(&self.hashes[..len], &mut found[..len]);
            for (at, &found) in found[..len].iter().enumerate() {
                (self.hashes[self.len], self.places[self.len]) = (self.hashes[at], self.places[at]);
                self.len += usize::from(!found);
            }
        }
    }

    fn places(&self) -> impl Iterator<Item = usize> {
        self.places[..self.len].iter().map(|&place| place.into())
    }
}
