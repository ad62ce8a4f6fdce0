//! Gaussian elimination on a band, with the equations in order of their starts.
//!
//! Each equation in turn takes its lowest slot as its pivot, and is added to the later ones that
//! have that slot. Those are neighbours in memory, so one vector step clears eight of them.

use super::{System, check_mask};
use crate::memory::Block;
use crate::simd::Scalar;

pub(super) const LANES: usize = 8;
/// The start of a lane without an equation, which no pivot reaches.
const NEVER: u64 = u64::MAX;

/// Slot s is bit s % 64 of a row here, so that rows add up without shifting.
#[derive(Debug, Default)]
pub(super) struct Equations {
    rows: Vec<Block>,
    checks: Vec<Block>,
    starts: Vec<Block>,
    len: usize,
}

/// The equation that settles a slot, with that slot in bit 0 of its row. Zero for a free slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pivot {
    pub(super) row: u64,
    pub(super) check: u64,
}

/// An equation on its way to the later ones, with the slot that it clears from them.
#[derive(Clone, Copy)]
pub(super) struct Step {
    row: u64,
    check: u64,
    slot: u64,
}

impl Equations {
    /// `draws` must be in order of their starts.
    #[inline(always)]
    pub(super) fn set(&mut self, draws: &[u64], system: System, columns: u32) {
        self.len = draws.len();
        let [rows, checks, starts] = [&mut self.rows, &mut self.checks, &mut self.starts];
        let [rows, checks, starts] = [rows, checks, starts].map(|blocks| {
            blocks.resize(draws.len().div_ceil(LANES), Block::default());
            bytemuck::cast_slice_mut::<_, u64>(blocks)
        });
        starts[draws.len()..].fill(NEVER);
        for (((row, check), start), &draw) in rows.iter_mut().zip(checks).zip(starts).zip(draws) {
            let equation = system.equation(draw);
            *row = equation.row.rotate_left(equation.start as u32);
            *check = equation.check & check_mask(columns);
            *start = equation.start;
        }
    }

    /// Gives each equation a pivot. False if they contradict each other.
    #[inline(always)]
    pub(super) fn sweep(&mut self, lanes: impl Clear, pivots: &mut [Pivot]) -> bool {
        let blocks = self.len.div_ceil(LANES);
        let (rows, checks) = (&mut self.rows[..blocks], &mut self.checks[..blocks]);
        let starts = &self.starts[..blocks];
        // The blocks before this have an equation that starts at or before some pivot so far. It
        // moves seldom, which makes the inner loop's length easy to predict.
        let mut reached = 0;
        let read = |rows: &[Block], checks: &[Block], at: usize| {
            let (block, lane) = (at / LANES, at % LANES);
            (rows[block].0[lane], checks[block].0[lane], starts[block].0[lane])
        };
        let Some(last) = self.len.checked_sub(1) else { return true };
        let mut next = read(rows, checks, 0);
        for at in 1..self.len + 1 {
            let (row, check, start) =
                std::mem::replace(&mut next, read(rows, checks, at.min(last)));
            if row == 0 {
                if check == 0 {
                    continue;
                }
                return false;
            }
            let slot = start + u64::from(row.rotate_right(start as u32).trailing_zeros());
            pivots[slot as usize] = Pivot { row: row.rotate_right(slot as u32), check };
            // The next equation is cleared here too, so that it need not wait for the vectors.
            let has_slot = ((next.0 >> (slot % 64)) & u64::from(next.2 <= slot)).wrapping_neg();
            next = (next.0 ^ row & has_slot, next.1 ^ check & has_slot, next.2);
            while reached < blocks && starts[reached].0[0] <= slot {
                reached += 1;
            }
            // This spoils the earlier lanes of the first block, which are not read again.
            for later in at / LANES..reached.min(blocks) {
                let step = Step { row, check, slot };
                lanes.clear(step, &mut rows[later], &mut checks[later], &starts[later]);
            }
        }
        true
    }
}

pub(super) trait Clear: Copy {
    /// Adds the step's equation to each of eight that has its slot.
    fn clear(self, step: Step, rows: &mut Block, checks: &mut Block, starts: &Block);
}

impl Clear for Scalar {
    #[inline(always)]
    fn clear(self, step: Step, rows: &mut Block, checks: &mut Block, starts: &Block) {
        for ((row, check), &start) in rows.0.iter_mut().zip(&mut checks.0).zip(&starts.0) {
            let has_slot = (*row >> (step.slot % 64)) & u64::from(start <= step.slot);
            *row ^= step.row & has_slot.wrapping_neg();
            *check ^= step.check & has_slot.wrapping_neg();
        }
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
impl<S: fearless_simd::Simd> Clear for S {
    #[inline(always)]
    fn clear(self, step: Step, rows: &mut Block, checks: &mut Block, starts: &Block) {
        use fearless_simd::{prelude::*, u64x8};

        let bit = 1 << (step.slot % 64);
        let (row, check) = (u64x8::from_slice(self, &rows.0), u64x8::from_slice(self, &checks.0));
        let is_started = u64x8::from_slice(self, &starts.0).simd_le(step.slot);
        let has_slot = (row & bit).simd_eq(bit) & is_started;
        has_slot.select(row ^ step.row, row).store_slice(&mut rows.0);
        has_slot.select(check ^ step.check, check).store_slice(&mut checks.0);
    }
}
