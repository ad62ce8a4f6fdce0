//! One set of shards, and the routing of entries to them.

use bloomline::engine::entries;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::entry::{Digest, class_of};
use super::manifest::Design;
use super::shard::{Counts, Shard, keys_of};
use crate::{Client, Result};

/// The shards that are asked at once.
const PARALLEL: usize = 128;
/// The same for requests that carry or take megabytes.
pub(super) const PARALLEL_BULK: usize = 4;

#[derive(Debug)]
pub(super) struct Generation {
    pub(super) design: Design,
    /// Those for keys, then those for groups.
    pub(super) shards: Vec<Shard>,
}

/// The entries of a batch that one shard holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Share {
    /// The places of their keys in the batch.
    pub(super) places: Vec<usize>,
    pub(super) digests: Vec<Digest>,
}

impl Generation {
    pub(super) fn new(client: &Client, name: &str, design: Design) -> Self {
        let shards = design.shard_parts().enumerate().map(|(index, &part)| {
            Shard::new(client, keys_of(name, &design.id, index, design.shards()), part)
        });
        Self { shards: shards.collect(), design }
    }

    pub(super) async fn counts(&self) -> Result<Vec<Counts>> {
        let counts = in_parallel(self.shards.iter().map(Shard::counts));
        counts.await
    }

    /// Every removed entry, with its class.
    pub(super) async fn removed(&self) -> Result<Vec<(Digest, usize)>> {
        let mut all = Vec::new();
        for (index, shard) in self.shards.iter().enumerate() {
            all.extend(
                shard.removed().await?.into_iter().map(|digest| (digest, self.class_of(index))),
            );
        }
        Ok(all)
    }

    fn index_of(&self, class: usize, hash: u64) -> usize {
        let parts = &self.design.parts;
        class * parts[0].shards as usize + parts[class].shard_of(hash)
    }

    pub(super) fn class_of(&self, index: usize) -> usize {
        (index >= self.design.parts[0].shards as usize).into()
    }

    /// An empty share for each shard.
    pub(super) fn shares(&self) -> Vec<Share> {
        vec![Share::default(); self.shards.len()]
    }

    pub(super) fn route(&self, shares: &mut [Share], at: usize, digest: Digest, class: usize) {
        let share = &mut shares[self.index_of(class, digest[0])];
        share.places.push(at);
        share.digests.push(digest);
    }

    /// Shares out the entries that a lookup of each key matches.
    pub(super) fn route_matches<K: bloomline::Key>(
        &self,
        keys: &[K],
        levels: &[u16],
    ) -> Vec<Share> {
        let mut shares = self.shares();
        entries::matches(self.design.hasher, keys, levels, |at, digest, level| {
            self.route(&mut shares, at, digest, class_of(level));
        });
        shares
    }

    /// Each shard that has a share, with it.
    pub(super) fn with<'a>(&'a self, shares: &'a [Share]) -> Vec<(&'a Shard, &'a Share)> {
        self.shards.iter().zip(shares).filter(|(_, share)| !share.places.is_empty()).collect()
    }
}

/// Runs requests side by side, and gives their results in order, or the first error.
pub(super) fn in_parallel<T, F: Future<Output = Result<T>>>(
    requests: impl IntoIterator<Item = F>,
) -> Gather<F, T> {
    at_most(PARALLEL, requests)
}

pub(super) fn at_most<T, F: Future<Output = Result<T>>>(
    at_once: usize,
    requests: impl IntoIterator<Item = F>,
) -> Gather<F, T> {
    stream::iter(requests.into_iter().collect::<Vec<_>>()).buffered(at_once).try_collect()
}

/// Named, so that it does not take in the type of the iterator, whose closure would keep the
/// compiler from seeing that callers are `Send`.
type Gather<F, T> =
    stream::TryCollect<stream::Buffered<stream::Iter<std::vec::IntoIter<F>>>, Vec<T>>;
