//! What a description of a file has to say.

use std::fmt::Debug;

use bloomline::{Key, KeyRef, Result};
use bytemuck::Pod;

use crate::{Extent, value};

/// What a filter was sized for, and how much of that is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    /// The distinct keys that fit.
    pub capacity: u64,
    /// The rate when they are in.
    pub rate: f64,
    /// The adds that were new. Where the file stores no count, those since it was read.
    pub count: u64,
}

/// How a key becomes a hash.
pub trait Encoding: Copy + Debug + PartialEq + Send + Sync + 'static {
    /// The start of the key's positions.
    type Hash;

    /// Hashes a key, or fails with [`bloomline::Error::InvalidKey`]. `scratch` is spare room.
    fn hash(self, key: KeyRef<'_>, scratch: &mut Vec<u8>) -> Result<Self::Hash>;

    /// Hashes each key. An error holds the place of the key that caused it.
    fn hash_many<K: Key>(self, keys: &[K]) -> Result<Vec<Self::Hash>> {
        value::hash_each(keys, |key, scratch| self.hash(key, scratch))
    }
}

/// The shape of an array, and the header that stands before it in a file.
pub trait Format: Extent<Cursor: Pod + Send> + Clone + Debug + Send + Sync + 'static {
    /// How keys become bytes, which the file does not record.
    type Codec: Encoding<Hash = Self::Cursor>;

    /// The length of the header.
    const HEADER_BYTES: usize;

    /// Whether the header holds [`Load::count`].
    const HAS_COUNT: bool;

    /// Whether the header holds [`Load::rate`].
    const HAS_RATE: bool;

    /// Whether the user's own data may follow the array.
    const HAS_TRAILER: bool;

    /// The shape that the other program chooses.
    fn sized(capacity: u64, rate: f64) -> Result<Self>;

    /// Reads and checks the header at the start of `bytes`.
    fn decode(bytes: &[u8]) -> Result<(Self, Load)>;

    /// The header.
    fn encode(&self, load: Load) -> Vec<u8>;

    /// Beyond m and k, the names and values of what two filters must share to be merged.
    fn settings(&self, load: Load) -> Vec<(&'static str, String)>;
}
