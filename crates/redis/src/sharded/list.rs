//! A long list, held in this process until all of it has come.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use bloomline::engine::{Spool, entries};
use bloomline::{Hasher, Key};
use bloomline_compat::Bitmap;

use super::entry::{Digest, class_of};
use super::plan::{Part, Shape};
use crate::Result;

/// The hashes that are shared out among the threads at once.
const RUN: usize = 1 << 22;

#[derive(Debug)]
pub(super) struct List {
    pub(super) hasher: Hasher,
    /// The hashes of each class of entry, but for those in `removed`.
    pub(super) spools: [Spool; 2],
    pub(super) levels: BTreeSet<u16>,
    /// The entries that were removed when a rebuild began.
    pub(super) removed: HashSet<Digest>,
    /// Those of them that the list still has.
    pub(super) listed: HashSet<Digest>,
    directory: PathBuf,
}

/// A bitmap shard in this process.
#[derive(Debug)]
pub(super) struct Local {
    pub(super) bitmap: Bitmap<Shape>,
    /// The entries of the list that were new to it.
    pub(super) added: u64,
}

impl List {
    pub(super) fn new(hasher: Hasher) -> Self {
        let (spools, levels, removed, listed) = Default::default();
        Self { hasher, spools, levels, removed, listed, directory: std::env::temp_dir() }
    }

    /// Takes a batch of keys, up to the first that does not fit the rule.
    pub(super) fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        let mut classes = [Vec::with_capacity(keys.len()), Vec::new()];
        let taken = entries::own(self.hasher, keys, |digest, level| {
            self.levels.extend(level);
            if !self.removed.is_empty() && self.removed.contains(&digest) {
                self.listed.insert(digest);
            } else {
                classes[class_of(level)].push(digest[0]);
            }
        });
        for (spool, hashes) in self.spools.iter_mut().zip(classes) {
            spool.push(&hashes, &self.directory)?;
        }
        Ok(taken?)
    }

    /// Sets the list's bits in `locals`, which are the shards of `parts`, on all cores.
    pub(super) fn set_bits(&self, parts: &[Part], mut locals: &mut [Local]) -> Result<()> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        for (part, spool) in parts.iter().zip(&self.spools) {
            let locals = locals.split_off_mut(..part.shards as usize).expect("one for each shard");
            let (mut shares, each) =
                (vec![Vec::new(); locals.len()], locals.len().div_ceil(threads));
            for hashes in spool.runs(RUN) {
                hashes?.into_iter().for_each(|hash| shares[part.shard_of(hash)].push(hash));
                std::thread::scope(|scope| {
                    for (locals, shares) in locals.chunks_mut(each).zip(shares.chunks_mut(each)) {
                        scope.spawn(|| locals.iter_mut().zip(shares).for_each(drain_into));
                    }
                });
            }
        }
        Ok(())
    }
}

fn drain_into((local, hashes): (&mut Local, &mut Vec<u64>)) {
    let mut new = vec![false; hashes.len()];
    local.bitmap.insert_many(hashes, &mut new);
    local.added += new.iter().filter(|&&new| new).count() as u64;
    hashes.clear();
}

/// Runs work that takes seconds on a thread where it holds up no other task.
pub(super) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
