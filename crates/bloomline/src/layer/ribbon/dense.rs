//! A shortcut for up to 64 equations in up to 64 slots, which all start at the first.
//!
//! They need no sorting, and a pivot is a row's lowest bit, so a step never leaves the vector
//! registers. The pivots are those of [`Equations::sweep`](super::equations::Equations::sweep).

use super::equations::{LANES, Pivot};
use super::{Equation, System, WIDTH, check_mask};
use crate::simd::Scalar;

type Lanes = [u64; LANES];

/// Gives each equation a pivot. False if they contradict each other.
#[inline(always)]
pub(super) fn eliminate(
    lanes: impl Triangulate,
    hashes: &[u64],
    system: System,
    columns: u32,
    pivots: &mut [Pivot],
) -> bool {
    let mut blocks = [[[0; LANES]; 2]; WIDTH as usize / LANES];
    let blocks = &mut blocks[..hashes.len().div_ceil(LANES)];
    let (whole, rest) = hashes.as_chunks();
    // Repeats fill the last block, since they change nothing.
    let last: Lanes = std::array::from_fn(|lane| *rest.get(lane).or(hashes.first()).unwrap_or(&0));
    for (at, [rows, checks]) in blocks.iter_mut().enumerate() {
        let hashes = whole.get(at).unwrap_or(&last);
        for lane in 0..LANES {
            let equation = Equation::starting_at(0, system.draw(hashes[lane]), system);
            (rows[lane], checks[lane]) = (equation.row, equation.check & check_mask(columns));
        }
    }
    lanes.triangulate(blocks);
    // A contradiction is nearly always among the last.
    for at in (0..hashes.len()).rev() {
        let [row, check] = [0, 1].map(|part| blocks[at / LANES][part][at % LANES]);
        if row != 0 {
            let slot = row.trailing_zeros();
            pivots[slot as usize] = Pivot { row: row >> slot, check };
        } else if check != 0 {
            return false;
        }
    }
    true
}

pub(super) trait Triangulate: Copy {
    /// Clears each row's lowest bit from the later rows. A block is eight rows, then their checks.
    fn triangulate(self, blocks: &mut [[Lanes; 2]]);
}

impl Triangulate for Scalar {
    #[inline(always)]
    fn triangulate(self, blocks: &mut [[Lanes; 2]]) {
        for at in 0..blocks.len() * LANES {
            let [row, check] = [0, 1].map(|part| blocks[at / LANES][part][at % LANES]);
            for later in at + 1..blocks.len() * LANES {
                let [rows, checks] = &mut blocks[later / LANES];
                let has_slot = u64::from(rows[later % LANES] & row & row.wrapping_neg() != 0);
                rows[later % LANES] ^= row & has_slot.wrapping_neg();
                checks[later % LANES] ^= check & has_slot.wrapping_neg();
            }
        }
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector {
    use fearless_simd::{prelude::*, u64x8};

    use super::{LANES, Lanes, Triangulate};

    #[inline(always)]
    fn clear<S: Simd>([row, check, bit]: [u64x8<S>; 3], [rows, checks]: &mut [u64x8<S>; 2]) {
        let lacks_slot = (*rows & bit).simd_eq(0);
        *rows = lacks_slot.select(*rows, *rows ^ row);
        *checks = lacks_slot.select(*checks, *checks ^ check);
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, [rows, checks]: &[Lanes; 2]) -> [u64x8<S>; 2] {
        [u64x8::from_slice(simd, rows), u64x8::from_slice(simd, checks)]
    }

    impl<S: Simd> Triangulate for S {
        #[inline(always)]
        fn triangulate(self, mut blocks: &mut [[Lanes; 2]]) {
            let zero = u64x8::splat(self, 0);
            while let Some(first) = blocks.split_off_first_mut() {
                let (mut block, mut steps) = (load(self, first), [[zero; 3]; LANES]);
                for (lane, step) in steps.iter_mut().enumerate() {
                    (first[0][lane], first[1][lane]) = (block[0][lane], block[1][lane]);
                    let row = u64x8::splat(self, block[0][lane]);
                    *step = [row, u64x8::splat(self, block[1][lane]), row & (zero - row)];
                    clear(*step, &mut block);
                }
                for later in blocks.iter_mut() {
                    let mut block = load(self, later);
                    for &step in &steps {
                        clear(step, &mut block);
                    }
                    block[0].store_slice(&mut later[0]);
                    block[1].store_slice(&mut later[1]);
                }
            }
        }
    }
}
