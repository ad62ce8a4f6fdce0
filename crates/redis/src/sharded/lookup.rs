//! Asking about keys, on the server or in a local copy.

use std::collections::HashMap;
use std::sync::Arc;

use bloomline::{Key, KeyRule};
use bloomline_compat::{Bitmap, Extent};

use super::entry::{Digest, Exception, Verdict, hashes};
use super::generation::{Generation, PARALLEL_BULK, Share, at_most, in_parallel};
use super::plan::Shape;
use super::shard::Shard;
use super::{Sharded, View, WINDOW};
use crate::{Error, Result, bitmap};

/// A local copy of a [`Sharded`] filter. It has every change made before it was asked for.
#[derive(Debug)]
pub struct Snapshot {
    generation: Arc<Generation>,
    levels: Arc<[u16]>,
    shards: Vec<(Bitmap<Shape>, HashMap<Digest, Exception>)>,
}

impl Sharded {
    /// False if the key is certainly absent; true if it may be present. A key that does not fit
    /// the rule is absent.
    pub async fn contains(&self, key: impl Key) -> Result<bool> {
        Ok(self.contains_many(&[key]).await?[0])
    }

    /// [`contains`](Self::contains) for each key.
    pub async fn contains_many<K: Key>(&self, keys: &[K]) -> Result<Vec<bool>> {
        let mut answers = Vec::with_capacity(keys.len());
        for keys in keys.chunks(WINDOW) {
            answers.extend(present(self.verdicts(keys).await?));
        }
        Ok(answers)
    }

    async fn verdicts<K: Key>(&self, keys: &[K]) -> Result<Vec<Verdict>> {
        loop {
            // Another process may just have added a group of a new width.
            let View { generation, levels, .. } = match self.hasher().rule() {
                KeyRule::Mail => self.fresh_view().await?,
                _ => self.view().await?,
            };
            let shares = generation.route_matches(keys, &levels);
            let result = ask(&generation, &shares, keys.len()).await;
            // Shards are frozen before they are replaced, and deleted after.
            let is_suspect = matches!(result, Ok((_, true)) | Err(Error::Lost { .. }));
            if !is_suspect || !self.has_moved_on(&generation).await? {
                return result.map(|(verdicts, _)| verdicts);
            }
        }
    }

    /// Whether so many keys are handled sooner through a [`snapshot`](Self::snapshot) or
    /// [`extend`](Self::extend) than in batches.
    pub fn is_worth_copying(&self, keys: u64) -> bool {
        let generation = self.last_view().generation;
        let shapes = generation.shards.iter().map(|shard| shard.part.shape().ok());
        let len_bytes: Option<u64> = shapes.map(|shape| Some(shape?.len_bytes())).sum();
        len_bytes.is_some_and(|len_bytes| bitmap::is_worth_copying(len_bytes, keys))
    }

    /// Downloads a filter of bitmap shards. `BF.*` shards have no form that every server shares.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.read_whole(download).await
    }
}

/// Each key's verdict, and whether a shard was frozen.
async fn ask(
    generation: &Generation,
    shares: &[Share],
    len: usize,
) -> Result<(Vec<Verdict>, bool)> {
    let (mut requests, mut places) = (Vec::new(), Vec::new());
    for (shard, share) in generation.with(shares) {
        requests.extend(share.digests.chunks(shard.batch_len()).map(|part| shard.look_up(part)));
        places.extend(share.places.chunks(shard.batch_len()));
    }
    let (mut verdicts, mut any_frozen) = (vec![Verdict::Absent; len], false);
    for (places, (found, is_frozen)) in places.into_iter().zip(in_parallel(requests).await?) {
        places.iter().zip(found).for_each(|(&at, found)| verdicts[at] = verdicts[at].max(found));
        any_frozen |= is_frozen;
    }
    Ok((verdicts, any_frozen))
}

fn present(verdicts: Vec<Verdict>) -> impl Iterator<Item = bool> {
    verdicts.into_iter().map(|verdict| verdict == Verdict::Present)
}

async fn download(View { generation, levels, .. }: View) -> Result<Snapshot> {
    async fn copy(shard: &Shard) -> Result<(Bitmap<Shape>, HashMap<Digest, Exception>)> {
        let exceptions = shard.exceptions().await?;
        let bitmap = bitmap::download(shard, shard.part.shape()?).await?;
        // A half-filled replica may have taken over meanwhile.
        shard.check_whole().await.map(|()| (bitmap, exceptions))
    }
    let copies = at_most(PARALLEL_BULK, generation.shards.iter().map(copy));
    let shards = copies.await?;
    Ok(Snapshot { generation, levels, shards })
}

impl Snapshot {
    /// As [`Sharded::contains_many`].
    pub fn contains_many<K: Key>(&self, keys: &[K]) -> Vec<bool> {
        let mut verdicts = vec![Verdict::Absent; keys.len()];
        let shares = self.generation.route_matches(keys, &self.levels);
        for ((bitmap, exceptions), share) in self.shards.iter().zip(shares) {
            let hashes = hashes(&share.digests);
            let mut held = vec![false; hashes.len()];
            bitmap.contains_many(&hashes, &mut held);
            for ((at, digest), is_held) in share.places.into_iter().zip(share.digests).zip(held) {
                let flags = exceptions.get(&digest).map(|exception| exception.flags);
                verdicts[at] = verdicts[at].max(Verdict::of(is_held, flags.unwrap_or_default()));
            }
        }
        present(verdicts).collect()
    }
}
