//! Replacing one generation of shards with another, while readers and writers carry on.
//!
//! 1. The build makes itself the manifest's owner, and the old shards start a journal of adds.
//! 2. The new shards are filled under names that nobody knows yet, and take in the journals.
//! 3. The old shards freeze. Writers wait, and readers check the manifest after each answer.
//! 4. The rest of the journals and the exceptions are copied, and the new shards are marked ready.
//! 5. The manifest turns to the new shards, if the build still owns it. The old ones are deleted.
//!
//! A writer that waits for a silent owner takes the manifest from it before thawing a shard, so
//! time decides only who gives way, and never whether an add is kept.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;

use super::WINDOW;
use super::change::{level_fields, offer};
use super::entry::Digest;
use super::generation::{Generation, PARALLEL_BULK, at_most, in_parallel};
use super::manifest::{Design, FORMAT, Manifest};
use super::shard::{Action, REFUSED, Shard, keys_of};
use crate::client::{Request, on};
use crate::{Client, Error, Result};

/// Under the default time-out, so that writers outlast a build that dies.
const LEASE_SECONDS: u64 = 7;
/// The old shards that are copied at once, each with all of its exceptions in memory.
const PARALLEL_COPIES: usize = 16;
const OUSTED: Error =
    Error::Interrupted("another build took over, or it kept writers waiting for too long");

#[derive(Clone, Debug)]
pub(super) struct Swap {
    pub(super) client: Client,
    pub(super) name: String,
    /// Of the new generation.
    pub(super) id: String,
    mode: Mode,
    /// From the claim of a build that replaces.
    ticket: String,
}

#[derive(Clone, Debug)]
enum Mode {
    Create,
    /// The old shards are not read, and may be lost.
    Replace,
    Rebuild(Arc<Generation>),
}

impl Swap {
    pub(super) fn replacing(client: &Client, name: &str, replaces: bool) -> Self {
        Self::new(client, name, if replaces { Mode::Replace } else { Mode::Create })
    }

    pub(super) fn rebuilding(client: &Client, name: &str, old: Arc<Generation>) -> Self {
        Self::new(client, name, Mode::Rebuild(old))
    }

    fn new(client: &Client, name: &str, mode: Mode) -> Self {
        // Not `fastrand`'s shared generator, which the program may have seeded.
        let id = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), name);
        let (client, name, id) = (client.clone(), name.to_owned(), format!("{id:016x}"));
        Self { client, name, id, mode, ticket: String::new() }
    }

    fn action(&self, action: &str) -> Request<'_> {
        Manifest::action(&self.name, action, &self.id)
    }

    /// Becomes the owner, if `old` is still in use, and returns a ticket. A build that may replace
    /// nothing does not oust a live one either.
    async fn claim(&self, old: Option<&str>) -> Result<String> {
        let lease = if matches!(self.mode, Mode::Create) { LEASE_SECONDS } else { 0 };
        let claim = self.action("claim").arg((old.unwrap_or_default(), lease)).arg(FORMAT);
        // Recorded at once, so that even an empty manifest is swept away.
        let claim = claim.arg((format!("shards:{}", self.id), 0));
        match (self.client.send::<i64>(claim).await?, &self.mode) {
            (-1, _) => Err(Error::Interrupted("another build is making the filter")),
            (0, Mode::Create) => Err(Error::Exists),
            (0, _) => Err(OUSTED),
            (ticket, _) => Ok(ticket.to_string()),
        }
    }

    async fn as_owner(&self, request: Request<'_>) -> Result<()> {
        if self.client.send(request).await? { Ok(()) } else { Err(OUSTED) }
    }

    async fn step(&self, old: &Generation, step: &str, more: &[&str]) -> Result<()> {
        let mut steps = Vec::new();
        for shard in &old.shards {
            steps.push(async move {
                match shard.step(step, &self.id, more).await {
                    Err(Error::Lost { .. }) if step == "thaw" || more.contains(&"frozen") => Ok(()),
                    stepped => stepped,
                }
            });
        }
        in_parallel(steps).await.map(drop)
    }

    pub(super) async fn begin_journal(&self) -> Result<()> {
        let Mode::Rebuild(old) = &self.mode else { return Ok(()) };
        let ticket = self.claim(Some(&old.design.id)).await?;
        self.step(old, "begin", &[&ticket, "journal"]).await
    }

    /// The generation in use, unless there is none that can be read.
    async fn current(&self) -> Result<(Manifest, Option<Generation>)> {
        let manifest = Manifest::read(&self.client, &self.name).await?;
        let design = manifest.design().ok();
        Ok((manifest, design.map(|design| Generation::new(&self.client, &self.name, design))))
    }

    /// Becomes the owner, unless a rebuild has done so at its start.
    pub(super) async fn own(&mut self) -> Result<()> {
        if !matches!(self.mode, Mode::Rebuild(_)) {
            let manifest = Manifest::read(&self.client, &self.name).await?;
            let old = manifest.generation().filter(|_| matches!(self.mode, Mode::Replace));
            self.ticket = self.claim(old).await?;
        }
        Ok(())
    }

    /// Shows others that the owner is alive for as long as `work` takes.
    pub(super) async fn beating<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let heartbeat = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                self.as_owner(self.action("beat")).await?;
            }
        };
        select(pin!(heartbeat), pin!(work)).await.factor_first().0
    }

    /// Makes empty shards, having first freed the memory that dead builds hold.
    pub(super) async fn create(&self, design: Design) -> Result<Generation> {
        let record = (format!("shards:{}", self.id), design.shards());
        self.as_owner(self.action("beat").arg(record)).await?;
        sweep(&self.client, &self.name).await?;
        let mut new = Generation::new(&self.client, &self.name, design);
        new.shards.iter_mut().for_each(Shard::stage);
        let creations = at_most(PARALLEL_BULK, new.shards.iter().map(Shard::create));
        creations.await?;
        Ok(new)
    }

    /// `levels` are those of the list's groups.
    pub(super) async fn commit(&self, design: &Design, levels: &BTreeSet<u16>) -> Result<()> {
        self.as_owner(self.action("commit").arg(design.fields()).arg(level_fields(levels))).await
    }

    /// Freezes the old shards and copies what is to be kept. `listed` are the removed keys that
    /// the list had.
    pub(super) async fn take_over(&self, new: &Generation, listed: &HashSet<Digest>) -> Result<()> {
        self.as_owner(self.action("beat")).await?;
        match &self.mode {
            Mode::Create => Ok(()),
            Mode::Replace => match self.current().await? {
                (manifest, _) if manifest.owner() != Some(&self.id) => Err(OUSTED),
                (_, Some(old)) => self.step(&old, "begin", &[&self.ticket, "frozen"]).await,
                (_, None) => Ok(()),
            },
            Mode::Rebuild(old) => {
                let pages = replay_journals(old, new, &vec![0; old.shards.len()]).await?;
                self.step(old, "freeze", &[]).await?;
                replay_journals(old, new, &pages).await?;
                let copies = (0..old.shards.len()).map(|at| copy_exceptions(old, at, new, listed));
                let copies = at_most(PARALLEL_COPIES, copies);
                copies.await.map(drop)
            }
        }
    }

    /// Clears up after a build that made so many shards, whether or not it was committed.
    pub(super) async fn clear_up(&self, shards: usize) -> Result<()> {
        self.client.send::<()>(self.action("cancel").arg(0)).await?;
        let (manifest, current) = self.current().await?;
        if manifest.generation() != Some(&self.id) {
            if let Some(old) = current {
                self.step(&old, "thaw", &[]).await?;
            }
            // A build that took over may have swept before this one had stopped making them.
            unlink(&self.client, &self.name, &self.id, shards).await?;
        }
        sweep(&self.client, &self.name).await
    }
}

/// Replays each shard's journal from its page on, and returns the pages to go on from.
async fn replay_journals(old: &Generation, new: &Generation, pages: &[u64]) -> Result<Vec<u64>> {
    let replays = (0..pages.len()).map(|index| async move {
        let (hashes, last) = old.shards[index].journal(pages[index]).await?;
        let digests: Vec<_> = hashes.into_iter().map(|hash| [hash, 0]).collect();
        fill(new, old.class_of(index), Action::Add, &digests, &[]).await.map(|()| last)
    });
    let replays = at_most(PARALLEL_COPIES, replays);
    replays.await
}

/// As in a file, a removal is kept if the list has the key or the new bits would pass it.
async fn copy_exceptions(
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

/// Changes entries of one class in shards that are not yet in use.
pub(super) async fn fill(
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

/// Takes the manifest from its owner if that has gone silent.
pub(super) async fn oust_if_dead(client: &Client, name: &str, owner: &str) -> Result<()> {
    client.send(Manifest::action(name, "cancel", owner).arg(LEASE_SECONDS)).await
}

/// Deletes every generation that is neither in use nor being built, and can never be again. The
/// manifest goes with the last of them.
pub(super) async fn sweep(client: &Client, name: &str) -> Result<()> {
    let manifest = Manifest::reread(client, name).await?;
    let generations: Vec<_> = manifest.generations().collect();
    for (id, shards) in generations {
        if ![manifest.generation(), manifest.owner()].contains(&Some(id)) {
            unlink(client, name, id, shards).await?;
            client.send::<()>(Manifest::action(name, "forget", id)).await?;
        }
    }
    Ok(())
}

async fn unlink(client: &Client, name: &str, id: &str, shards: usize) -> Result<()> {
    // One key at a time, which even a slot in the middle of a move allows.
    let keys: Vec<_> = (0..shards).flat_map(|index| keys_of(name, id, index, shards)).collect();
    let unlinks =
        keys.iter().map(|key| client.send::<()>(Request::command(key, on(key, "UNLINK"))));
    let unlinks = in_parallel(unlinks);
    unlinks.await.map(drop)
}
