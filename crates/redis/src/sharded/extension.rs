//! Adding a long list: its bits are set in a copy of each shard, which is then merged back.

use std::collections::HashSet;
use std::sync::Arc;

use bloomline::Key;

use super::change::Entries;
use super::entry::{Digest, bare_digests};
use super::generation::{PARALLEL_BULK, at_most};
use super::list::{List, Local, aside};
use super::shard::{Action, Merge, Shard};
use super::{Sharded, View, WINDOW};
use crate::{Error, Result, bitmap};

/// Merges that may be overtaken by another before the list goes key by key.
const TRIES: usize = 4;

/// A long list on its way into a [`Sharded`] filter. Nothing is sent until
/// [`finish`](Self::finish). It takes the same memory and disk as a [`Build`](super::Build).
#[derive(Debug)]
pub struct Extension {
    filter: Sharded,
    list: List,
}

impl Sharded {
    /// Starts a long list of adds, which go far sooner than in batches if they are
    /// [worth copying](Self::is_worth_copying) the filter for. What others change meanwhile is kept.
    pub async fn extend(&self) -> Result<Extension> {
        let list = List::new(self.fresh_view().await?.generation.design.hasher);
        Ok(Extension { filter: self.clone(), list })
    }
}

impl Extension {
    /// Takes a batch of keys, up to the first that does not fit the rule. It may block on the disk.
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        self.list.insert_many(keys)
    }

    /// Adds the keys. After an error some may have been added, and all can be sent again.
    pub async fn finish(self) -> Result<()> {
        let (filter, list) = (&self.filter, &Arc::new(self.list));
        let add = |digests, classes| {
            let entries =
                Entries { digests, classes, levels: list.levels.clone(), spellings: vec![] };
            filter.change_all(Action::Add, entries)
        };
        // Bits alone undo no removal. This comes first, so that one made meanwhile stays.
        let removed = filter.read_whole(|view| removed_among(view, list)).await?;
        let (digests, classes) = removed.into_iter().unzip();
        add(digests, classes).await?;

        let keys = list.spools.iter().map(|spool| spool.distinct()).sum();
        let mut merge = Merge::Overtaken;
        for _ in 0..TRIES {
            if merge == Merge::Overtaken && filter.is_worth_copying(keys) {
                merge = filter.read_whole(|view| filter.merge(view, list)).await?;
            }
        }
        for (class, spool) in list.spools.iter().enumerate().filter(|_| merge != Merge::Done) {
            for hashes in spool.runs(WINDOW) {
                let hashes = hashes?;
                add(bare_digests(&hashes), vec![class; hashes.len()]).await?;
            }
        }
        Ok(())
    }
}

/// The removed entries whose hashes the list has, with their classes.
async fn removed_among(view: View, list: &List) -> Result<Vec<(Digest, usize)>> {
    let mut removed = view.generation.removed().await?;
    let mut unlisted: HashSet<u64> = removed.iter().map(|(digest, _)| digest[0]).collect();
    for spool in list.spools.iter().filter(|_| !removed.is_empty()) {
        for hashes in spool.runs(WINDOW) {
            hashes?.iter().for_each(|hash| _ = unlisted.remove(hash));
        }
    }
    removed.retain(|(digest, _)| !unlisted.contains(&digest[0]));
    Ok(removed)
}

impl Sharded {
    async fn merge(&self, view: View, list: &Arc<List>) -> Result<Merge> {
        async fn copy(shard: &Shard) -> Result<Local> {
            Ok(Local { bitmap: bitmap::download(shard, shard.part.shape()?).await?, added: 0 })
        }
        let generation = &view.generation;
        let counts = generation.counts().await?;
        if counts.iter().any(|counts| counts.is_rebuilding) {
            return Ok(Merge::Refused);
        }
        let copies = at_most(PARALLEL_BULK, generation.shards.iter().map(copy));
        let (mut locals, parts, list) =
            (copies.await?, generation.design.parts.clone(), Arc::clone(list));
        self.note_levels(&view, &list.levels).await?;
        let locals = aside(move || list.set_bits(&parts, &mut locals).map(|()| locals)).await?;
        let shards = || generation.shards.iter().zip(&locals).zip(&counts);
        if shards().any(|((shard, local), counts)| counts.keys + local.added > shard.part.limit) {
            return Err(Error::full(generation.design.capacity, 0));
        }
        // One at a time, as each takes the server's memory twice over for a moment.
        for ((shard, local), counts) in shards() {
            match shard.merge(local, counts.merges).await? {
                Merge::Done => {}
                other => return Ok(other),
            }
        }
        Ok(Merge::Done)
    }
}
