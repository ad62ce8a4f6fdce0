//! A filter's bytes: the columns of one ribbon end to end, then a mark. See `docs/leveldb.md`.
//!
//! A filter of 36 keys has no bit to spare, so its length and its mark say everything about it.

use std::cell::RefCell;
use std::ops::Range;

use bloomline::engine::ribbon::{Equation, GROUP, Solver, System, WIDTH};

pub(crate) const MAX_COLUMNS: u32 = 16;

/// A square system is solved by 29% of seeds, so one in 85 fails all these and loses a column.
const SEEDS: u8 = 13;
/// The mark of a filter that matches every key. Those of ribbons follow it.
const MATCHES_ALL: u8 = 31;
/// No filter has fewer before its mark.
const LEAST_BYTES: usize = 8;
/// A thread keeps its solver's memory for the next filter, unless it was for more keys than this.
const KEPT_KEYS: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Shape {
    columns: u32,
    system: System,
}

impl Shape {
    /// `None` if a column would be too long.
    #[inline]
    fn new(len_bytes: usize, columns: u32, seed: u8) -> Option<Self> {
        let even = u32::try_from(len_bytes).ok()?.checked_mul(8)? / columns;
        // A long band needs slack to be solved. The last column pays for it by being cut short.
        let slack = match even {
            ..1536 => even.saturating_sub(256) / 96,
            1536..6144 => even / 32,
            _ => even / 10,
        };
        Some(Self { columns, system: System { slots: even.checked_add(slack)?, seed } })
    }

    fn mark(self) -> u8 {
        MATCHES_ALL + 1 + (self.columns as u8 - 1) * SEEDS + self.system.seed
    }

    #[inline]
    fn marked(len_bytes: usize, mark: u8) -> Option<Self> {
        let code = mark.checked_sub(MATCHES_ALL + 1)?;
        let columns = u32::from(code / SEEDS) + 1;
        if columns > MAX_COLUMNS || len_bytes < LEAST_BYTES {
            return None;
        }
        Self::new(len_bytes, columns, code % SEEDS)
    }

    /// Lays the solver's groups out column by column, as far as `bits` go.
    fn pack(self, solution: &[u8], bits: &mut [u8]) {
        for (group, first_slot) in
            solution.chunks(self.columns as usize).zip((0..).step_by(GROUP as usize))
        {
            for (column, &slots) in group.iter().enumerate() {
                let at = column * self.system.slots as usize + first_slot;
                let spread = (u16::from(slots) << (at % 8)).to_le_bytes();
                bits.iter_mut().skip(at / 8).zip(spread).for_each(|(byte, part)| *byte |= part);
            }
        }
    }
}

/// Overwrites `filter` with as many columns as fit and can be solved.
pub(crate) fn write(mut hashes: Vec<u64>, filter: &mut [u8]) {
    thread_local!(static SOLVER: RefCell<Solver> = RefCell::default());
    // LevelDB sorts its keys, so the versions of one are neighbours.
    hashes.dedup();
    let mut write = |solver: &mut Solver| write_with(solver, &hashes, filter);
    // A database that closes as its thread ends may find the solver gone.
    if hashes.len() > KEPT_KEYS || SOLVER.try_with(|kept| write(&mut kept.borrow_mut())).is_err() {
        write(&mut Solver::default());
    }
}

fn write_with(solver: &mut Solver, hashes: &[u64], filter: &mut [u8]) {
    filter.fill(0);
    let Some((mark, bits)) = filter.split_last_mut() else { return };
    let len_bytes = bits.len();
    let most = (len_bytes.saturating_mul(8) / hashes.len().max(1)).min(MAX_COLUMNS as usize) as u32;
    let solved = (1..=most)
        .rev()
        .flat_map(|columns| (0..SEEDS).filter_map(move |seed| Shape::new(len_bytes, columns, seed)))
        .find(|shape| solver.eliminate(hashes, shape.system, shape.columns));
    *mark = solved.map_or(MATCHES_ALL, Shape::mark);
    if let Some(shape) = solved {
        let mut solution = Vec::new();
        solver.append_solution(&mut solution);
        shape.pack(&solution, bits);
    }
}

#[inline]
pub(crate) fn may_match(hash: u64, filter: &[u8]) -> bool {
    let Some((&mark, bits)) = filter.split_last() else { return true };
    let Some(Shape { columns, system }) = Shape::marked(bits.len(), mark) else { return true };
    let (equation, slots) = (Equation::new(hash, system), u64::from(system.slots));
    let span = (slots - equation.start).min(WIDTH.into());
    let passes = |column| {
        let at = u64::from(column) * slots + equation.start;
        at + span > 8 * bits.len() as u64 || equation.holds(column, word_at(filter, at))
    };
    // A branch on each column would be a coin toss. One on the first few seldom surprises.
    let all_pass = |columns: Range<u32>| columns.fold(true, |all, column| all & passes(column));
    all_pass(0..columns.min(3)) && all_pass(3..columns)
}

/// Up to 64 bits from bit `at` on, in a filter of nine bytes or more.
#[inline]
fn word_at(filter: &[u8], at: u64) -> u64 {
    match filter[(at / 8) as usize..].first_chunk::<9>() {
        Some(&[ref low @ .., high]) => {
            u64::from_le_bytes(*low) >> (at % 8) | u64::from(high) << 1 << (63 - at % 8)
        }
        None => {
            let last = filter.last_chunk().expect("the filter has nine bytes");
            u64::from_le_bytes(*last) >> (at - 8 * (filter.len() as u64 - 8))
        }
    }
}
