//! One thread's work on a compact layer: hashes into shards, and shards into ribbons.

use std::ops::Range;

use super::piles::Piles;
use crate::Result;
use crate::hash::GOLDEN;
use crate::layer::compact::shard_of;
use crate::layer::ribbon::{GROUP, Solver, System};
use crate::sizing::compact::{RANGES, groups_for};

/// The hashes that a shard has room for before its repeats are dropped.
const SHARD_ROOM: usize = 4096;
/// The seeds tried before a shard is given more slots.
const SEEDS_PER_SIZE: u8 = 8;

/// What the table needs to know of a solved shard.
#[derive(Clone, Copy, Debug)]
pub(super) struct Solved {
    pub(super) keys: u64,
    pub(super) system: System,
}

#[derive(Debug, Default)]
pub(super) struct Shards {
    hashes: Vec<Vec<u64>>,
    repeats: Repeats,
    solver: Solver,
}

impl Shards {
    /// Loads those of the layer's `shards` that `piles` cover, and returns their distinct hashes'
    /// number. Repeats are dropped on the way, so they take no memory.
    pub(super) fn load(&mut self, from: &Piles, piles: Range<usize>, shards: u32) -> Result<u64> {
        let shard_at = |pile: usize| (pile as u64 * u64::from(shards) / RANGES as u64) as usize;
        let first = shard_at(piles.start);
        self.hashes.resize_with(shard_at(piles.end) - first, || Vec::with_capacity(SHARD_ROOM));
        self.hashes.iter_mut().for_each(Vec::clear);
        for pile in piles {
            from.replay(pile, |run| {
                for &hash in run {
                    let shard = &mut self.hashes[shard_of(hash, shards) - first];
                    if shard.len() == shard.capacity() {
                        self.repeats.drop_from(shard);
                        shard.reserve(shard.len() / 2);
                    }
                    shard.push(hash);
                }
            })?;
        }
        self.hashes.iter_mut().for_each(|shard| self.repeats.drop_from(shard));
        Ok(self.hashes.iter().map(|shard| shard.len() as u64).sum())
    }

    /// Solves the loaded shards, and appends their ribbons to `out`.
    pub(super) fn solve(&mut self, columns: u32, out: &mut Vec<u8>) -> Vec<Solved> {
        let solve = |hashes: &Vec<u64>| {
            let keys = hashes.len() as u64;
            let mut system = System { slots: groups_for(keys) as u32 * GROUP, seed: 0 };
            while !self.solver.eliminate(hashes, system, columns) {
                system.seed = system.seed.wrapping_add(1);
                if system.seed.is_multiple_of(SEEDS_PER_SIZE) {
                    system.slots += (system.slots / 32).next_multiple_of(GROUP);
                }
            }
            self.solver.append_solution(out);
            Solved { keys, system }
        };
        self.hashes.iter().map(solve).collect()
    }
}

/// A table of places in a list of hashes, counted from 1. It is sparse, so that the first probe
/// nearly always settles a hash.
#[derive(Debug, Default)]
struct Repeats(Vec<u32>);

impl Repeats {
    #[inline(never)]
    fn drop_from(&mut self, hashes: &mut Vec<u64>) {
        let len = (6 * hashes.len()).next_power_of_two().max(2);
        self.0.clear();
        self.0.resize(len, 0);
        let (places, list, mut kept) = (&mut self.0[..], &mut hashes[..], 0);
        for at in 0..list.len() {
            let hash = list[at];
            let mut probe = (hash.wrapping_mul(GOLDEN) >> (64 - len.ilog2())) as usize;
            while places[probe] != 0 && list[places[probe] as usize - 1] != hash {
                probe = (probe + 1) & (len - 1);
            }
            if places[probe] == 0 {
                list[kept] = hash;
                kept += 1;
                places[probe] = kept as u32;
            }
        }
        hashes.truncate(kept);
    }
}
