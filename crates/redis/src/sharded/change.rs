//! Adding, removing and allowing keys.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use bloomline::Key;
use bloomline::engine::entries;

use super::entry::{Digest, class_of, spell};
use super::generation::{Generation, Share, in_parallel};
use super::manifest::Manifest;
use super::shard::{Action, NEW, Outcome, REFUSED, Shard};
use super::swap::oust_if_dead;
use super::{Sharded, View, WINDOW};
use crate::{Error, Result};

/// A batch of keys as entries.
#[derive(Default)]
pub(super) struct Entries {
    pub(super) digests: Vec<Digest>,
    pub(super) classes: Vec<usize>,
    /// Those of its groups.
    pub(super) levels: BTreeSet<u16>,
    /// Only for [`Action::Allow`].
    pub(super) spellings: Vec<Vec<u8>>,
}

impl Entries {
    fn push(&mut self, digest: Digest, level: Option<u16>) {
        self.digests.push(digest);
        self.classes.push(class_of(level));
        self.levels.extend(level);
    }
}

/// How far a shard got with its share.
pub(super) struct Progress {
    pub(super) codes: Vec<u8>,
    /// The entries that it dealt with.
    done: usize,
    /// Why it stopped there: the id of the build that froze it, or an error.
    pub(super) end: Result<Option<String>>,
}

impl Sharded {
    /// Adds a key, and returns true if it was new, as [`insert_each`](Self::insert_each) does.
    pub async fn insert(&self, key: impl Key) -> Result<bool> {
        let mut new = [false];
        self.insert_each(&[key], &mut new).await.map(|()| new[0])
    }

    /// Adds keys. If one does not fit the rule, none is added. If a shard is full, those before
    /// [`Error::key_index`] are added, and some after it.
    pub async fn insert_many<K: Key>(&self, keys: &[K]) -> Result<()> {
        self.change_all(Action::Add, self.entries(keys)?).await
    }

    /// As [`insert_many`](Self::insert_many), setting each of `new` to whether the filter answered
    /// "no" for that very key. At most one caller is told so, unless the key is allow-listed.
    /// After an error, the keys marked new are still new.
    ///
    /// # Panics
    ///
    /// If the slices differ in length.
    pub async fn insert_each<K: Key>(&self, keys: &[K], new: &mut [bool]) -> Result<()> {
        new.fill(false);
        self.change(Action::AddOnce, &self.entries(keys)?, new).await
    }

    /// As [`insert_each`](Self::insert_each), taking a key that does not fit the rule as its exact
    /// bytes.
    pub async fn dedupe<K: Key>(&self, keys: &[K], new: &mut [bool]) -> Result<()> {
        new.fill(false);
        let mut entries = Entries::default();
        entries::own_leniently(self.hasher(), keys, |digest, level| entries.push(digest, level));
        self.change(Action::AddOnce, &entries, new).await
    }

    /// Makes keys answer "no" until they are added again. No other key is harmed, even if these
    /// were never added. A shard takes a million: see [`Error::TooManyExceptions`].
    pub async fn remove_many<K: Key>(&self, keys: &[K]) -> Result<()> {
        self.change_all(Action::Remove, self.entries(keys)?).await
    }

    /// Makes keys answer "no" even if they are added later. The server holds them in clear,
    /// and a shard takes a million.
    pub async fn allow_many<K: Key>(&self, keys: &[K]) -> Result<()> {
        let (mut entries, hasher) = (self.entries(keys)?, self.hasher());
        for key in keys {
            entries.spellings.push(entries::spell(hasher, key, spell)?);
        }
        self.change_all(Action::Allow, entries).await
    }

    /// Takes keys off the allow-list.
    pub async fn disallow_many<K: Key>(&self, keys: &[K]) -> Result<()> {
        self.change_all(Action::Disallow, self.entries(keys)?).await
    }

    fn entries<K: Key>(&self, keys: &[K]) -> Result<Entries> {
        let mut entries = Entries::default();
        entries::own(self.hasher(), keys, |digest, level| entries.push(digest, level))?;
        Ok(entries)
    }

    pub(super) async fn change_all(&self, action: Action, entries: Entries) -> Result<()> {
        self.change(action, &entries, &mut vec![false; entries.digests.len()]).await
    }

    async fn change(&self, action: Action, entries: &Entries, new: &mut [bool]) -> Result<()> {
        assert_eq!(entries.digests.len(), new.len(), "one answer for each key");
        for start in (0..new.len()).step_by(WINDOW) {
            let mut pending: Vec<_> = (start..new.len().min(start + WINDOW)).collect();
            let mut deadline = None;
            loop {
                let view = self.view().await?;
                if !matches!(action, Action::Remove | Action::Disallow) {
                    self.note_levels(&view, &entries.levels).await?;
                }
                pending = self.round(&view.generation, action, entries, &pending, new).await?;
                if pending.is_empty() {
                    break;
                }
                if Instant::now() > *deadline.get_or_insert(Instant::now() + self.client.timeout) {
                    return Err(Error::Busy);
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
        Ok(())
    }

    /// Lookups must know of a level before a group at that level is acknowledged.
    pub(super) async fn note_levels(&self, view: &View, levels: &BTreeSet<u16>) -> Result<()> {
        if !levels.iter().all(|level| view.levels.contains(level)) {
            let note = Manifest::action(&self.name, "note", "").arg(level_fields(levels));
            self.client.send::<()>(note).await?;
            self.fresh_view().await?;
        }
        Ok(())
    }

    /// Offers entries to their shards, and returns the places of those that met a rebuild.
    async fn round(
        &self,
        generation: &Generation,
        action: Action,
        entries: &Entries,
        pending: &[usize],
        new: &mut [bool],
    ) -> Result<Vec<usize>> {
        let mut shares = generation.shares();
        for &at in pending {
            generation.route(&mut shares, at, entries.digests[at], entries.classes[at]);
        }
        let shares = generation.with(&shares);
        let progress = offer(&shares, action, &entries.spellings).await;
        let (mut pending, mut refused, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for (&(shard, share), Progress { codes, done, end }) in shares.iter().zip(progress) {
            for (&at, code) in share.places.iter().zip(codes) {
                new[at] = code == NEW;
                refused.extend((code == REFUSED).then_some(at));
            }
            pending.extend(&share.places[done..]);
            ends.extend(end.transpose().map(|end| (shard, end)));
        }
        let mut frozen = Vec::new();
        for (shard, end) in ends {
            match end {
                Ok(owner) => frozen.push((shard, owner)),
                Err(Error::Lost { .. }) if self.has_moved_on(generation).await? => {}
                Err(error) => return Err(error),
            }
        }
        if let Some(&at) = refused.iter().min() {
            let at = pending.iter().copied().fold(at, usize::min);
            return Err(refusal(action, generation.design.capacity, at));
        }
        self.settle(generation, &frozen).await?;
        pending.sort_unstable();
        Ok(pending)
    }

    /// Finds out what became of the build that froze some shards, and thaws them if it has died.
    async fn settle(&self, generation: &Generation, frozen: &[(&Shard, String)]) -> Result<()> {
        let Some((_, owner)) = frozen.first() else { return Ok(()) };
        oust_if_dead(&self.client, &self.name, owner).await?;
        let asked = Instant::now();
        let manifest = Manifest::reread(&self.client, &self.name).await?;
        if self.adopt(&manifest, asked)?.generation.design.id == generation.design.id {
            for (shard, owner) in frozen {
                if manifest.owner() != Some(owner) {
                    // If another build has deleted it by now, the next round finds that out.
                    let _ = shard.step("thaw", owner, &[]).await;
                }
            }
        }
        Ok(())
    }
}

fn refusal(action: Action, capacity: u64, index: usize) -> Error {
    let reason = match action {
        Action::Remove => {
            "a shard has a million removed keys, which is its limit: rebuild the filter from a \
             list without them, or build it with more shards"
        }
        Action::Allow => {
            "a shard has a million keys on the allow-list, which is its limit: take some off, or \
             build the filter with more shards"
        }
        _ => return Error::full(capacity, index),
    };
    Error::TooManyExceptions { reason, index }
}

pub(super) fn level_fields(levels: &BTreeSet<u16>) -> Vec<(String, u8)> {
    levels.iter().map(|level| (format!("level:{level}"), 1)).collect()
}

/// Gives each shard its share, in order, so that of equal keys the first is the new one. A failure
/// does not cut the others short, whose answers would be lost.
pub(super) async fn offer(
    shares: &[(&Shard, &Share)],
    action: Action,
    spellings: &[Vec<u8>],
) -> Vec<Progress> {
    let mut offers = Vec::new();
    for &(shard, share) in shares {
        offers.push(async move {
            let (mut codes, mut done, mut end) = (Vec::new(), 0, Ok(None));
            for digests in share.digests.chunks(shard.batch_len()) {
                let places = &share.places[done..][..digests.len()];
                let spellings: Vec<&[u8]> =
                    places.iter().filter_map(|&at| Some(&spellings.get(at)?[..])).collect();
                match shard.change(action, digests, &spellings).await {
                    Ok(Outcome::Done(more)) => codes.extend(more),
                    Ok(Outcome::Frozen(owner)) => end = Ok(Some(owner)),
                    Err(error) => end = Err(error),
                }
                if !matches!(end, Ok(None)) {
                    break;
                }
                done += digests.len();
            }
            Ok(Progress { codes, done, end })
        });
    }
    in_parallel(offers).await.expect("an offer keeps its error")
}
