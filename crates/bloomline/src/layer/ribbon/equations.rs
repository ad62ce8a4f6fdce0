//! Gaussian elimination on a band, with the equations in order of their starts.
//!
//! Each equation in turn takes its lowest slot as its pivot, and is added to the later ones that
//! have that slot. They go in blocks of eight, so that a vector step clears a whole block.

use super::eliminate::{Eight, Eliminate, LANES};
use super::{System, check_mask};
use crate::memory::Block;

#[derive(Debug, Default)]
pub(super) struct Equations {
    rows: Vec<Block>,
    checks: Vec<Block>,
    starts: Vec<Block>,
}

/// The equation that settles a slot, with that slot in bit 0 of its row. Zero for a free slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pivot {
    pub(super) row: u64,
    pub(super) check: u64,
}

impl Equations {
    /// `draws` must be in order of their starts, and fill whole blocks.
    #[inline(always)]
    pub(super) fn set(&mut self, draws: &[u64], system: System, columns: u32) {
        let [rows, checks, starts] = [&mut self.rows, &mut self.checks, &mut self.starts];
        let [rows, checks, starts] = [rows, checks, starts].map(|blocks| {
            blocks.resize(draws.len() / LANES, Block::default());
            bytemuck::cast_slice_mut::<_, u64>(blocks)
        });
        for (((row, check), start), &draw) in rows.iter_mut().zip(checks).zip(starts).zip(draws) {
            let equation = system.equation(draw);
            (*row, *check, *start) =
                (equation.row, equation.check & check_mask(columns), equation.start);
        }
    }

    /// Gives each equation a pivot. False if they contradict each other. Without `IS_BAND`, every
    /// start must be zero.
    #[inline(always)]
    pub(super) fn sweep<const IS_BAND: bool>(
        &mut self,
        lanes: impl Eliminate,
        pivots: &mut [Pivot],
    ) -> bool {
        let starts = &self.starts[..];
        let (rows, checks) = (&mut self.rows[..starts.len()], &mut self.checks[..starts.len()]);
        // No pivot so far reaches the blocks from here on.
        let mut reached = if IS_BAND { 0 } else { starts.len() };
        for at in 0..starts.len() {
            let steps = lanes.triangulate::<IS_BAND>(Eight::at(at, rows, checks, starts));
            let mut highest = 0;
            for lane in 0..LANES {
                let (row, check) = (rows[at].0[lane], checks[at].0[lane]);
                if row != 0 {
                    let slot = starts[at].0[lane] + u64::from(row.trailing_zeros());
                    pivots[slot as usize] = Pivot { row: row >> row.trailing_zeros(), check };
                    highest = slot.max(highest);
                } else if check != 0 {
                    return false;
                }
            }
            while starts.get(reached).is_some_and(|starts| starts.0[0] <= highest) {
                reached += 1;
            }
            for later in at + 1..reached.min(starts.len()) {
                lanes.clear::<IS_BAND>(&steps, Eight::at(later, rows, checks, starts));
            }
        }
        true
    }
}
