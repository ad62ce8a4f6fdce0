//! One array of bits with a capacity and a rate. A layer sees only hashes.

pub(crate) mod blocked;
pub mod classic;
pub(crate) mod compact;
mod counting;
mod lanes;
mod load;
mod parity;
pub mod ribbon;
mod shape;

use self::blocked::line_hash;
use self::counting::Counters;
pub(crate) use self::load::Combine;
pub(crate) use self::shape::{Lines, Shape};
use crate::batch::{count, hash_all, refine};
use crate::memory::{BLOCK_BYTES, Block, Memory};
use crate::simd::{Isa, dispatch};
use crate::{Error, Key, Result};

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub(crate) shape: Shape,
    pub(crate) capacity: u64,
    /// The share of the filter's rate that this layer may use.
    pub(crate) rate: f64,
    /// How many more new keys fit. A counting layer, whose keys come and go, keeps here how many
    /// more bits may be set: a count of keys would drift.
    pub(crate) room: u64,
    pub(crate) memory: Memory,
    isa: Isa,
}

impl Layer {
    pub(crate) fn new(shape: Shape, capacity: u64, rate: f64) -> Result<Self> {
        Ok(Self::over(Memory::zeroed(shape.len_bytes())?, shape, capacity, rate))
    }

    /// A layer with all its room, over memory of the shape's length.
    pub(crate) fn over(memory: Memory, shape: Shape, capacity: u64, rate: f64) -> Self {
        Self { shape, capacity, rate, room: shape.room(capacity), memory, isa: Isa::chosen() }
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        Ok(Self { memory: self.memory.try_clone()?, ..*self })
    }

    pub(crate) fn clear(&mut self) {
        self.memory.bytes_mut().fill(0);
        self.room = self.shape.room(self.capacity);
    }

    /// The keys that were new when they came.
    pub(crate) fn len(&self) -> u64 {
        let used = self.shape.room(self.capacity).saturating_sub(self.room);
        match self.shape {
            Shape::Counting(_) => self.shape.keys_behind(used),
            Shape::Compact(_) => self.capacity,
            _ => used,
        }
    }

    pub(crate) fn is_counting(&self) -> bool {
        matches!(self.shape, Shape::Counting(_))
    }

    /// Whether it was made from all its keys at once, and takes no more.
    pub(crate) fn is_solved(&self) -> bool {
        matches!(self.shape, Shape::Compact(_))
    }

    /// The blocks that lookups read, if the layer is made of blocks.
    pub(crate) fn blocks(&self) -> Option<&[Block]> {
        match self.shape {
            Shape::Blocked(lines) | Shape::Counting(lines) => Some(self.bits(lines)),
            _ => None,
        }
    }

    #[inline]
    fn bits(&self, lines: Lines) -> &[Block] {
        &self.memory.blocks()[..lines.blocks as usize]
    }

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
                let hashes = classic::prefetched(keys).map(hash);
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

    /// Returns whether the key was new. The caller has seen to it that a new key has room.
    #[inline(always)]
    pub(crate) fn insert(&mut self, hash: u64) -> bool {
        match self.shape {
            Shape::Blocked(Lines { per_key: 1, .. }) => {
                let new = blocked::insert(self.isa, self.memory.blocks_mut(), hash);
                self.room -= u64::from(new);
                new
            }
            _ => self.insert_spread(hash),
        }
    }

    fn insert_spread(&mut self, hash: u64) -> bool {
        let spent = match self.shape {
            Shape::Blocked(lines) => (0..lines.per_key)
                .fold(false, |new, line| {
                    blocked::insert(self.isa, self.memory.blocks_mut(), line_hash(hash, line)) | new
                })
                .into(),
            Shape::Counting(lines) => {
                let mut counters = Counters::new(self.memory.blocks_mut(), lines.per_key);
                dispatch!(self.isa, _ => counters.increment(hash))
            }
            Shape::Classic(array) => classic::insert(&array, self.memory.bytes_mut(), hash).into(),
            // It has no room, so it is given only keys that it holds.
            Shape::Compact(_) => 0,
        };
        self.room -= spent;
        spent > 0
    }

    /// Whether one more new key might not fit.
    pub(crate) fn is_full(&self) -> bool {
        match self.shape {
            Shape::Counting(lines) => self.room < 8 * u64::from(lines.per_key),
            _ => self.room == 0,
        }
    }

    /// Whether a batch of this length cannot overflow the layer. A counting one never knows.
    #[inline]
    pub(crate) fn has_room_for(&self, keys: usize) -> bool {
        keys as u64 <= self.room && !self.is_counting()
    }

    /// [`insert_many`](Self::insert_many), hashing on the way where the kernel can.
    pub(crate) fn insert_keys<K: Key>(
        &mut self,
        keys: &[K],
        hash: impl Fn(&K) -> u64,
        new: &mut [bool],
    ) -> Result<()> {
        match self.shape {
            Shape::Blocked(Lines { per_key: 1, .. }) => {
                blocked::insert_many(self.isa, self.memory.blocks_mut(), keys, hash, new);
            }
            Shape::Classic(array) => {
                let hashes = classic::prefetched(keys).map(hash);
                classic::insert_many(&array, self.memory.bytes_mut(), hashes, new);
            }
            _ => return self.insert_many(&hash_all(keys, hash), new),
        }
        self.room -= count(new) as u64;
        Ok(())
    }

    /// Adds the hashes in order, with exactly the answers of one [`insert`](Self::insert) each.
    /// There must be room for all, except in a counting layer, which stops when it is full.
    pub(crate) fn insert_many(&mut self, hashes: &[u64], new: &mut [bool]) -> Result<()> {
        match self.shape {
            Shape::Blocked(Lines { per_key: 1, .. }) => {
                blocked::insert_many(self.isa, self.memory.blocks_mut(), hashes, |&h| h, new);
            }
            Shape::Blocked(lines) => {
                // Key by key, not line by line, or the answers would depend on the batch.
                let per_key = lines.per_key as usize;
                let mut spread = vec![0; hashes.len() * per_key];
                for line in 0..lines.per_key {
                    let line_hashes = hash_all(hashes, |&hash| line_hash(hash, line));
                    for (key, hash) in spread.chunks_exact_mut(per_key).zip(line_hashes) {
                        key[line as usize] = hash;
                    }
                }
                let mut changed = vec![false; spread.len()];
                blocked::insert_many(
                    self.isa,
                    self.memory.blocks_mut(),
                    &spread,
                    |&h| h,
                    &mut changed,
                );
                for (new, changed) in new.iter_mut().zip(changed.chunks_exact(per_key)) {
                    *new = changed.iter().fold(false, |any, &line| any | line);
                }
            }
            Shape::Counting(lines) => return self.count_many(lines, hashes, new),
            Shape::Classic(array) => {
                classic::insert_many(&array, self.memory.bytes_mut(), hashes, new);
            }
            Shape::Compact(_) => new.fill(false),
        }
        self.room -= count(new) as u64;
        Ok(())
    }

    fn count_many(&mut self, lines: Lines, hashes: &[u64], new: &mut [bool]) -> Result<()> {
        const AHEAD: usize = 8;
        let mut index = 0;
        while index < hashes.len() {
            if self.is_full() && !self.contains(hashes[index]) {
                return Err(Error::Full { capacity: self.capacity, index });
            }
            // So many fit even if each sets all its bits.
            let sure = (self.room / (8 * u64::from(lines.per_key))).max(1);
            let run = index..(hashes.len() as u64).min(index as u64 + sure) as usize;
            let mut counters = Counters::new(self.memory.blocks_mut(), lines.per_key);
            let new = &mut *new;
            index = run.end;
            self.room -= dispatch!(self.isa, _ => {
                let mut spent = 0;
                for at in run {
                    if let Some(&ahead) = hashes.get(at + AHEAD) {
                        counters.prefetch(ahead);
                    }
                    let set = counters.increment(hashes[at]);
                    (new[at], spent) = (set > 0, spent + set);
                }
                spent
            });
        }
        Ok(())
    }

    /// Takes back one add from a counting layer. False if the layer does not hold the hash.
    pub(crate) fn decrement(&mut self, hash: u64) -> bool {
        match self.shape {
            Shape::Counting(lines) if self.contains(hash) => {
                let mut counters = Counters::new(self.memory.blocks_mut(), lines.per_key);
                self.room += dispatch!(self.isa, _ => counters.decrement(hash));
                true
            }
            _ => false,
        }
    }
}
