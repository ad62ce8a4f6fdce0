//! Other systems' Bloom filters, bit for bit.
//!
//! Each system stores the textbook array of m bits, so each module here only describes a hash,
//! a sequence of positions and a header to [`bloomline::engine::classic`]. Errors are
//! [`bloomline::Error`]s.

mod bitmap;
pub mod dcso;
pub mod file;
pub mod fill;
pub mod guava;
pub mod leveldb;
mod modulus;
mod murmur3;
pub mod redisbloom;
pub mod redisson;
mod value;

pub use bitmap::{Bitmap, Extent};

use bloomline::{Error, Result};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/other-systems.md")]
struct Manual;

/// The k of the smallest rate that a double holds. No real filter has more.
const MAX_HASHES: u32 = 1075;

/// Refuses stored data unless a condition `holds`.
fn sound(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(otherwise.to_owned())) }
}

/// Refuses a setting unless it is `valid`.
fn require(valid: bool, name: &'static str, expected: &str, found: impl ToString) -> Result<()> {
    if valid {
        return Ok(());
    }
    Err(Error::Setting { name, expected: expected.to_owned(), found: found.to_string() })
}

fn require_rate(rate: f64) -> Result<()> {
    require(rate > 0.0 && rate < 1.0, "the rate", "above 0 and below 1", rate)
}

/// The first bytes of a header.
fn header<const LEN: usize>(bytes: &[u8]) -> Result<&[u8; LEN]> {
    bytes.first_chunk().ok_or_else(|| Error::Damaged("it is cut short in its header".to_owned()))
}

/// The textbook's m, rounded down. The order of the operations is Guava's, DCSO's and Redisson's.
fn textbook_bits(capacity: u64, rate: f64) -> Result<u64> {
    use std::f64::consts::LN_2;
    require(capacity > 0, "the capacity", "at least 1", capacity)?;
    require_rate(rate)?;
    let bits = (-(capacity as f64) * rate.ln() / (LN_2 * LN_2)) as u64;
    require(bits > 0, "the rate", "strict enough to need one bit at this capacity", rate)?;
    Ok(bits)
}
