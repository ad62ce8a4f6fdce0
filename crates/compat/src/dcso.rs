//! The files of DCSO's `bloom`. For one made with `--gzip`, read and write through a gzip stream.
//!
//! ```
//! use bloomline_compat::dcso::{Bytes, Filter};
//!
//! // bloom create -n 1000 -p 0.01
//! let mut filter = Filter::new(Bytes, 1000, 0.01)?;
//! filter.insert("example.org")?;
//! let mut file = Vec::new();
//! filter.write(&mut file)?;
//! assert!(Filter::read(Bytes, &file[..])?.contains("example.org"));
//! # Ok::<(), bloomline::Error>(())
//! ```

use std::f64::consts::LN_2;

use bloomline::engine::classic::Scheme;
use bloomline::{Key, KeyRef, Result};

use crate::file::{Encoding, Format, Load};
use crate::modulus::Modulus;
use crate::{Extent, require, sound, textbook_bits, value};

/// A filter in DCSO's format.
pub type Filter = crate::file::Filter<Dcso>;

impl Filter {
    /// The user's own data after the bits, as `bloom set-data` writes it.
    pub fn data(&self) -> &[u8] {
        &self.trailer
    }
}

/// DCSO's one codec: a key's bytes as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes;

impl Encoding for Bytes {
    type Hash = u64;

    #[inline]
    fn hash(self, key: KeyRef<'_>, _: &mut Vec<u8>) -> Result<u64> {
        Ok(finish(FNV_BASIS, value::bytes(key)?))
    }

    /// Each byte of FNV waits for the one before, so long keys are hashed four abreast.
    fn hash_many<K: Key>(self, keys: &[K]) -> Result<Vec<u64>> {
        const LONG_BYTES: usize = 64;
        let is_long = |key: &K| matches!(key.as_key(), KeyRef::Bytes(it) if it.len() >= LONG_BYTES);
        if !keys.first().is_some_and(is_long)
            || keys.iter().any(|key| matches!(key.as_key(), KeyRef::Int(_)))
        {
            return value::hash_each(keys, |key, scratch| self.hash(key, scratch));
        }
        let mut hashes = Vec::with_capacity(keys.len());
        for keys in keys.chunks(4) {
            let bytes = |lane: usize| value::bytes(keys[lane % keys.len()].as_key());
            let lanes = [bytes(0)?, bytes(1)?, bytes(2)?, bytes(3)?];
            let shared = lanes.iter().map(|key| key.len()).min().unwrap_or(0);
            let starts = lanes.map(|key| &key[..shared]);
            let states = (0..shared).fold([FNV_BASIS; 4], |states, at| {
                std::array::from_fn(|lane| fnv(states[lane], starts[lane][at]))
            });
            hashes.extend((0..keys.len()).map(|lane| finish(states[lane], &lanes[lane][shared..])));
        }
        Ok(hashes)
    }
}

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

/// One step of FNV-1.
#[inline(always)]
fn fnv(state: u64, byte: u8) -> u64 {
    state.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte)
}

#[inline(always)]
fn finish(state: u64, rest: &[u8]) -> u64 {
    modulo_prime(rest.iter().fold(state, |state, &byte| fnv(state, byte)))
}

/// The remainder by 2^64 - 59.
#[inline(always)]
fn modulo_prime(x: u64) -> u64 {
    x.min(x.wrapping_add(59))
}

/// The m and k of a DCSO filter.
#[derive(Clone, Copy, Debug)]
pub struct Dcso {
    bits: Modulus,
    hashes: u32,
}

impl Dcso {
    fn with_bits(bits: u64, capacity: u64) -> Self {
        let hashes = (LN_2 * bits as f64 / capacity as f64).ceil() as u32;
        Self { bits: Modulus::new(bits), hashes }
    }
}

impl Scheme for Dcso {
    type Cursor = u64;

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn next(&self, hash: &mut u64) -> u64 {
        // The product wraps before it is reduced.
        *hash = modulo_prime(hash.wrapping_mul(1469u64.wrapping_neg()));
        self.bits.reduce(*hash)
    }
}

impl Extent for Dcso {
    fn bits(&self) -> u64 {
        self.bits.get()
    }

    fn len_bytes(&self) -> u64 {
        self.bits().div_ceil(64) * 8
    }
}

impl Format for Dcso {
    type Codec = Bytes;
    const HEADER_BYTES: usize = 48;
    const HAS_COUNT: bool = true;
    const HAS_RATE: bool = true;
    const HAS_TRAILER: bool = true;

    fn sized(capacity: u64, rate: f64) -> Result<Self> {
        let bits = textbook_bits(capacity, rate)?;
        require(bits.max(capacity) < 1 << 63, "the capacity", "under 2^63 bits", capacity)?;
        Ok(Self::with_bits(bits, capacity))
    }

    fn decode(bytes: &[u8]) -> Result<(Self, Load)> {
        let (fields, _) = crate::header::<48>(bytes)?.as_chunks();
        let [flags, capacity, rate, hashes, bits, count] =
            std::array::from_fn(|at| u64::from_le_bytes(fields[at]));
        let rate = f64::from_bits(rate);
        sound(flags & 0xff == 1, "its first byte is not DCSO's version 1")?;
        // A wrong m or k would lose keys, and the other fields are the only check on them. Another
        // logarithm may move m by one.
        let is_near = |sized: Self| bits > 0 && sized.bits().abs_diff(bits) <= 1;
        let fits = Self::sized(capacity, rate).is_ok_and(is_near);
        sound(fits, "the size in its header does not fit its capacity and rate")?;
        let shape = Self::with_bits(bits, capacity);
        sound(hashes == shape.hashes.into(), "the number of hashes does not fit its size")?;
        Ok((shape, Load { capacity, rate, count }))
    }

    fn encode(&self, Load { capacity, rate, count }: Load) -> Vec<u8> {
        let fields = [1, capacity, rate.to_bits(), self.hashes.into(), self.bits(), count];
        fields.map(u64::to_le_bytes).concat()
    }

    fn settings(&self, load: Load) -> Vec<(&'static str, String)> {
        vec![("capacity", load.capacity.to_string()), ("rate", load.rate.to_string())]
    }
}
