//! Ribbon filters (Dillinger and Walzer): a set as the solution of a banded system over GF(2).
//!
//! A solution is some columns of `slots` bits each. A hash gives an equation over at most 64
//! neighbouring slots, and the [`Solver`] finds columns that satisfy the equation of every member.
//! A stranger satisfies each column by chance, half the time. With up to 64 slots the band is as
//! wide as the system, which is then dense.
//!
//! ```
//! use bloomline::engine::ribbon::{Packed, Solver, System};
//!
//! let (hashes, mut solver) = ([11, 22, 33], Solver::default());
//! let system = (0..=255)
//!     .map(|seed| System { slots: 4, seed })
//!     .find(|&system| solver.eliminate(&hashes, system, 16))
//!     .expect("most seeds do");
//! let (mut solution, mut bytes) = (Vec::new(), [0; 9]);
//! solver.append_solution(&mut solution);
//!
//! let shape = Packed { system, columns: 16 };
//! shape.write(&solution, &mut bytes);
//! assert!(shape.contains(&bytes, 22) && !shape.contains(&bytes, 44));
//! ```

mod eliminate;
mod equations;
mod packed;
mod solver;

pub use self::packed::Packed;
pub use self::solver::Solver;
use crate::hash::{GOLDEN, mix};

/// The most slots that an equation spans.
pub(crate) const WIDTH: u32 = 64;
/// Equations start at multiples of this many slots, so that they span whole bytes of a column.
pub(crate) const GROUP: u32 = 8;
/// The most columns in a solution.
pub(crate) const MAX_COLUMNS: u32 = 64;

/// Starts are drawn from this many groups beyond each end, and moved to that end. Otherwise few
/// equations would reach the outermost slots.
const OVERHANG: u64 = 3;

/// What turns hashes into equations. A set that has no solution under one seed may under the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct System {
    /// The bits in each column, at least one.
    pub slots: u32,
    /// Picks one of the independent systems of this size.
    pub seed: u8,
}

/// What a solution must satisfy to hold a hash.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Equation {
    /// The first slot that it spans, a multiple of [`GROUP`].
    pub(crate) start: u64,
    /// Bit i says whether slot `start + i` is in the sum.
    pub(crate) row: u64,
    /// Bit c is what the sum must be in column c.
    pub(crate) check: u64,
}

impl System {
    /// The bits from which all of a hash's equation is made.
    #[inline(always)]
    fn draw(self, hash: u64) -> u64 {
        mix(hash.wrapping_add(GOLDEN.wrapping_mul(self.seed.into())))
    }

    #[inline(always)]
    fn last_start_group(self) -> u64 {
        u64::from(self.slots.saturating_sub(WIDTH - GROUP + 1) / GROUP)
    }

    #[inline(always)]
    fn start_group(self, draw: u64) -> u64 {
        let last = self.last_start_group();
        let pick = ((draw.wrapping_mul(GOLDEN) >> 32) * (last + 1 + 2 * OVERHANG)) >> 32;
        pick.saturating_sub(OVERHANG).min(last)
    }

    #[inline(always)]
    fn equation(self, draw: u64) -> Equation {
        let start = self.start_group(draw) * u64::from(GROUP);
        let past_end = (start + u64::from(WIDTH)).saturating_sub(self.slots.into());
        Equation { start, row: draw & (u64::MAX >> (past_end % 64)), check: mix(draw) }
    }
}

impl Equation {
    #[inline(always)]
    pub(crate) fn new(hash: u64, system: System) -> Self {
        system.equation(system.draw(hash))
    }
}

/// The bits of a check that count, for 1 to 64 columns.
#[inline(always)]
pub(crate) fn check_mask(columns: u32) -> u64 {
    u64::MAX >> (MAX_COLUMNS - columns)
}
