//! The compact kernel: a table of shards, then each shard's ribbon. `docs/compact.md` has the bytes.
//!
//! The table may come from a forged file, so whatever it says, a window stays inside the layer.

use super::parity::{OVERREAD_BYTES, Parities};
use crate::batch::prefetch_after;
use crate::layer::ribbon::{Equation, GROUP, MAX_COLUMNS, System, WIDTH, check_mask};
use crate::memory::BLOCK_BYTES;
use crate::simd::{Isa, dispatch, prefetch};
use crate::{Key, Result};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/compact.md")]
struct Manual;

/// The groups of slots that an equation spans, and so the fewest in a shard.
pub(crate) const WINDOW_GROUPS: u64 = (WIDTH / GROUP) as u64;
const MAX_BYTES: u64 = 256 << 30;

/// Keys located in one vectorised step.
const STEP: usize = 16;
/// Steps in flight. A window is prefetched in the fourth and read in the last.
const DEPTH: usize = 8;

/// The shape of a solved layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ribbons {
    pub(crate) shards: u32,
    /// Of slots, in all shards together.
    pub(crate) groups: u64,
    /// A stranger passes with a chance of one half for each.
    pub(crate) columns: u32,
}

/// A shard's entry in the table. It ends where the next one starts.
pub(crate) fn table_entry(first_group: u64, seed: u8) -> u64 {
    first_group << 8 | u64::from(seed)
}

#[inline(always)]
pub(crate) fn shard_of(hash: u64, shards: u32) -> usize {
    (((hash >> 32) * u64::from(shards)) >> 32) as usize
}

impl Ribbons {
    pub(crate) fn is_valid(self) -> bool {
        self.shards > 0
            && (1..=MAX_COLUMNS).contains(&self.columns)
            && (WINDOW_GROUPS..=MAX_BYTES / u64::from(self.columns)).contains(&self.groups)
    }

    #[inline(always)]
    pub(crate) fn table_bytes(self) -> u64 {
        8 * (u64::from(self.shards) + 1)
    }

    pub(crate) fn len_bytes(self) -> u64 {
        let used = self.table_bytes() + self.groups * u64::from(self.columns);
        (used + OVERREAD_BYTES as u64).next_multiple_of(BLOCK_BYTES as u64)
    }

    pub(crate) fn rate(self) -> f64 {
        libm::exp2(-f64::from(self.columns))
    }

    #[inline(always)]
    fn window_bytes(self) -> usize {
        WINDOW_GROUPS as usize * self.columns as usize
    }

    /// The entries of a hash's shard and of the next.
    #[inline(always)]
    fn entries(self, bytes: &[u8], hash: u64) -> [u64; 2] {
        bytemuck::pod_read_unaligned(&bytes[8 * shard_of(hash, self.shards)..][..16])
    }

    /// A hash's equation, and the offset of the window that it spans.
    #[inline(always)]
    fn locate(self, hash: u64, [entry, next]: [u64; 2]) -> (Equation, usize) {
        let slots = (next >> 8).wrapping_sub(entry >> 8).wrapping_mul(GROUP.into()) as u32;
        let equation = Equation::new(hash, System { slots, seed: entry as u8 });
        let group = (entry >> 8) + equation.start / u64::from(GROUP);
        let offset = group.min(self.groups - WINDOW_GROUPS) * u64::from(self.columns);
        (equation, (self.table_bytes() + offset) as usize)
    }

    pub(crate) fn contains(self, isa: Isa, bytes: &[u8], hash: u64) -> bool {
        dispatch!(isa, lanes => {
            let (equation, offset) = self.locate(hash, self.entries(bytes, hash));
            let sums = lanes.parities(&bytes[offset..], self.columns as usize, equation.row);
            (sums ^ equation.check) & check_mask(self.columns) == 0
        })
    }

    /// Passes `visit` the first and last offsets of each run of bytes that decides a lookup, before
    /// it is read.
    pub(crate) fn touches(
        self,
        bytes: &[u8],
        hash: u64,
        mut visit: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let entry = 8 * shard_of(hash, self.shards);
        visit(entry)?;
        visit(entry + 15)?;
        let (_, offset) = self.locate(hash, self.entries(bytes, hash));
        visit(offset)?;
        visit(offset + self.window_bytes() - 1)
    }

    /// Answers for each key. Keys pass through a ring a step at a time: they are hashed, find their
    /// shards, locate their windows, prefetch them and read them, so that the waits overlap.
    pub(crate) fn contains_many<K: Key>(
        self,
        isa: Isa,
        bytes: &[u8],
        keys: &[K],
        hash: impl Fn(&K) -> u64,
        answers: &mut [bool],
    ) {
        let (steps, last_keys) = keys.as_chunks::<STEP>();
        let (answer_steps, last_answers) = answers.as_chunks_mut::<STEP>();
        let hash = &hash;
        dispatch!(isa, lanes => {
            let mut ring = [Probes::default(); DEPTH];
            for step in 0..steps.len() + DEPTH - 1 {
                if let Some(step_keys) = steps.get(step) {
                    let mut hashes = [0; STEP];
                    for (i, key) in step_keys.iter().enumerate() {
                        prefetch_after(keys, step * STEP + i);
                        hashes[i] = hash(key);
                    }
                    ring[step % DEPTH].hashes = hashes;
                }
                if (1..=steps.len()).contains(&step) {
                    ring[(step - 1) % DEPTH].look_up_shards(self, bytes);
                }
                if (2..steps.len() + 2).contains(&step) {
                    ring[(step - 2) % DEPTH].locate(self);
                }
                let ahead = &ring[step.wrapping_sub(3) % DEPTH].offsets;
                let Some(answers) = answer_steps.get_mut(step.wrapping_sub(DEPTH - 1)) else {
                    ahead.iter().for_each(|&offset| prefetch_window(bytes, offset, self.columns as usize));
                    continue;
                };
                // The arms differ in what the compiler knows of the number of columns.
                let oldest = &ring[(step + 1) % DEPTH];
                match self.columns as usize {
                    few @ 1..=8 => oldest.answer(lanes, few, bytes, ahead, answers),
                    more @ 9..=16 => oldest.answer(lanes, more, bytes, ahead, answers),
                    many => oldest.answer(lanes, many, bytes, ahead, answers),
                }
            }
        });
        for (key, answer) in last_keys.iter().zip(last_answers) {
            *answer = self.contains(isa, bytes, hash(key));
        }
    }
}

/// The keys of one step, on their way through a batch lookup.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Probes {
    hashes: [u64; STEP],
    entries: [[u64; STEP]; 2],
    rows: [u64; STEP],
    checks: [u64; STEP],
    offsets: [usize; STEP],
}

impl Probes {
    #[inline(always)]
    fn look_up_shards(&mut self, shape: Ribbons, bytes: &[u8]) {
        for i in 0..STEP {
            [self.entries[0][i], self.entries[1][i]] = shape.entries(bytes, self.hashes[i]);
        }
    }

    #[inline(always)]
    fn locate(&mut self, shape: Ribbons) {
        for i in 0..STEP {
            let (equation, offset) =
                shape.locate(self.hashes[i], [self.entries[0][i], self.entries[1][i]]);
            (self.rows[i], self.checks[i], self.offsets[i]) =
                (equation.row, equation.check, offset);
        }
    }

    /// Also prefetches the windows `ahead`, one for each key: in a burst they would stall the CPU.
    #[inline(always)]
    fn answer(
        &self,
        lanes: impl Parities,
        columns: usize,
        bytes: &[u8],
        ahead: &[usize; STEP],
        answers: &mut [bool; STEP],
    ) {
        let mut sums = [0; STEP];
        for i in 0..STEP {
            prefetch_window(bytes, ahead[i], columns);
            sums[i] = lanes.parities(&bytes[self.offsets[i]..], columns, self.rows[i]);
        }
        for i in 0..STEP {
            answers[i] = (sums[i] ^ self.checks[i]) & check_mask(columns as u32) == 0;
        }
    }
}

#[inline(always)]
fn prefetch_window(bytes: &[u8], offset: usize, columns: usize) {
    let window = bytes.as_ptr().wrapping_add(offset);
    prefetch(window);
    match columns {
        ..=8 => {}
        9..=16 => prefetch(window.wrapping_add(BLOCK_BYTES)),
        _ => (1..columns.div_ceil(8))
            .for_each(|line| prefetch(window.wrapping_add(line * BLOCK_BYTES))),
    }
    prefetch(window.wrapping_add(WINDOW_GROUPS as usize * columns - 1));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_agree_with_single_lookups_whatever_the_table_says() {
        let mut rng = fastrand::Rng::with_seed(1);
        for columns in 1..=MAX_COLUMNS {
            let shape = Ribbons { shards: rng.u32(1..40), groups: rng.u64(8..500), columns };
            let mut bytes = vec![0; shape.len_bytes() as usize];
            rng.fill(&mut bytes);
            for entry in bytes[..shape.table_bytes() as usize].as_chunks_mut().0 {
                *entry =
                    [0, u64::MAX, rng.u64(..), rng.u64(..1 << 17)][rng.usize(..4)].to_le_bytes();
            }
            let hashes: Vec<u64> = (0..rng.usize(..2000)).map(|_| rng.u64(..)).collect();
            let singly = |&hash| shape.contains(Isa::Scalar, &bytes, hash);
            let expected: Vec<bool> = hashes.iter().map(singly).collect();
            for isa in Isa::available() {
                let mut answers = vec![true; hashes.len()];
                shape.contains_many(isa, &bytes, &hashes, |&hash| hash, &mut answers);
                assert!(answers == expected, "{isa:?}, {columns} columns");
            }
        }
    }
}
