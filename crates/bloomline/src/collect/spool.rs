//! Hashes kept in order until their number is known, in memory and then on disk.

use std::path::Path;

use bytemuck::Pod;

use super::distinct::Sketch;
use super::store::Store;
use crate::Result;
use crate::hash::mix;

/// The most memory that a spool's store takes.
const MEMORY_BYTES: usize = if cfg!(test) { 1 << 20 } else { 192 << 20 };
/// Hashes are stored in runs of more than this, and up to here they are counted by sorting.
const SMALL_HASHES: usize = 1 << 16;

/// Keeps any number of hashes in 200 MB of memory and a nameless file, and counts the distinct
/// ones. A hash has eight bytes or more, and the first eight tell it from the others.
///
/// ```
/// let mut spool = bloomline::engine::Spool::<u64>::default();
/// spool.push(&[7, 8, 7], &std::env::temp_dir())?;
/// assert_eq!(spool.distinct(), 2);
/// assert_eq!(spool.runs(2).collect::<Result<Vec<_>, _>>()?, [vec![7, 8], vec![7]]);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Spool<H = u64> {
    /// The hashes after the stored ones.
    newest: Vec<H>,
    stored: Option<(Store, Sketch)>,
}

impl<H: Pod> Spool<H> {
    /// Appends hashes, however few. `directory` is where to spill, if it comes to that.
    #[inline]
    pub fn push(&mut self, hashes: &[H], directory: &Path) -> Result<()> {
        self.newest.extend_from_slice(hashes);
        if let Some((_, sketch)) = &mut self.stored {
            sketch.add(fingerprints(hashes));
        }
        if self.newest.len() <= SMALL_HASHES { Ok(()) } else { self.store_newest(directory) }
    }

    fn store_newest(&mut self, directory: &Path) -> Result<()> {
        let (store, _) = match &mut self.stored {
            Some(stored) => stored,
            none => {
                let mut sketch = Sketch::new();
                sketch.add(fingerprints(&self.newest));
                none.insert((Store::new(MEMORY_BYTES as u64)?, sketch))
            }
        };
        store.append(bytemuck::cast_slice(&self.newest), directory)?;
        self.newest.clear();
        Ok(())
    }

    /// The number of distinct hashes: exact for a spool of up to 65,536 or one without repeats,
    /// and otherwise about 0.3% high, which one time in a thousand is still too low.
    pub fn distinct(&self) -> u64 {
        let Some((store, sketch)) = &self.stored else {
            let mut sorted: Vec<u64> = fingerprints(&self.newest).collect();
            sorted.sort_unstable();
            sorted.dedup();
            return sorted.len() as u64;
        };
        let len = store.len() / size_of::<H>() as u64 + self.newest.len() as u64;
        let estimate = sketch.estimate();
        if len <= estimate + estimate / 200 { len } else { estimate + estimate / 333 }
    }

    /// Every hash in order, in runs of at most `len`.
    pub fn runs(&self, len: usize) -> impl Iterator<Item = Result<Vec<H>>> {
        let stored = self.stored.iter().flat_map(move |(store, _)| {
            (0..store.len()).step_by(len * size_of::<H>()).map(move |start| {
                let left = (store.len() - start) / size_of::<H>() as u64;
                let mut run = vec![H::zeroed(); left.min(len as u64) as usize];
                store.read(start, bytemuck::cast_slice_mut(&mut run))?;
                Ok(run)
            })
        });
        stored.chain(self.newest.chunks(len).map(|run| Ok(run.to_vec())))
    }
}

/// Mixed, since a weak hash such as FNV would mislead the sketch.
fn fingerprints<H: Pod>(hashes: &[H]) -> impl Iterator<Item = u64> {
    const { assert!(size_of::<H>() >= 8) };
    hashes.iter().map(|hash| mix(bytemuck::pod_read_unaligned(&bytemuck::bytes_of(hash)[..8])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_replays_what_it_spilled_in_order_and_more_than_once() {
        let hashes: Vec<[u64; 2]> = (0..MEMORY_BYTES as u64 / 3).map(|at| [at, !at]).collect();
        let mut spool = Spool::default();
        for run in hashes.chunks(10_007) {
            spool.push(run, &std::env::temp_dir()).unwrap();
        }
        assert!(spool.stored.as_ref().unwrap().0.len() > MEMORY_BYTES as u64);
        assert_eq!(spool.distinct(), hashes.len() as u64);
        for len in [999, 1 << 20] {
            assert!(spool.runs(len).flat_map(Result::unwrap).eq(hashes.iter().copied()));
        }
    }

    #[test]
    fn repeats_are_not_counted_even_of_hashes_that_are_far_from_random() {
        let mut spool = Spool::default();
        for at in (0..300_000u64).chain(0..300_000) {
            spool.push(&[at << 20], &std::env::temp_dir()).unwrap();
        }
        assert!((300_000..302_000).contains(&spool.distinct()), "{}", spool.distinct());
    }
}
