//! Gaussian elimination on a band, with the equations in order of their starts.
//!
//! Each equation in turn takes its lowest slot as its pivot, and is added to the later ones that
//! have that slot. Those are neighbours in memory, so one vector step clears eight of them.

use std::array;

use super::{GROUP, MAX_COLUMNS, System, check_mask};
use crate::simd::{Isa, dispatch};

const LANES: usize = 8;
/// The start of a lane without an equation, which no pivot reaches.
const NEVER: i64 = i64::MAX;

/// Eight equations. Slot s is bit s % 64 of a row, so that rows add up without shifting.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Equations {
    rows: [u64; LANES],
    checks: [u64; LANES],
    starts: [i64; LANES],
}

/// The equation that settles a slot, with that slot in bit 0 of its row. Zero for a free slot.
#[derive(Clone, Copy, Debug, Default)]
struct Pivot {
    row: u64,
    check: u64,
}

/// Solves one system after another in the same memory.
///
/// Free slots are zero, so a solution depends on the set of hashes alone: not on their order,
/// their repeats or the CPU.
#[derive(Debug)]
pub struct Solver {
    isa: Isa,
    draws: Vec<u64>,
    groups: Vec<u32>,
    places: Vec<u32>,
    sorted: Vec<u64>,
    equations: Vec<Equations>,
    pivots: Vec<Pivot>,
    columns: u32,
}

impl Default for Solver {
    fn default() -> Self {
        Self::on(Isa::chosen())
    }
}

impl Solver {
    fn on(isa: Isa) -> Self {
        let (draws, groups, places, sorted, equations, pivots) = Default::default();
        Self { isa, draws, groups, places, sorted, equations, pivots, columns: 1 }
    }

    /// Returns whether the hashes have a solution of this many columns.
    ///
    /// # Panics
    ///
    /// Unless there is a slot, and from 1 to [`MAX_COLUMNS`] columns.
    pub fn eliminate(&mut self, hashes: &[u64], system: System, columns: u32) -> bool {
        assert!(system.slots > 0 && (1..=MAX_COLUMNS).contains(&columns), "an impossible system");
        self.columns = columns;
        self.pivots.clear();
        self.pivots.resize(system.slots.next_multiple_of(GROUP) as usize, Pivot::default());
        dispatch!(self.isa, _ => {
            self.sort(hashes, system);
            self.set_up(hashes.len(), system);
            sweep(&mut self.equations, hashes.len(), &mut self.pivots)
        })
    }

    /// Appends the solution that [`eliminate`](Self::eliminate) has just found: for each
    /// [`GROUP`] of slots, one byte of each column, with the first slot in its lowest bit.
    pub fn append_solution(&self, out: &mut Vec<u8>) {
        let (pivots, columns, start) = (&self.pivots[..], self.columns as usize, out.len());
        out.resize(start + pivots.len() / GROUP as usize * columns, 0);
        let out = &mut out[start..];
        dispatch!(self.isa, _ => for first in (0..columns).step_by(2 * LANES) {
            match columns - first {
                ..=LANES => substitute::<LANES>(pivots, first, columns, out),
                _ => substitute::<{ 2 * LANES }>(pivots, first, columns, out),
            }
        });
    }

    /// A counting sort of the hashes' draws by start, into `sorted`.
    #[inline(always)]
    fn sort(&mut self, hashes: &[u64], system: System) {
        self.draws.resize(hashes.len(), 0);
        self.groups.resize(hashes.len(), 0);
        for ((draw, group), &hash) in self.draws.iter_mut().zip(&mut self.groups).zip(hashes) {
            *draw = system.draw(hash);
            *group = system.start_group(*draw) as u32;
        }
        self.sorted.resize(hashes.len().next_multiple_of(LANES), 0);
        if system.last_start_group() == 0 {
            return self.sorted[..hashes.len()].copy_from_slice(&self.draws);
        }
        self.places.clear();
        self.places.resize(system.last_start_group() as usize + 1, 0);
        let (places, sorted) = (&mut self.places[..], &mut self.sorted[..]);
        for &group in &self.groups {
            places[group as usize] += 1;
        }
        let mut before = 0;
        for place in places.iter_mut() {
            before += std::mem::replace(place, before);
        }
        for (&draw, &group) in self.draws.iter().zip(&self.groups) {
            let place = &mut places[group as usize];
            sorted[*place as usize] = draw;
            *place += 1;
        }
    }

    #[inline(always)]
    fn set_up(&mut self, len: usize, system: System) {
        let unused = Equations { rows: [0; LANES], checks: [0; LANES], starts: [NEVER; LANES] };
        self.equations.resize(len.div_ceil(LANES), unused);
        let mask = check_mask(self.columns);
        for (eight, draws) in self.equations.iter_mut().zip(self.sorted.as_chunks::<LANES>().0) {
            for (lane, draw) in (*draws).into_iter().enumerate() {
                let equation = system.equation(draw);
                eight.rows[lane] = equation.row.rotate_left(equation.start as u32);
                eight.checks[lane] = equation.check & mask;
                eight.starts[lane] = equation.start as i64;
            }
        }
        if let Some(last) = self.equations.get_mut(len / LANES) {
            last.starts[len % LANES..].fill(NEVER);
        }
    }
}

/// Gives each of `len` equations a pivot. False if they contradict each other.
#[inline(always)]
fn sweep(equations: &mut [Equations], len: usize, pivots: &mut [Pivot]) -> bool {
    for at in 0..len {
        let (later, lane) = (&mut equations[at / LANES..], at % LANES);
        let (row, check, start) =
            (later[0].rows[lane], later[0].checks[lane], later[0].starts[lane]);
        if row == 0 {
            if check == 0 {
                continue;
            }
            return false;
        }
        let slot = start + i64::from(row.rotate_right(start as u32).trailing_zeros());
        pivots[slot as usize] = Pivot { row: row.rotate_right(slot as u32), check };
        let bit = 1u64.rotate_left(slot as u32);
        // This spoils the earlier lanes of the first eight, which are not read again.
        for eight in later {
            if eight.starts[0] > slot {
                break;
            }
            let hits: [u64; LANES] = array::from_fn(|lane| {
                u64::from((eight.rows[lane] & bit != 0) & (eight.starts[lane] <= slot))
                    .wrapping_neg()
            });
            eight.rows = array::from_fn(|lane| eight.rows[lane] ^ (row & hits[lane]));
            eight.checks = array::from_fn(|lane| eight.checks[lane] ^ (check & hits[lane]));
        }
    }
    true
}

/// Back-substitution, for up to `N` of the `columns` from `first` on.
#[inline(always)]
fn substitute<const N: usize>(pivots: &[Pivot], first: usize, columns: usize, out: &mut [u8]) {
    // For each column, the 64 slots from the current one on.
    let mut ahead = [0u64; N];
    let groups = pivots.as_chunks::<{ GROUP as usize }>().0;
    for (group, out) in groups.iter().zip(out.chunks_exact_mut(columns)).rev() {
        for pivot in group.iter().rev() {
            let check = pivot.check >> first;
            for (column, bits) in ahead.iter_mut().enumerate() {
                let sum = u64::from((*bits & (pivot.row >> 1)).count_ones());
                *bits = *bits << 1 | (sum ^ (check >> column)) & 1;
            }
        }
        let len = N.min(columns - first);
        out[first..][..len].copy_from_slice(&ahead.map(|bits| bits as u8)[..len]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layer::ribbon::Equation;

    fn solve(isa: Isa, hashes: &[u64], system: System, columns: u32) -> Option<Vec<u8>> {
        let (mut solver, mut solution) = (Solver::on(isa), Vec::new());
        solver.eliminate(hashes, system, columns).then(|| {
            solver.append_solution(&mut solution);
            solution
        })
    }

    #[test]
    fn every_instruction_set_and_order_gives_one_solution_that_satisfies_every_equation() {
        let (mut rng, mut solved) = (fastrand::Rng::with_seed(1), 0);
        for len in (0..400).chain([2000, 3000]) {
            let mut hashes: Vec<u64> = (0..len).map(|_| rng.u64(..)).collect();
            let system = System { slots: len + len / 20 + 1, seed: rng.u8(..) };
            let columns = 1 + len % MAX_COLUMNS;
            let expected = solve(Isa::Scalar, &hashes, system, columns);
            for isa in Isa::available() {
                hashes.extend_from_within(..len as usize / 7);
                rng.shuffle(&mut hashes);
                assert!(solve(isa, &hashes, system, columns) == expected, "{isa:?}, {len} keys");
            }
            let Some(solution) = expected else { continue };
            solved += 1;
            for (&hash, column) in hashes.iter().flat_map(|h| (0..columns).map(move |c| (h, c))) {
                let equation = Equation::new(hash, system);
                let groups = solution.chunks(columns as usize).skip(equation.start as usize / 8);
                let bytes = groups.take(8).map(|group| u64::from(group[column as usize]));
                assert!(equation.holds(column, bytes.rev().fold(0, |bits, byte| bits << 8 | byte)));
            }
        }
        assert!((300..400).contains(&solved), "{solved}");
    }
}
