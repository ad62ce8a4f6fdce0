//! Guava's `BloomFilter`, as `writeTo` and `readFrom` have it.
//!
//! ```
//! use bloomline_compat::guava::{Codec, Filter};
//!
//! // BloomFilter.create(Funnels.stringFunnel(UTF_8), 1000, 0.01)
//! let mut filter = Filter::new(Codec::Utf8, 1000, 0.01)?;
//! filter.insert("a@example.org")?;
//! let mut file = Vec::new();
//! filter.write(&mut file)?;
//! assert!(Filter::read(Codec::Utf8, &file[..])?.contains("a@example.org"));
//! # Ok::<(), bloomline::Error>(())
//! ```

use std::f64::consts::LN_2;
use std::fmt;
use std::str::FromStr;

use bloomline::engine::classic::Scheme;
use bloomline::{Error, KeyRef, Result};

use crate::file::{Encoding, Format, Load};
use crate::modulus::Modulus;
use crate::{Extent, murmur3, require, sound, textbook_bits, value};

/// A filter in Guava's format.
///
/// The file records no capacity or rate, only m and k, and each k stands for rates within a
/// factor of two. A filter that was read keeps the strictest of those (0.55% for k = 7), and so
/// is [full](Error::Full) somewhat early, until [`with_rate`](Self::with_rate) names the true one.
pub type Filter = crate::file::Filter<Guava>;

/// The Java side's funnel. The file does not record it, and the wrong one loses keys.
///
/// The codecs for numbers take integers and decimal text alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `utf8`: `stringFunnel(UTF_8)`.
    Utf8,
    /// `bytes`: `byteArrayFunnel()`.
    Bytes,
    /// `utf16`: `unencodedCharsFunnel()`. Keys are still given as UTF-8.
    Utf16,
    /// `long`: `longFunnel()`.
    Long,
    /// `int`: `integerFunnel()`.
    Int,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 5] = [Self::Utf8, Self::Bytes, Self::Utf16, Self::Long, Self::Int];
}

impl Encoding for Codec {
    type Hash = [u64; 2];

    #[inline]
    fn hash(self, key: KeyRef<'_>, scratch: &mut Vec<u8>) -> Result<Self::Hash> {
        Ok(match self {
            Self::Utf8 | Self::Bytes => {
                let (hash, is_ascii) = murmur3::hash(value::bytes(key)?);
                if !is_ascii && self == Self::Utf8 {
                    value::string(key)?;
                }
                hash
            }
            Self::Utf16 => {
                let text = value::bytes(key)?;
                scratch.clear();
                if text.is_ascii() {
                    scratch.extend(text.iter().flat_map(|&byte| [byte, 0]));
                } else {
                    scratch.extend(value::string(key)?.encode_utf16().flat_map(u16::to_le_bytes));
                }
                murmur3::hash(scratch).0
            }
            Self::Long => murmur3::hash(&value::long(key)?.to_le_bytes()).0,
            Self::Int => murmur3::hash(&value::int(key)?.to_le_bytes()).0,
        })
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        value::codec_named(&Self::ALL, name)
    }
}

/// The strategy, m and k of a Guava filter.
#[derive(Clone, Copy, Debug)]
pub struct Guava {
    /// `MURMUR128_MITZ_64`, which `create` uses, and not the older `MURMUR128_MITZ_32`.
    is_wide: bool,
    bits: Modulus,
    hashes: u8,
}

impl Scheme for Guava {
    type Cursor = [u64; 2];

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes.into()
    }

    #[inline(always)]
    fn next(&self, [x, y]: &mut Self::Cursor) -> u64 {
        if self.is_wide {
            let sum = std::mem::replace(x, x.wrapping_add(*y));
            return self.bits.reduce(sum & (u64::MAX >> 1));
        }
        // The low half of x is the running sum, and the high half its step.
        let sum = (*x as i32).wrapping_add((*x >> 32) as i32);
        *x = *x >> 32 << 32 | u64::from(sum.cast_unsigned());
        self.bits.reduce((sum ^ sum >> 31) as u64)
    }

    /// The words are big-endian.
    #[inline(always)]
    fn locate(position: u64) -> (usize, u8) {
        ((position / 8) as usize ^ 7, 1 << (position % 8))
    }
}

impl Extent for Guava {
    fn bits(&self) -> u64 {
        self.bits.get()
    }
}

impl Format for Guava {
    type Codec = Codec;
    const HEADER_BYTES: usize = 6;
    const HAS_COUNT: bool = false;
    const HAS_RATE: bool = false;
    const HAS_TRAILER: bool = false;

    fn sized(capacity: u64, rate: f64) -> Result<Self> {
        let (words, hashes) = (textbook_bits(capacity, rate)?.div_ceil(64), hashes_for(rate));
        require(words < 1 << 31, "a Guava filter's size", "under 2^31 words", words)?;
        require(hashes < 256, "a Guava filter's rate", "at least 2^-255", format!("{rate:e}"))?;
        Ok(Self { is_wide: true, bits: Modulus::new(words * 64), hashes: hashes as u8 })
    }

    fn decode(bytes: &[u8]) -> Result<(Self, Load)> {
        let &[strategy, hashes, ref words @ ..] = crate::header::<6>(bytes)?;
        let words = i32::from_be_bytes(*words);
        let is_serialized = [strategy, hashes] == [0xac, 0xed];
        sound(!is_serialized, "it is a serialized Java object, and not what writeTo writes")?;
        sound(strategy <= 1, "its first byte is not one of Guava's two strategies")?;
        sound(hashes > 0 && words > 0, "its header has no hashes or no bits")?;
        let shape = Self { is_wide: strategy == 1, bits: Modulus::new(words as u64 * 64), hashes };
        // Any stricter rate rounds to a larger k.
        let rate = (-f64::from(hashes) - 0.5).exp2();
        let gauge = shape.gauge();
        Ok((shape, Load { capacity: gauge.keys(gauge.ones_at(rate)), rate, count: 0 }))
    }

    fn encode(&self, _: Load) -> Vec<u8> {
        [&[self.is_wide.into(), self.hashes], &((self.bits() / 64) as u32).to_be_bytes()[..]]
            .concat()
    }

    fn settings(&self, _: Load) -> Vec<(&'static str, String)> {
        let width = if self.is_wide { 64 } else { 32 };
        vec![("strategy", format!("MURMUR128_MITZ_{width}"))]
    }
}

impl Guava {
    fn capacity_at(self, rate: f64) -> u64 {
        if hashes_for(rate) == self.hashes() {
            // The largest capacity for which `create` chooses this array.
            return ((self.bits() + 1) as f64 * LN_2 * LN_2 / -rate.ln()) as u64;
        }
        self.gauge().keys(self.gauge().ones_at(rate))
    }
}

impl Filter {
    /// Says at what rate the filter is full, which its file does not.
    pub fn with_rate(mut self, rate: f64) -> Result<Self> {
        crate::require_rate(rate)?;
        self.load = Load { capacity: self.bitmap.shape().capacity_at(rate), rate, ..self.load };
        (self.knows_rate, self.spare_bits) = (true, None);
        Ok(self)
    }
}

/// As in Guava 33.6. Guava 31 derives k from m, and gets one less for some tiny filters.
fn hashes_for(rate: f64) -> u32 {
    ((-rate.ln() / LN_2).round() as u32).max(1)
}
