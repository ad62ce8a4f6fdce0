//! Redisson's `RBloomFilter`, from 3.6 on: a Redis string of bits, and a hash of settings.
//!
//! ```
//! use bloomline_compat::redisson::{Bitmap, Codec, Shape};
//!
//! let shape = Shape::for_capacity(100, 0.03)?;
//! let hello = Codec::Kryo5.hash("hello")?;
//! // The offsets for SETBIT, GETBIT and BITFIELD.
//! assert_eq!(shape.positions(hello).collect::<Vec<_>>(), [140, 205, 400, 465, 660]);
//!
//! // Or the whole string, built here.
//! let mut bitmap = Bitmap::zeroed(shape)?;
//! bitmap.insert(hello);
//! assert_eq!(bitmap.bytes()[140 / 8], 0x80 >> (140 % 8));
//! # Ok::<(), bloomline::Error>(())
//! ```

mod codec;

use std::f64::consts::LN_2;

use bloomline::Result;
use bloomline::engine::classic::{self, Scheme};
use highway::{HighwayHash, HighwayHasher};

use crate::modulus::Modulus;
use crate::{Extent, MAX_HASHES, require, textbook_bits};
pub use codec::Codec;

/// The longest array that Redisson accepts.
const MAX_BITS: u64 = 4_294_967_294;

/// A local copy of the Redis string, in the bit order of `SETBIT`.
pub type Bitmap = crate::Bitmap<Shape>;

/// The 128-bit HighwayHash of an encoded key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hash {
    sum: u64,
    /// Added to the sum in turn.
    steps: [u64; 2],
}

impl Hash {
    /// Hashes bytes that a [`Codec`] has already encoded.
    pub fn of(encoded: &[u8]) -> Self {
        const KEY: highway::Key = highway::Key([
            0x9e37_79b9_7f4a_7c15,
            0xf39c_c060_5ced_c834,
            0x1082_276b_f3a2_7251,
            0xf86c_6a11_d0c1_8e95,
        ]);
        let [first, second] = HighwayHasher::new(KEY).hash128(encoded);
        Self { sum: first, steps: [second, first] }
    }

    /// The two halves of the hash.
    pub fn words(self) -> [u64; 2] {
        [self.sum, self.steps[0]]
    }
}

/// The `size` and `hashIterations` of a filter. Its [`Extent`] gives its length and fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    bits: Modulus,
    hashes: u32,
}

impl Shape {
    /// The shape of an existing filter. Take it from the server's settings and never recompute it,
    /// as logarithms differ in their last place.
    pub fn new(bits: u64, hashes: u32) -> Result<Self> {
        let range = "from 1 to 4294967294 bits (about 448M keys at 1%)";
        require((1..=MAX_BITS).contains(&bits), "a Redisson filter's size", range, bits)?;
        require((1..=MAX_HASHES).contains(&hashes), "hashIterations", "from 1 to 1075", hashes)?;
        Ok(Self { bits: Modulus::new(bits), hashes })
    }

    /// The shape that `tryInit` chooses.
    pub fn for_capacity(capacity: u64, rate: f64) -> Result<Self> {
        let bits = textbook_bits(capacity, rate)?;
        Self::new(bits, ((bits as f64 / capacity as f64 * LN_2).round() as u32).max(1))
    }

    /// The k bit offsets of a key.
    pub fn positions(&self, hash: Hash) -> impl Iterator<Item = u64> {
        classic::positions(self, hash)
    }
}

impl Scheme for Shape {
    type Cursor = Hash;

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn next(&self, hash: &mut Hash) -> u64 {
        let Hash { sum, steps: [now, later] } = *hash;
        *hash = Hash { sum: sum.wrapping_add(now), steps: [later, now] };
        self.bits.reduce(sum & (u64::MAX >> 1))
    }

    #[inline(always)]
    fn locate(position: u64) -> (usize, u8) {
        ((position / 8) as usize, 0x80 >> (position % 8))
    }
}

impl Extent for Shape {
    fn bits(&self) -> u64 {
        self.bits.get()
    }
}

/// The key of the settings of the filter whose bits are at `name`.
pub fn config_key(name: &str) -> String {
    if name.contains('{') { format!("{name}:config") } else { format!("{{{name}}}:config") }
}

/// A rate as Java prints it, for the `falseProbability` field. `str::parse` reads it back.
pub fn rate_text(rate: f64) -> String {
    if rate >= 1e-3 {
        return rate.to_string();
    }
    let text = format!("{rate:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}
