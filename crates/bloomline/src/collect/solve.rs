//! From piles of hashes to a compact layer, on every core.
//!
//! The layer's size is known only when its last shard is solved, so its parts wait in a store.
//! Until then the threads may use the memory that the layer will take.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use super::piles::Piles;
use super::shards::{Shards, Solved};
use super::store::Store;
use crate::Result;
use crate::layer::compact::{Ribbons, table_entry};
use crate::layer::ribbon::GROUP;
use crate::layer::{Layer, Shape};
use crate::sizing::Plan;
use crate::sizing::compact::{RANGES, ribbons_for, shards_for};

/// The most memory for solved parts, and the most for threads beyond the layer's own.
const SPARE_BYTES: u64 = if cfg!(test) { 1 << 18 } else { 32 << 20 };
/// About a millisecond's work, which is worth a thread.
const KEYS_PER_THREAD: u64 = 50_000;

/// The shards of some neighbouring piles.
struct Part {
    number: usize,
    shards: Vec<Solved>,
    /// Where their ribbons are in the store.
    start: u64,
    len_bytes: usize,
}

/// A layer that holds the piles, at the rate of `plan` for that many keys or for its capacity,
/// whichever is more. `None` if they are empty.
pub(super) fn solve(piles: Piles, plan: Plan, directory: &Path) -> Result<Option<Layer>> {
    let threads = |keys| match keys / KEYS_PER_THREAD {
        ..2 => 1,
        most => thread::available_parallelism().map_or(1, |cores| most.min(cores.get() as u64)),
    };
    solve_on(threads, piles, plan, directory)
}

fn solve_on(
    threads: impl Fn(u64) -> u64,
    piles: Piles,
    plan: Plan,
    directory: &Path,
) -> Result<Option<Layer>> {
    if piles.len() == 0 {
        return Ok(None);
    }
    let plan_for = |keys: u64| Plan { capacity: keys.max(plan.capacity), ..plan };
    let likely_keys = estimate(&piles)?;
    let mut columns = plan_for(likely_keys.min(plan.max_capacity())).columns();
    loop {
        let likely = ribbons_for(likely_keys, columns);
        // A thread holds one pile, with room for as many repeats, and that pile's ribbons.
        let thread_bytes = (16 * likely_keys + likely.len_bytes()) / RANGES as u64 + (1 << 17);
        let threads = threads(likely_keys).min((likely.len_bytes() + SPARE_BYTES) / thread_bytes);
        let (parts, store) = solve_parts(&piles, likely, threads, directory)?;

        let keys = parts.iter().flat_map(|part| &part.shards).map(|shard| shard.keys).sum();
        plan_for(keys).check()?;
        // Where colliding hashes take much of the rate, the exact count may want another width.
        if std::mem::replace(&mut columns, plan_for(keys).columns()) == columns {
            drop(piles);
            return assemble(&parts, &store, likely, keys).map(Some);
        }
    }
}

/// About how many hashes are distinct, going by the longest pile. Exact if there are no repeats.
fn estimate(piles: &Piles) -> Result<u64> {
    let longest = (0..RANGES).max_by_key(|&pile| piles.len_of(pile)).unwrap_or(0);
    // Repeats could fill any number of shards, so a pile is spread over few.
    let shards = shards_for(piles.len()).clamp(RANGES as u32, 512 * RANGES as u32);
    let distinct = Shards::default().load(piles, longest..longest + 1, shards)?;
    Ok(piles.len().min(distinct * RANGES as u64))
}

fn solve_parts(
    piles: &Piles,
    likely: Ribbons,
    threads: u64,
    directory: &Path,
) -> Result<(Vec<Part>, Store)> {
    let len = RANGES.min(likely.shards as usize);
    let store = Mutex::new(Store::new(SPARE_BYTES.min(2 * likely.len_bytes()))?);
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<Part>> {
        let (mut shards, mut ribbons) = (Shards::default(), Vec::new());
        let solve = |number: usize| {
            shards.load(
                piles,
                number * RANGES / len..(number + 1) * RANGES / len,
                likely.shards,
            )?;
            ribbons.clear();
            let shards = shards.solve(likely.columns, &mut ribbons);
            let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
            let start = store.append(&ribbons, directory)?;
            Ok(Part { number, shards, start, len_bytes: ribbons.len() })
        };
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let parts: Result<_> = numbers.take_while(|&number| number < len).map(solve).collect();
        parts.inspect_err(|_| next.store(len, Relaxed))
    };
    let mut parts = thread::scope(|scope| -> Result<_> {
        // A thread that the system refuses leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut parts = work()?;
        for other in others {
            parts.extend(other.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?);
        }
        Ok(parts)
    })?;
    parts.sort_unstable_by_key(|part| part.number);
    Ok((parts, store.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

fn assemble(parts: &[Part], store: &Store, likely: Ribbons, keys: u64) -> Result<Layer> {
    let len_bytes: usize = parts.iter().map(|part| part.len_bytes).sum();
    let shape = Ribbons { groups: len_bytes as u64 / u64::from(likely.columns), ..likely };
    let mut layer = Layer::new(Shape::Compact(shape).checked(keys)?, keys, shape.rate())?;
    let (table, mut ribbons) = layer.memory.bytes_mut().split_at_mut(shape.table_bytes() as usize);
    let table: &mut [u64] = bytemuck::cast_slice_mut(table);

    let mut groups = 0;
    for (entry, shard) in table.iter_mut().zip(parts.iter().flat_map(|part| &part.shards)) {
        *entry = table_entry(groups, shard.system.seed);
        groups += u64::from(shard.system.slots / GROUP);
    }
    table[shape.shards as usize] = table_entry(groups, 0);
    for part in parts {
        store.read(part.start, ribbons.split_off_mut(..part.len_bytes).expect("it was counted"))?;
    }
    Ok(layer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;
    use crate::{Growth, Layout};

    fn solved(hashes: &[u64], threads: u64) -> Layer {
        let (layout, growth) = (Layout::Compact, Growth::Grows);
        let plan = Plan { layout, growth, capacity: 1, is_guess: false, rate: 0.01 };
        let (mut piles, directory) = (Piles::default(), std::env::temp_dir());
        piles.push(hashes, &directory).unwrap();
        let layer = solve_on(|_| threads, piles, plan, &directory).unwrap().unwrap();
        assert!(hashes.iter().all(|&hash| layer.contains(hash)));
        layer
    }

    #[test]
    fn a_spilled_set_gives_the_same_bytes_in_any_order_on_any_number_of_threads() {
        let mut hashes: Vec<u64> = (0..600_000).map(mix).collect();
        let expected = solved(&hashes, 1);
        assert!(expected.memory.bytes().len() as u64 > SPARE_BYTES && expected.len() == 600_000);
        hashes.reverse();
        assert!(solved(&hashes, 4).memory.bytes() == expected.memory.bytes());
    }

    #[test]
    fn hashes_that_crowd_into_one_shard_are_solved() {
        let hashes: Vec<u64> = (0..100_000).collect();
        assert!(solved(&hashes, 1).memory.bytes().len() < 110_000);
    }
}
