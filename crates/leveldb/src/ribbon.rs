//! A filter's bytes: the columns of one ribbon end to end, then a mark. See `docs/leveldb.md`.
//!
//! A filter of 36 keys has no bit to spare, so its length and its mark say everything about it.

use std::cell::Cell;

use bloomline::engine::ribbon::{Packed, Solver, System};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) const MAX_COLUMNS: u32 = 16;

/// A square system is solved by 29% of seeds, so one in 85 fails all these and loses a column.
const SEEDS: u8 = 13;
/// The mark of a filter that matches every key. Those of ribbons follow it.
const MATCHES_ALL: u8 = 31;
/// No filter has fewer before its mark.
const LEAST_BYTES: usize = 8;
/// A thread keeps its memory for the next filter, unless it was for more keys than this.
const KEPT_KEYS: usize = 1 << 14;

/// `None` if a column would be too long.
#[inline]
fn shape(len_bytes: usize, columns: u32, seed: u8) -> Option<Packed> {
    let even = u32::try_from(len_bytes).ok()?.checked_mul(8)? / columns;
    // A long band needs slack to be solved. The last column pays for it by being cut short.
    let slack = match even {
        ..352 => 0,
        352..1536 => (even - 256) / 96,
        1536..6144 => even / 32,
        _ => even / 10,
    };
    Some(Packed { columns, system: System { slots: even.checked_add(slack)?, seed } })
}

fn mark_of(shape: Packed) -> u8 {
    MATCHES_ALL + 1 + (shape.columns as u8 - 1) * SEEDS + shape.system.seed
}

#[inline]
fn shape_of(filter: &[u8]) -> Option<Packed> {
    let (mark, bits) = filter.split_last()?;
    let code = mark.checked_sub(MATCHES_ALL + 1)?;
    let columns = u32::from(code / SEEDS) + 1;
    if columns > MAX_COLUMNS || bits.len() < LEAST_BYTES {
        return None;
    }
    shape(bits.len(), columns, code % SEEDS)
}

#[inline]
pub(crate) fn may_match(key: &[u8], filter: &[u8]) -> bool {
    shape_of(filter).is_none_or(|shape| shape.contains(filter, xxh3_64(key)))
}

/// The memory in which filters are made.
#[derive(Default)]
pub(crate) struct Writer {
    hashes: Vec<u64>,
    solver: Solver,
    solution: Vec<u8>,
}

impl Writer {
    /// Lends `write` a writer that holds the keys.
    pub(crate) fn with<R>(
        keys: impl IntoIterator<Item: AsRef<[u8]>>,
        write: impl FnOnce(&mut Self) -> R,
    ) -> R {
        thread_local!(static KEPT: Cell<Option<Box<Writer>>> = const { Cell::new(None) });
        // A database that closes as its thread ends may find the kept one gone.
        let mut writer = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
        writer.hashes.clear();
        writer.hashes.extend(keys.into_iter().map(|key| xxh3_64(key.as_ref())));
        let is_kept = writer.keys() <= KEPT_KEYS;
        let written = write(&mut writer);
        if is_kept {
            _ = KEPT.try_with(|kept| kept.set(Some(writer)));
        }
        written
    }

    /// Counting repeats.
    pub(crate) fn keys(&self) -> usize {
        self.hashes.len()
    }

    /// Fills a zeroed `filter` with as many columns as fit and can be solved.
    pub(crate) fn write(&mut self, filter: &mut [u8]) {
        let Some((mark, bits)) = filter.split_last_mut() else { return };
        // LevelDB sorts its keys, so the versions of one are neighbours.
        self.hashes.dedup();
        let len_bytes = bits.len();
        let most = len_bytes.saturating_mul(8) / self.hashes.len().max(1);
        let solved = (1..=most.min(MAX_COLUMNS as usize) as u32)
            .rev()
            .flat_map(|columns| (0..SEEDS).filter_map(move |seed| shape(len_bytes, columns, seed)))
            .find(|shape| self.solver.eliminate(&self.hashes, shape.system, shape.columns));
        *mark = solved.map_or(MATCHES_ALL, mark_of);
        if let Some(shape) = solved {
            self.solution.clear();
            self.solver.append_solution(&mut self.solution);
            shape.write(&self.solution, bits);
        }
    }
}
