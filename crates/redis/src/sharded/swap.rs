//! Replacing one generation of shards with another, while readers and writers carry on.
//!
//! 1. The build makes itself the manifest's owner, and the old shards start a journal of adds.
//!    Only then does it take its list.
//! 2. The new shards are filled under names that nobody knows yet, and take in the journals.
//! 3. The old shards freeze. Writers wait, and readers check the manifest after each answer.
//! 4. The rest of the journals and the exceptions are copied, and the new shards are marked ready.
//! 5. The manifest turns to the new shards, if the build still owns it. The old ones are deleted.
//!
//! A writer that waits for a silent owner takes the manifest from it before thawing a shard, so
//! time decides only who gives way, and never whether an add is kept.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::carry::{copy_exceptions, replay_journals};
use super::change::level_fields;
use super::entry::Digest;
use super::generation::{Generation, PARALLEL_BULK, at_most, in_parallel};
use super::manifest::{Design, FORMAT, Manifest};
use super::shard::{Shard, keys_of};
use crate::client::{Request, on};
use crate::{Client, Error, Result};

/// Under the default time-out, so that writers outlast a build that dies.
const LEASE_SECONDS: u64 = 7;
/// How often a process that waits for a build asks after it.
pub(super) const POLL: Duration = Duration::from_millis(20);
const OUSTED: Error =
    Error::Interrupted("another build took over, or it kept writers waiting for too long");

#[derive(Clone, Debug)]
pub(super) struct Swap {
    pub(super) client: Client,
    pub(super) name: String,
    /// Of the new generation.
    pub(super) id: String,
    mode: Mode,
    /// From the claim. A later ticket takes a shard from an earlier one.
    ticket: String,
}

#[derive(Clone, Debug)]
pub(super) enum Mode {
    Create,
    /// The old shards are not read, and may be lost.
    Replace,
    Rebuild(Arc<Generation>),
}

impl Swap {
    pub(super) fn new(client: &Client, name: &str, mode: Mode) -> Self {
        let id = format!("{:016x}", crate::random());
        Self { client: client.clone(), name: name.to_owned(), id, mode, ticket: String::new() }
    }

    fn action(&self, action: &str) -> Request<'_> {
        Manifest::action(&self.name, action, &self.id)
    }

    /// Becomes the owner, and starts a rebuild's journal.
    pub(super) async fn begin(&mut self) -> Result<()> {
        self.ticket = match &self.mode {
            Mode::Create => self.claim(None, LEASE_SECONDS).await?,
            Mode::Replace => {
                self.claim(Manifest::read(&self.client, &self.name).await?.generation(), 0).await?
            }
            Mode::Rebuild(old) => self.claim(Some(&old.design.id), 0).await?,
        };
        let Mode::Rebuild(old) = &self.mode else { return Ok(()) };
        self.step(old, "begin", &[&self.ticket, "journal"]).await
    }

    /// Returns a ticket, if `old` is still in use. An owner that has been silent for less than
    /// `lease` seconds may just have been killed, so it is watched until it beats or the time is up.
    async fn claim(&self, old: Option<&str>, lease: u64) -> Result<String> {
        let mut first_beat = None;
        loop {
            let claim = self.action("claim").arg((old.unwrap_or_default(), lease)).arg(FORMAT);
            // Recorded at once, so that even an empty manifest is swept away.
            let claim = claim.arg((format!("shards:{}", self.id), 0));
            match self.client.send::<i64>(claim).await? {
                ticket @ 1.. => return Ok(ticket.to_string()),
                0 if matches!(self.mode, Mode::Create) => return Err(Error::Exists),
                0 => return Err(OUSTED),
                beat if beat == *first_beat.get_or_insert(beat) => tokio::time::sleep(POLL).await,
                _ => return Err(Error::Interrupted("another build is making the filter")),
            }
        }
    }

    /// Shows others that the owner is alive.
    pub(super) async fn beat(&self) -> Result<()> {
        self.as_owner(self.action("beat")).await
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

    /// The generation in use, unless there is none that can be read.
    async fn current(&self) -> Result<(Manifest, Option<Generation>)> {
        let manifest = Manifest::read(&self.client, &self.name).await?;
        let design = manifest.design().ok();
        Ok((manifest, design.map(|design| Generation::new(&self.client, &self.name, design))))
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
        self.beat().await?;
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
                copy_exceptions(old, new, listed).await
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
