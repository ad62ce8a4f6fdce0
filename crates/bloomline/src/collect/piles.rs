//! Hashes sorted into piles by their top byte as they come, so that each pile can be solved alone
//! and a hash goes to disk and back at most once.

use std::path::Path;

use super::store::Store;
use crate::Result;
use crate::sizing::compact::RANGES;

const MEMORY_BYTES: u64 = if cfg!(test) { 1 << 20 } else { 160 << 20 };
/// Hashes stored at a time.
const RUN: usize = if cfg!(test) { 500 } else { 4096 };

#[derive(Debug)]
pub(super) struct Piles {
    /// Each pile's hashes since its last run.
    newest: [Vec<u64>; RANGES],
    /// Where each pile's runs start in the store.
    runs: [Vec<u64>; RANGES],
    store: Option<Store>,
}

impl Default for Piles {
    fn default() -> Self {
        let empty = [const { Vec::new() }; RANGES];
        Self { newest: empty.clone(), runs: empty, store: None }
    }
}

impl Piles {
    /// `directory` is where to spill, if it comes to that.
    pub(super) fn push(&mut self, hashes: &[u64], directory: &Path) -> Result<()> {
        for &hash in hashes {
            let pile = (hash >> (64 - RANGES.ilog2())) as usize;
            if self.newest[pile].len() == RUN {
                self.store_run(pile, directory)?;
            }
            self.newest[pile].push(hash);
        }
        Ok(())
    }

    #[cold]
    fn store_run(&mut self, pile: usize, directory: &Path) -> Result<()> {
        let store = match &mut self.store {
            Some(store) => store,
            none => none.insert(Store::new(MEMORY_BYTES)?),
        };
        self.runs[pile].push(store.append(bytemuck::cast_slice(&self.newest[pile]), directory)?);
        self.newest[pile].clear();
        Ok(())
    }

    /// The hashes in a pile, counting repeats.
    pub(super) fn len_of(&self, pile: usize) -> u64 {
        self.runs[pile].len() as u64 * RUN as u64 + self.newest[pile].len() as u64
    }

    pub(super) fn len(&self) -> u64 {
        (0..RANGES).map(|pile| self.len_of(pile)).sum()
    }

    /// Passes a pile's hashes to `visit`, some at a time.
    pub(super) fn replay(&self, pile: usize, mut visit: impl FnMut(&[u64])) -> Result<()> {
        if let Some(store) = &self.store {
            let mut run = [0; RUN];
            for &start in &self.runs[pile] {
                store.read(start, bytemuck::cast_slice_mut(&mut run))?;
                visit(&run);
            }
        }
        visit(&self.newest[pile]);
        Ok(())
    }
}
