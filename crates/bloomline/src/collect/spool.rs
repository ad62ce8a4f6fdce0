//! Hashes kept in order until their number is known, in memory and then on disk.

use std::path::Path;

use super::distinct::Sketch;
use super::store::Store;
use crate::Result;
use crate::batch::CHUNK;

/// The most memory that a spool's store takes.
const MEMORY_BYTES: usize = if cfg!(test) { 1 << 20 } else { 192 << 20 };
/// Hashes are stored in runs of more than this, and up to here they are counted by sorting.
const SMALL_BYTES: usize = 512 << 10;

#[derive(Debug, Default)]
pub(crate) struct Spool {
    /// The hashes after the stored ones.
    newest: Vec<u64>,
    stored: Option<(Store, Sketch)>,
}

impl Spool {
    /// `directory` is where to spill, if it comes to that.
    pub(crate) fn push(&mut self, hashes: &[u64], directory: &Path) -> Result<()> {
        self.newest.extend_from_slice(hashes);
        if let Some((_, sketch)) = &mut self.stored {
            sketch.add(hashes);
        }
        if size_of_val(&self.newest[..]) <= SMALL_BYTES {
            return Ok(());
        }
        let (store, _) = match &mut self.stored {
            Some(stored) => stored,
            none => {
                let mut sketch = Sketch::new();
                sketch.add(&self.newest);
                none.insert((Store::new(MEMORY_BYTES as u64)?, sketch))
            }
        };
        store.append(bytemuck::cast_slice(&self.newest), directory)?;
        self.newest.clear();
        Ok(())
    }

    /// The number of distinct hashes: exact for a small spool or one without repeats, and
    /// otherwise 0.3% high, which about one time in a thousand is still too low.
    pub(crate) fn distinct(&self) -> u64 {
        let Some((store, sketch)) = &self.stored else {
            let mut sorted = self.newest.clone();
            sorted.sort_unstable();
            sorted.dedup();
            return sorted.len() as u64;
        };
        let (estimate, len) = (sketch.estimate(), store.len() / 8 + self.newest.len() as u64);
        if len <= estimate + estimate / 200 { len } else { estimate + estimate / 333 }
    }

    /// Passes every hash to `visit`, in order and in chunks.
    pub(crate) fn replay(&self, mut visit: impl FnMut(&[u64]) -> Result<()>) -> Result<()> {
        if let Some((store, _)) = &self.stored {
            let mut buffer = vec![0u64; 16 * CHUNK];
            for start in (0..store.len()).step_by(size_of_val(&buffer[..])) {
                let len = ((store.len() - start) / 8).min(buffer.len() as u64) as usize;
                store.read(start, bytemuck::cast_slice_mut(&mut buffer[..len]))?;
                buffer[..len].chunks(CHUNK).try_for_each(&mut visit)?;
            }
        }
        self.newest.chunks(CHUNK).try_for_each(visit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_replays_what_it_spilled_in_order_and_more_than_once() {
        let hashes: Vec<u64> = (0..MEMORY_BYTES as u64 / 3).map(crate::hash::mix).collect();
        let mut spool = Spool::default();
        for run in hashes.chunks(10_007) {
            spool.push(run, &std::env::temp_dir()).unwrap();
        }
        assert!(spool.stored.as_ref().unwrap().0.len() > MEMORY_BYTES as u64);
        assert_eq!(spool.distinct(), hashes.len() as u64);
        for _ in 0..2 {
            let mut replayed = Vec::new();
            spool
                .replay(|run| {
                    replayed.extend_from_slice(run);
                    Ok(())
                })
                .unwrap();
            assert!(replayed == hashes);
        }
    }
}
