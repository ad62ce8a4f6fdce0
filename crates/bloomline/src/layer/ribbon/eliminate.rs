//! Adding eight equations to eight others, on each instruction set.

use crate::memory::Block;
use crate::simd::Scalar;

pub(super) const LANES: usize = 8;

/// Equations in order of their starts, each with its start in bit 0 of its row.
pub(super) struct Eight<'a> {
    rows: &'a mut [u64; LANES],
    checks: &'a mut [u64; LANES],
    starts: &'a [u64; LANES],
}

impl<'a> Eight<'a> {
    #[inline(always)]
    pub(super) fn at(
        at: usize,
        rows: &'a mut [Block],
        checks: &'a mut [Block],
        starts: &'a [Block],
    ) -> Self {
        Self { rows: &mut rows[at].0, checks: &mut checks[at].0, starts: &starts[at].0 }
    }

    /// Adds an earlier equation to those from lane `first` on that have its pivot.
    #[inline(always)]
    fn clear_from(&mut self, first: usize, [row, check, start]: [u64; 3]) {
        for lane in first..LANES {
            let gap = (self.starts[lane] - start) as u32;
            let pivot = (row & row.wrapping_neg()).unbounded_shr(gap);
            let has_pivot = u64::from(self.rows[lane] & pivot != 0).wrapping_neg();
            self.rows[lane] ^= row.unbounded_shr(gap) & has_pivot;
            self.checks[lane] ^= check & has_pivot;
        }
    }
}

/// Without `IS_BAND` every start is zero, which spares the shifts.
pub(super) trait Eliminate: Copy {
    /// An equation, ready to be added to others.
    type Step;

    /// Clears each equation's pivot from the later ones of its block.
    fn triangulate<const IS_BAND: bool>(self, block: Eight<'_>) -> [Self::Step; LANES];

    /// Clears the steps' pivots from a later block.
    fn clear<const IS_BAND: bool>(self, steps: &[Self::Step; LANES], later: Eight<'_>);
}

impl Eliminate for Scalar {
    type Step = [u64; 3];

    #[inline(always)]
    fn triangulate<const IS_BAND: bool>(self, mut block: Eight<'_>) -> [Self::Step; LANES] {
        std::array::from_fn(|lane| {
            let step = [block.rows[lane], block.checks[lane], block.starts[lane]];
            block.clear_from(lane + 1, step);
            step
        })
    }

    #[inline(always)]
    fn clear<const IS_BAND: bool>(self, steps: &[Self::Step; LANES], mut later: Eight<'_>) {
        steps.iter().for_each(|&step| later.clear_from(0, step));
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector {
    use fearless_simd::{i64x8, prelude::*, u64x8};

    use super::{Eight, Eliminate, LANES};
    use crate::layer::ribbon::WIDTH;

    #[inline(always)]
    fn load<S: Simd>(simd: S, block: &Eight<'_>) -> [u64x8<S>; 3] {
        [
            (*block.rows).simd_into(simd),
            (*block.checks).simd_into(simd),
            (*block.starts).simd_into(simd),
        ]
    }

    #[inline(always)]
    fn clear<S: Simd, const IS_BAND: bool>(
        [row, check, start, pivot]: [u64x8<S>; 4],
        [rows, checks, starts]: &mut [u64x8<S>; 3],
    ) {
        let zero = u64x8::splat(row.simd, 0);
        let gaps = if IS_BAND { *starts - start } else { zero };
        // What a shift by 64 or more gives depends on the CPU.
        let is_near = gaps.bitcast::<i64x8<S>>().simd_lt(i64::from(WIDTH));
        let lacks_pivot = (*rows & is_near.select(pivot >> gaps, zero)).simd_eq(0);
        *rows = lacks_pivot.select(*rows, *rows ^ (row >> gaps));
        *checks = lacks_pivot.select(*checks, *checks ^ check);
    }

    impl<S: Simd> Eliminate for S {
        /// Its row, check, start and pivot bit, in every lane.
        type Step = [u64x8<S>; 4];

        #[inline(always)]
        fn triangulate<const IS_BAND: bool>(self, block: Eight<'_>) -> [Self::Step; LANES] {
            let zero = u64x8::splat(self, 0);
            let (mut open, mut steps) = (load(self, &block), [[zero; 4]; LANES]);
            for (lane, step) in steps.iter_mut().enumerate() {
                let (row, check) = (open[0][lane], open[1][lane]);
                (block.rows[lane], block.checks[lane]) = (row, check);
                let (row, check) = (u64x8::splat(self, row), u64x8::splat(self, check));
                *step = [row, check, u64x8::splat(self, block.starts[lane]), row & (zero - row)];
                // This spoils the lanes up to this one, which are not read again.
                clear::<S, IS_BAND>(*step, &mut open);
            }
            steps
        }

        #[inline(always)]
        fn clear<const IS_BAND: bool>(self, steps: &[Self::Step; LANES], later: Eight<'_>) {
            let mut open = load(self, &later);
            for &step in steps {
                clear::<S, IS_BAND>(step, &mut open);
            }
            open[0].store_slice(later.rows);
            open[1].store_slice(later.checks);
        }
    }
}
