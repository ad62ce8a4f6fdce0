//! From hashes to a solution: sort, eliminate, substitute back.

use super::eliminate::LANES;
use super::equations::{Equations, Pivot};
use super::{GROUP, MAX_COLUMNS, System};
use crate::simd::{Isa, dispatch};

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
    equations: Equations,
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
    /// Unless there is a slot, and from 1 to 64 columns.
    pub fn eliminate(&mut self, hashes: &[u64], system: System, columns: u32) -> bool {
        assert!(system.slots > 0 && (1..=MAX_COLUMNS).contains(&columns), "an impossible system");
        self.columns = columns;
        self.pivots.clear();
        self.pivots.resize(system.slots.next_multiple_of(GROUP) as usize, Pivot::default());
        dispatch!(self.isa, lanes => {
            self.sort(hashes, system);
            // Repeats fill the last block, since they change nothing.
            let last = self.sorted.last().copied().unwrap_or(0);
            self.sorted.resize(hashes.len().next_multiple_of(LANES), last);
            self.equations.set(&self.sorted, system, columns);
            match system.last_start_group() {
                0 => self.equations.sweep::<false>(lanes, &mut self.pivots),
                _ => self.equations.sweep::<true>(lanes, &mut self.pivots),
            }
        })
    }

    /// Appends the solution that [`eliminate`](Self::eliminate) has just found: for each
    /// group of eight slots, one byte of each column, with the first slot in its lowest bit.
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
        if system.last_start_group() == 0 {
            self.sorted.clear();
            return self.sorted.extend(hashes.iter().map(|&hash| system.draw(hash)));
        }
        self.draws.resize(hashes.len(), 0);
        self.groups.resize(hashes.len(), 0);
        for ((draw, group), &hash) in self.draws.iter_mut().zip(&mut self.groups).zip(hashes) {
            *draw = system.draw(hash);
            *group = system.start_group(*draw) as u32;
        }
        self.sorted.resize(hashes.len(), 0);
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
                let picked = equation.row & bytes.rev().fold(0, |bits, byte| bits << 8 | byte);
                assert_eq!(u64::from(picked.count_ones() % 2), equation.check >> column & 1);
            }
        }
        assert!((300..400).contains(&solved), "{solved}");
    }
}
