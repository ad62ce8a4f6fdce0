//! A solution with no bit to spare: slot s of column c is bit c × slots + s.

use super::{Equation, GROUP, System, WIDTH};
use crate::memory::BLOCK_BYTES;
use crate::simd::{Isa, dispatch, prefetch};

/// The shape of a solution whose columns lie end to end. Its bytes may stop before they do.
#[derive(Clone, Copy, Debug)]
pub struct Packed {
    /// The system that was solved.
    pub system: System,
    /// From 1 to [`MAX_COLUMNS`](super::MAX_COLUMNS).
    pub columns: u32,
}

impl Packed {
    /// Sets the bits of a [`Solver`](super::Solver)'s solution in zeroed `bytes`, as far as they go.
    pub fn write(self, solution: &[u8], bytes: &mut [u8]) {
        let (columns, slots) = (self.columns as usize, self.system.slots as usize);
        for column in 0..columns {
            let (at, mut spread) = (column * slots, 0u16);
            let out = bytes.iter_mut().skip(at / 8).take(slots.div_ceil(GROUP as usize) + 1);
            for (group, byte) in out.enumerate() {
                let slots = solution.get(group * columns + column).copied().unwrap_or(0);
                spread = spread >> 8 | u16::from(slots) << (at % 8);
                *byte |= spread as u8;
            }
        }
    }

    /// Whether the hash satisfies every column that has all of its slots in `bytes`.
    ///
    /// The last byte is not part of the solution: it lets a word be read from any bit. With fewer
    /// than nine bytes, every hash passes.
    #[inline]
    pub fn contains(self, bytes: &[u8], hash: u64) -> bool {
        dispatch!(Isa::chosen(), _ => self.holds(bytes, hash))
    }

    #[inline(always)]
    fn holds(self, bytes: &[u8], hash: u64) -> bool {
        let Some(last_word) = bytes.len().checked_sub(9) else { return true };
        // The shape is often in the last byte, and the other lines need not wait for that one.
        for line in bytes.chunks(BLOCK_BYTES).take(8) {
            prefetch(line.as_ptr());
        }
        let (equation, slots) = (Equation::new(hash, self.system), u64::from(self.system.slots));
        let (end, mut stored) = (slots.min(equation.start + u64::from(WIDTH)), self.columns);
        while stored > 0 && u64::from(stored - 1) * slots + end > 8 * (bytes.len() as u64 - 1) {
            stored -= 1;
        }
        // A branch on each column would be a coin toss. One on the first few seldom surprises.
        for columns in [0..stored.min(3), 3..stored] {
            let mut all_hold = true;
            for column in columns {
                let at = u64::from(column) * slots + equation.start;
                let first = ((at / 8) as usize).min(last_word);
                let word = &bytes[first..first + 9];
                let low: u64 = bytemuck::pod_read_unaligned(&word[..8]);
                let bits = u128::from(word[8]) << 64 | u128::from(u64::from_le(low));
                all_hold &= equation.holds(column, (bits >> ((at - 8 * first as u64) % 64)) as u64);
            }
            if !all_hold {
                return false;
            }
        }
        true
    }
}
