//! A solution with no bit to spare: slot s of column c is bit c × slots + s.

use super::{Equation, GROUP, System, WIDTH};
use crate::memory::BLOCK_BYTES;
use crate::simd::{Isa, dispatch, prefetch};

/// The shape of a solution whose columns lie end to end. Its bytes may stop before they do.
#[derive(Clone, Copy, Debug)]
pub struct Packed {
    /// The system that was solved.
    pub system: System,
    /// From 1 to 64.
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
        // A column counts if the equation's slots in it begin before `end`.
        let span = u64::from(WIDTH).min(slots - equation.start);
        let fits = (8 * (bytes.len() as u64 - 1) + 1).saturating_sub(span);
        let end = fits.min(u64::from(self.columns) * slots);
        // Shifting `check` along also keeps the compiler from making the loop a slow gather.
        let (mut at, mut check, mut wrong) = (equation.start, equation.check, 0);
        // A branch on each column would be a coin toss. One on the first few seldom surprises.
        for end in [end.min(3 * slots), end] {
            while at < end {
                let first = ((at / 8) as usize).min(last_word);
                let word = &bytes[first..first + 9];
                let low: u64 = bytemuck::pod_read_unaligned(&word[..8]);
                let bits = u128::from(word[8]) << 64 | u128::from(u64::from_le(low));
                let bits = (bits >> ((at - 8 * first as u64) % 64)) as u64;
                wrong |= u64::from((bits & equation.row).count_ones()) ^ check;
                (at, check) = (at + slots, check >> 1);
            }
            if wrong & 1 == 1 {
                return false;
            }
        }
        true
    }
}
