//! The stored fields of a chain, and the first chunk of `BF.SCANDUMP`, which packs them.

use bloomline::{Error, Result};

use super::MAX_EXPANSION;
use crate::{MAX_HASHES, require, sound};

/// Sizes are not rounded to a power of two.
const EXACT_SIZE: u32 = 1;
const HASH_64: u32 = 4;
const NON_SCALING: u32 = 8;

/// A petabyte. It keeps sums over all layers within an `i64`, as Redis's replies need.
const MAX_LAYER_BYTES: u64 = 1 << 50;

const OLD: &str = "this filter has an old RedisBloom encoding (a 32-bit hash or power-of-two \
                   layers), which is not supported: build it again from its keys";

/// Everything that RedisBloom stores of a filter but its bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The sum of the layers' items.
    pub items: u64,
    /// Flags: 5 for a filter that scales, 13 for one that does not.
    pub options: u32,
    /// Stored even if the filter does not scale.
    pub expansion: u32,
    /// Oldest first.
    pub layers: Vec<LayerHeader>,
}

/// Everything that RedisBloom stores of a layer but its bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerHeader {
    /// The length of the array.
    pub bytes: u64,
    /// m: eight times `bytes`.
    pub bits: u64,
    /// The adds that were answered as new.
    pub items: u64,
    /// The rate when full.
    pub rate: f64,
    /// The textbook's bits per key at that rate.
    pub bits_per_key: f64,
    /// k.
    pub hashes: u32,
    /// The items that fill it.
    pub capacity: u64,
    /// RedisBloom's `n2`: 0, except in old filters whose m is this power of two.
    pub log2_bits: u8,
}

// RedisBloom's constants are shorter than the nearest doubles, and the stored fields show it.
#[expect(clippy::approx_constant)]
const LN_2: f64 = 0.693_147_180_559_945;
const LN_2_SQUARED: f64 = 0.480_453_013_918_201;

impl LayerHeader {
    pub(super) fn sized(capacity: u64, rate: f64) -> Result<Self> {
        require(rate > 0.0, "a layer's rate", "above 0", rate)?;
        let bits_per_key = -rate.ln() / LN_2_SQUARED;
        let bytes = ((capacity as f64 * bits_per_key) as u64).max(1).div_ceil(64) * 8;
        if bytes.max(capacity) > MAX_LAYER_BYTES {
            return Err(Error::OutOfMemory { bytes });
        }
        let hashes = (LN_2 * bits_per_key).ceil() as u32;
        let bits = bytes * 8;
        Ok(Self { bytes, bits, items: 0, rate, bits_per_key, hashes, capacity, log2_bits: 0 })
    }

    /// Fails with [`Error::Damaged`], or [`Error::Unsupported`] for an old encoding.
    pub fn check(&self) -> Result<()> {
        if self.log2_bits != 0 {
            return Err(Error::Unsupported(OLD));
        }
        sound((1..=MAX_LAYER_BYTES).contains(&self.bytes), "a layer's length is absurd")?;
        sound(self.bits == self.bytes * 8, "a layer's bits and bytes disagree")?;
        sound(self.rate > 0.0 && self.rate < 1.0, "a layer's rate is not between 0 and 1")?;
        let hashes = (LN_2 * self.bits_per_key).ceil();
        let fits = (1..=MAX_HASHES).contains(&self.hashes) && hashes == f64::from(self.hashes);
        sound(fits, "a layer's number of hashes does not fit its bits per key")?;
        sound((1..=MAX_LAYER_BYTES).contains(&self.capacity), "a layer's capacity is absurd")?;
        sound(self.items <= self.capacity, "a layer holds more items than its capacity")
    }
}

impl Header {
    /// The most layers of a chain. Their rate halves to nothing sooner.
    pub const MAX_LAYERS: usize = 1100;

    pub(super) fn new(expansion: u32, scaling: bool, layers: Vec<LayerHeader>) -> Self {
        let options = EXACT_SIZE | HASH_64 | if scaling { 0 } else { NON_SCALING };
        Self { items: layers.iter().map(|layer| layer.items).sum(), options, expansion, layers }
    }

    pub(super) fn scaling(&self) -> bool {
        self.options & NON_SCALING == 0
    }

    /// Fails with [`Error::Damaged`], or [`Error::Unsupported`] for an old encoding.
    pub fn check(&self) -> Result<()> {
        sound(self.options < 16, "the options are unknown")?;
        if self.options & !NON_SCALING != EXACT_SIZE | HASH_64 {
            return Err(Error::Unsupported(OLD));
        }
        let expansions = u32::from(self.scaling())..=MAX_EXPANSION;
        sound(expansions.contains(&self.expansion), "the expansion is out of range")?;
        sound((1..=Self::MAX_LAYERS).contains(&self.layers.len()), "the layer count is absurd")?;
        self.layers.iter().try_for_each(LayerHeader::check)?;
        let items: u64 = self.layers.iter().map(|layer| layer.items).sum();
        sound(items == self.items, "the layers' items do not add up to the total")
    }

    /// What `BF.SCANDUMP key 0` returns beside the iterator 1.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = self.items.to_le_bytes().to_vec();
        for field in [self.layers.len() as u32, self.options, self.expansion] {
            out.extend(field.to_le_bytes());
        }
        for layer in &self.layers {
            let (rate, bits_per_key) = (layer.rate.to_bits(), layer.bits_per_key.to_bits());
            for field in [layer.bytes, layer.bits, layer.items, rate, bits_per_key] {
                out.extend(field.to_le_bytes());
            }
            out.extend(layer.hashes.to_le_bytes());
            out.extend(layer.capacity.to_le_bytes());
            out.push(layer.log2_bits);
        }
        out
    }

    /// Reads and [checks](Self::check) what [`encode`](Self::encode) writes.
    pub fn decode(mut bytes: &[u8]) -> Result<Self> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
            let field = *crate::header(bytes)?;
            *bytes = &bytes[N..];
            Ok(field)
        }
        let bytes = &mut bytes;
        let items = u64::from_le_bytes(take(bytes)?);
        let count = u32::from_le_bytes(take(bytes)?);
        let options = u32::from_le_bytes(take(bytes)?);
        let expansion = u32::from_le_bytes(take(bytes)?);
        sound(count as usize <= Self::MAX_LAYERS, "the layer count is absurd")?;
        let layers = (0..count).map(|_| {
            Ok(LayerHeader {
                bytes: u64::from_le_bytes(take(bytes)?),
                bits: u64::from_le_bytes(take(bytes)?),
                items: u64::from_le_bytes(take(bytes)?),
                rate: f64::from_le_bytes(take(bytes)?),
                bits_per_key: f64::from_le_bytes(take(bytes)?),
                hashes: u32::from_le_bytes(take(bytes)?),
                capacity: u64::from_le_bytes(take(bytes)?),
                log2_bits: u8::from_le_bytes(take(bytes)?),
            })
        });
        let header = Self { items, options, expansion, layers: layers.collect::<Result<_>>()? };
        sound(bytes.is_empty(), "the header is too long for its layers")?;
        header.check()?;
        Ok(header)
    }
}
