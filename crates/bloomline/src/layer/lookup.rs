//! Asking a layer: each call chooses the kernel for its shape.

use super::blocked::{self, line_hash};
use super::{Layer, Shape, classic};
use crate::batch::{hash_all, prefetched, refine};
use crate::memory::BLOCK_BYTES;
use crate::{Key, Result};

impl Layer {
    #[inline(always)]
    pub(crate) fn contains(&self, hash: u64) -> bool {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) if lines.per_key == 1 => {
                blocked::contains(self.isa, self.bits(lines), hash)
            }
            _ => self.contains_spread(hash),
        }
    }

    fn contains_spread(&self, hash: u64) -> bool {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => (0..lines.per_key)
                .all(|line| blocked::contains(self.isa, self.bits(lines), line_hash(hash, line))),
            Shape::Classic(array) => classic::contains(&array, self.memory.bytes(), hash),
            Shape::Compact(ribbons) => ribbons.contains(self.isa, self.memory.bytes(), hash),
        }
    }

    /// Passes `visit` the offset of each byte that [`contains`](Self::contains) might read,
    /// before it is read. One byte stands for its whole block, and the ends of a ribbon's window
    /// for what lies between.
    pub(crate) fn touches(&self, hash: u64, visit: impl FnMut(usize) -> Result<()>) -> Result<()> {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => (0..lines.per_key)
                .map(|line| {
                    blocked::block_index(line_hash(hash, line), lines.blocks as usize) * BLOCK_BYTES
                })
                .try_for_each(visit),
            Shape::Classic(array) => classic::positions(&array, hash)
                .map(|position| (position / 8) as usize)
                .try_for_each(visit),
            Shape::Compact(ribbons) => ribbons.touches(self.memory.bytes(), hash, visit),
        }
    }

    /// Answers for each key, hashing on the way where the kernel can.
    pub(crate) fn contains_keys<K: Key>(
        &self,
        keys: &[K],
        hash: impl Fn(&K) -> u64,
        answers: &mut [bool],
    ) {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) if lines.per_key == 1 => {
                blocked::contains_many(self.isa, self.bits(lines), keys, hash, answers);
            }
            Shape::Classic(array) => {
                let hashes = prefetched(keys).map(hash);
                classic::contains_many(&array, self.memory.bytes(), hashes, answers);
            }
            Shape::Compact(ribbons) => {
                ribbons.contains_many(self.isa, self.memory.bytes(), keys, hash, answers);
            }
            _ => self.contains_many(&hash_all(keys, hash), answers),
        }
    }

    pub(crate) fn contains_many(&self, hashes: &[u64], answers: &mut [bool]) {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => {
                answers.fill(true);
                for line in 0..lines.per_key {
                    refine(hashes, answers, true, |hashes, answers| {
                        blocked::contains_many(
                            self.isa,
                            self.bits(lines),
                            hashes,
                            |&h| line_hash(h, line),
                            answers,
                        );
                    });
                }
            }
            Shape::Classic(array) => {
                classic::contains_many(&array, self.memory.bytes(), hashes, answers)
            }
            Shape::Compact(_) => self.contains_keys(hashes, |&hash| hash, answers),
        }
    }
}
