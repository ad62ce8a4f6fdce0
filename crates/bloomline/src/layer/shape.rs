//! How a layer's memory is laid out, and how large it must be.

use super::blocked::MAX_BLOCKS;
use super::classic::Native;
use super::compact::Ribbons;
use super::counting::BLOCKS_PER_BLOCK;
use crate::memory::BLOCK_BYTES;
use crate::sizing::{blocked, classic, compact};
use crate::{Error, Layout, Result};

/// Everything needed to find a hash's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Blocked(Lines),
    Counting(Lines),
    Classic(Native),
    Compact(Ribbons),
}

/// A blocked array, in which each key touches `per_key` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lines {
    pub(crate) blocks: u64,
    pub(crate) per_key: u32,
}

impl Shape {
    /// The smallest layer of a layout that keeps `rate` when it has taken `capacity` new keys.
    pub(crate) fn sized(layout: Layout, capacity: u64, rate: f64) -> Result<Self> {
        let shape = match layout {
            Layout::Blocked => Self::Blocked(blocked::lines_for(capacity, rate)),
            Layout::Counting => Self::Counting(blocked::counting_lines_for(capacity, rate)),
            Layout::Classic => Self::Classic(classic::array_for(capacity, rate)),
            Layout::Compact => {
                Self::Compact(compact::ribbons_for(capacity, compact::columns_for(rate)))
            }
        };
        shape.checked(capacity)
    }

    /// Refuses a shape that `capacity` has made too large.
    pub(crate) fn checked(self, capacity: u64) -> Result<Self> {
        if !self.is_valid() {
            let expected =
                format!("low enough for a layer of 256 GiB (it needs {} bytes)", self.len_bytes());
            return Err(Error::setting("capacity", expected, capacity));
        }
        Ok(self)
    }

    /// Whether the kernels can work on this shape, which may have come from a file.
    pub(crate) fn is_valid(self) -> bool {
        match self {
            Self::Blocked(lines) | Self::Counting(lines) => {
                (1..=MAX_BLOCKS).contains(&lines.blocks)
                    && (1..=blocked::MAX_LINES).contains(&lines.per_key)
            }
            Self::Classic(array) => {
                (1..=MAX_BLOCKS * 512).contains(&array.bits)
                    && (1..=classic::MAX_HASHES).contains(&array.hashes)
            }
            Self::Compact(ribbons) => ribbons.is_valid(),
        }
    }

    /// The bits that lookups read.
    pub(crate) fn len_bits(self) -> u64 {
        match self {
            Self::Blocked(lines) | Self::Counting(lines) => lines.blocks * 512,
            Self::Classic(array) => array.bits,
            Self::Compact(ribbons) => ribbons.len_bytes() * 8,
        }
    }

    pub(crate) fn len_bytes(self) -> u64 {
        let bytes = self.len_bits().div_ceil(512) * BLOCK_BYTES as u64;
        match self {
            Self::Counting(_) => bytes * BLOCKS_PER_BLOCK as u64,
            _ => bytes,
        }
    }

    /// The [room](super::Layer::room) of an empty layer.
    pub(crate) fn room(self, capacity: u64) -> u64 {
        match self {
            Self::Counting(lines) => blocked::counting_max_ones(lines, capacity),
            Self::Compact(_) => 0,
            _ => capacity,
        }
    }

    /// The number of keys that most likely set `ones` bits.
    pub(crate) fn keys_behind(self, ones: u64) -> u64 {
        let bits_per_key = match self {
            Self::Blocked(lines) | Self::Counting(lines) => 8 * lines.per_key,
            Self::Classic(array) => array.hashes,
            Self::Compact(ribbons) => return 2 * ones / u64::from(ribbons.columns),
        };
        classic::keys_behind(ones, self.len_bits(), bits_per_key)
    }
}
