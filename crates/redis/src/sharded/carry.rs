//! Filling new shards, and carrying over to them what the old ones were told.

use std::collections::HashSet;

use super::WINDOW;
use super::change::offer;
use super::entry::{Digest, bare_digests};
use super::generation::{Generation, at_most};
use super::shard::{Action, REFUSED};
use crate::{Error, Result};

/// The old shards that are copied at once, each with all of its exceptions in memory.
const PARALLEL_COPIES: usize = 16;

/// Replays each shard's journal from its page on, and returns the pages to go on from.
pub(super) async fn replay_journals(
    old: &Generation,
    new: &Generation,
    pages: &[u64],
) -> Result<Vec<u64>> {
    let replays = (0..pages.len()).map(|index| async move {
        let (hashes, last) = old.shards[index].journal(pages[index]).await?;
        add(new, old.class_of(index), &hashes).await.map(|()| last)
    });
    let replays = at_most(PARALLEL_COPIES, replays);
    replays.await
}

/// As in a file, a removal is kept if the key is `listed` or the new bits would pass it.
pub(super) async fn copy_exceptions(
    old: &Generation,
    new: &Generation,
    listed: &HashSet<Digest>,
) -> Result<()> {
    let copies = (0..old.shards.len()).map(|index| copy_exceptions_of(old, index, new, listed));
    let copies = at_most(PARALLEL_COPIES, copies);
    copies.await.map(drop)
}

async fn copy_exceptions_of(
    old: &Generation,
    index: usize,
    new: &Generation,
    listed: &HashSet<Digest>,
) -> Result<()> {
    let class = old.class_of(index);
    let (mut allowed, mut spellings, mut removed) = (Vec::new(), Vec::new(), new.shares());
    for (digest, exception) in old.shards[index].exceptions().await? {
        if exception.flags.is_removed {
            new.route(&mut removed, 0, digest, class);
        }
        if exception.flags.is_allowed {
            allowed.push(digest);
            spellings.push(exception.spelling);
        }
    }
    let mut kept = Vec::new();
    for (shard, share) in new.with(&removed) {
        for (digest, is_held) in share.digests.iter().zip(shard.holds(&share.digests).await?) {
            kept.extend((is_held || listed.contains(digest)).then_some(*digest));
        }
    }
    fill(new, class, Action::Keep, &kept, &[]).await?;
    fill(new, class, Action::Allow, &allowed, &spellings).await
}

pub(super) async fn add(new: &Generation, class: usize, hashes: &[u64]) -> Result<()> {
    fill(new, class, Action::Add, &bare_digests(hashes), &[]).await
}

/// Changes entries of one class in shards that are not yet in use.
async fn fill(
    new: &Generation,
    class: usize,
    action: Action,
    digests: &[Digest],
    spellings: &[Vec<u8>],
) -> Result<()> {
    for (start, digests) in (0..).step_by(WINDOW).zip(digests.chunks(WINDOW)) {
        let mut shares = new.shares();
        (start..).zip(digests).for_each(|(at, &digest)| new.route(&mut shares, at, digest, class));
        for progress in offer(&new.with(&shares), action, spellings).await {
            progress.end?;
            if progress.codes.contains(&REFUSED) {
                return Err(Error::full(new.design.capacity, 0));
            }
        }
    }
    Ok(())
}
