//! Adding to a layer, and keeping count of its room.

use super::blocked::{self, line_hash};
use super::counting::Counters;
use super::{Layer, Lines, Shape, classic};
use crate::batch::{count, hash_all, prefetched};
use crate::simd::dispatch;
use crate::{Error, Key, Result};

impl Layer {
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
                let hashes = prefetched(keys).map(hash);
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
