//! What a sharded filter can say about itself.

use bloomline::Hasher;
use bloomline::engine::Removals;

use super::entry::{Allowed, Digest};
use super::generation::{PARALLEL_BULK, at_most};
use super::settings::ShardKind;
use super::shard::{Counts, Shard};
use super::{Sharded, View};
use crate::Result;

/// The removals that a shard takes, as in `write.lua`.
const MAX_REMOVALS: u64 = 1_000_000;
/// A rebuild copies them while writers wait.
const MAX_RECENT_REMOVALS: u64 = MAX_REMOVALS / 10;

/// A [`Sharded`] filter's present state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The key rule and the seed.
    pub hasher: Hasher,
    /// What holds the bits.
    pub kind: ShardKind,
    /// The shards in all.
    pub shards: usize,
    /// The keys that it was sized for.
    pub capacity: u64,
    /// The keys that were new when added, less those removed.
    pub estimated_keys: u64,
    /// The rate promised.
    pub rate: f64,
    /// The rate now, if the shards are bitmaps.
    pub estimated_rate: Option<f64>,
    /// The memory that the bits take on the primaries.
    pub bytes: u64,
    /// The removed keys that are remembered.
    pub removed: u64,
    /// The entries on the allow-list.
    pub allowed: u64,
    /// The same as [`Sharded::needs_rebuild`].
    pub needs_rebuild: bool,
}

impl Sharded {
    /// Measures the filter, reading all of its bits and removals.
    pub async fn stats(&self) -> Result<Stats> {
        self.read_whole(measure).await
    }

    /// Whether removals since the last rebuild are above a tenth of the keys or 100,000 in one
    /// shard, a shard can take no more, or a `BF.*` shard has grown to four layers. Answers stay
    /// right without a rebuild.
    pub async fn needs_rebuild(&self) -> Result<bool> {
        self.read_whole(
            |view| async move { Ok(needs_rebuild(&view, &view.generation.counts().await?)) },
        )
        .await
    }

    /// The allow-list, sorted.
    pub async fn allowed(&self) -> Result<Vec<Allowed>> {
        self.read_whole(|view| async move {
            let mut allowed = Vec::new();
            for shard in &view.generation.shards {
                for exception in shard.exceptions().await?.into_values() {
                    allowed.extend(exception.allowed());
                }
            }
            allowed.sort_unstable();
            Ok(allowed)
        })
        .await
    }
}

fn needs_rebuild(view: &View, counts: &[Counts]) -> bool {
    let sum = |count: fn(&Counts) -> u64| counts.iter().map(count).sum::<u64>();
    // Three layers hold 1 + 2 + 4 times the first.
    let has_grown = |(shard, counts): (&Shard, &Counts)| counts.keys / 7 > shard.part.capacity;
    10 * sum(|counts| counts.recent) > sum(|counts| counts.keys)
        || counts.iter().any(|counts| counts.recent > MAX_RECENT_REMOVALS)
        || counts.iter().any(|counts| counts.removed >= MAX_REMOVALS)
        || view.generation.shards.iter().zip(counts).any(has_grown)
}

/// The entries that were added to a shard and are not removed.
pub(super) async fn live(shard: &Shard, counts: &Counts, removed: &[Digest]) -> Result<u64> {
    let decoys: Vec<_> = removed.iter().map(|&[hash, check]| [check, hash]).collect();
    let count = |held: Vec<bool>| held.into_iter().map(u64::from).sum();
    let removals = Removals {
        all: removed.len() as u64,
        recent: counts.recent,
        held: count(shard.holds(removed).await?),
        decoys_held: count(shard.holds(&decoys).await?),
    };
    Ok(counts.keys.saturating_sub(removals.members()))
}

async fn measure(view: View) -> Result<Stats> {
    let (generation, counts) = (&view.generation, view.generation.counts().await?);
    let (design, shards) = (&generation.design, &generation.shards);
    let measures = at_most(PARALLEL_BULK, shards.iter().map(Shard::measure));
    let measures = measures.await?;
    let live = shards
        .iter()
        .zip(&counts)
        .map(|(shard, counts)| async move { live(shard, counts, &shard.removed().await?).await });
    let live = at_most(PARALLEL_BULK, live).await?;
    let rates = measures.iter().enumerate().map(|(index, (_, rate))| {
        let probes = [1, view.levels.len()][generation.class_of(index)];
        Some((*rate)? * probes as f64 / f64::from(shards[index].part.shards))
    });
    let sum = |count: fn(&Counts) -> u64| counts.iter().map(count).sum::<u64>();
    Ok(Stats {
        hasher: design.hasher,
        kind: design.kind,
        shards: shards.len(),
        capacity: design.capacity,
        estimated_keys: live.into_iter().sum(),
        rate: design.rate,
        estimated_rate: rates.sum(),
        bytes: measures.iter().map(|(bytes, _)| bytes).sum(),
        removed: sum(|counts| counts.removed),
        allowed: sum(|counts| counts.allowed),
        needs_rebuild: needs_rebuild(&view, &counts),
    })
}
