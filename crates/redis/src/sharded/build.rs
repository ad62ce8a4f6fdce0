//! Making a generation of shards from a list, for a new filter or a rebuild.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use bloomline::{Hasher, Key};
use bloomline_compat::Bitmap;

use super::entry::{Digest, class_of};
use super::generation::{Generation, PARALLEL_BULK, at_most, in_parallel};
use super::manifest::{Design, Manifest};
use super::plan::{Count, Part, Settings, Shape, ShardKind, Store};
use super::shard::{Action, Shard};
use super::spool::Spool;
use super::swap::{Swap, fill, oust_if_dead};
use super::{Sharded, WINDOW};
use crate::client::{Request, on};
use crate::{Client, Error, Result};

/// The least capacity of a filter whose size nobody gave.
const GUESSED_CAPACITY: u64 = 100_000;

/// The full list of a [`Sharded`] filter, on its way there. Nobody sees any of it until
/// [`finish`](Self::finish) has succeeded, and then everybody sees all of it.
///
/// It keeps eight bytes for each key in the system's directory for temporary files, and makes
/// bitmap shards in memory.
#[derive(Debug)]
pub struct Build {
    swap: Swap,
    settings: Settings,
    hasher: Hasher,
    kind: ShardKind,
    count: Count,
    spools: [Spool; 2],
    levels: BTreeSet<u16>,
    /// The keys that were removed when a rebuild began.
    removed: HashSet<Digest>,
    /// Those of them that the list still has.
    listed: HashSet<Digest>,
    /// A list under half of this is refused.
    live: u64,
}

/// A bitmap shard in this process, and the entries that were new to it.
type Local = (Bitmap<Shape>, u64);

impl Client {
    /// Makes an empty sharded filter. It fails with [`Error::Exists`] if the name is taken, and
    /// with [`Error::Interrupted`] if another process is making its shards.
    pub async fn create(&self, name: &str, settings: Settings) -> Result<Sharded> {
        self.build(name, settings).await?.finish().await
    }

    /// Opens a sharded filter, or makes it if there is none. Many processes may do so at once.
    /// While another is making its shards, this waits, even past the time-out.
    pub async fn open_or_create(&self, name: &str, settings: Settings) -> Result<Sharded> {
        let mut retries = 3;
        loop {
            let manifest = Manifest::read(self, name).await?;
            if manifest.generation().is_some() {
                return self.open(name).await;
            }
            if let Some(owner) = manifest.owner() {
                oust_if_dead(self, name, owner).await?;
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            }
            match self.create(name, settings.replace(false)).await {
                // Another process came first, or has taken over and deleted our shards.
                Err(Error::Exists | Error::Interrupted(_) | Error::Lost { .. }) if retries > 0 => {
                    retries -= 1;
                }
                created => return created,
            }
        }
    }

    /// Starts a new sharded filter from a list.
    pub async fn build(&self, name: &str, settings: Settings) -> Result<Build> {
        let manifest = Manifest::read(self, name).await?;
        if manifest.generation().is_some() && !settings.replaces {
            return Err(Error::Exists);
        }
        let count = settings.shards.map_or(Count::AtLeast(1), Count::Exactly);
        let swap = Swap::replacing(self, name, settings.replaces);
        let mut build = Build::new(swap, settings, count)?;
        if settings.kind.is_none() && self.has_bf(name).await? {
            build.kind = ShardKind::Bf;
            if build.design(0).is_err() {
                build.kind = ShardKind::Bitmap;
            }
        }
        build.design(0).map(|_| build)
    }

    async fn has_bf(&self, name: &str) -> Result<bool> {
        let unused = &format!("{name}:probe");
        match self.send::<()>(Request::command(unused, on(unused, "BF.EXISTS")).arg("")).await {
            Err(Error::Node { cause, .. }) if cause.to_string().contains("unknown command") => {
                Ok(false)
            }
            Err(error) if !error.has_code("WRONGTYPE") => Err(error),
            _ => Ok(true),
        }
    }
}

impl Sharded {
    /// Starts to replace the shards with ones made from the full list of keys, as a file's rebuild
    /// does: removed keys stay out, and the settings and the allow-list are kept.
    ///
    /// Readers and writers carry on. Every change from this call on is carried over; writers wait
    /// only for the swap itself. A later rebuild takes over from one that has not finished.
    pub async fn rebuild(&self) -> Result<Build> {
        let old = self.fresh_view().await?.generation;
        let Design { hasher, capacity, rate, kind, ref parts, .. } = old.design;
        let settings = Settings::new().keys(hasher.rule()).seed(hasher.seed());
        let mut build = Build::new(
            Swap::rebuilding(&self.client, &self.name, Arc::clone(&old)),
            settings.capacity(capacity).rate(rate).kind(kind),
            Count::AtLeast(parts[0].shards),
        )?;
        match build.begin(&old).await {
            Ok(()) => Ok(build),
            Err(error) => {
                let _ = build.abandon().await;
                Err(error)
            }
        }
    }
}

impl Build {
    fn new(swap: Swap, settings: Settings, count: Count) -> Result<Self> {
        Ok(Self {
            swap,
            settings,
            hasher: Hasher::checked(settings.rule, settings.seed)?,
            kind: settings.kind.unwrap_or(ShardKind::Bitmap),
            count,
            spools: Default::default(),
            levels: BTreeSet::new(),
            removed: HashSet::new(),
            listed: HashSet::new(),
            live: 0,
        })
    }

    async fn begin(&mut self, old: &Generation) -> Result<()> {
        self.swap.begin_journal().await?;
        for shard in &old.shards {
            let counts = shard.counts().await?;
            self.live += counts.keys.saturating_sub(counts.removed);
            for (digest, exception) in shard.exceptions().await? {
                self.removed.extend(exception.flags.is_removed.then_some(digest));
            }
        }
        Ok(())
    }

    /// The key rule and the seed.
    pub fn hasher(&self) -> Hasher {
        self.hasher
    }

    /// Gives a rebuilt filter another capacity.
    pub fn set_capacity(&mut self, keys: u64) {
        self.settings.capacity = Some(keys);
    }

    /// Lets a rebuild take a list with under half as many keys as the filter.
    pub fn force(&mut self) {
        self.live = 0;
    }

    /// Takes a batch of keys, up to the first that does not fit the rule. It may block on the disk.
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        self.hasher.entries(keys, |digest, level| {
            if !self.removed.is_empty() && self.removed.contains(&digest) {
                self.listed.insert(digest);
                return;
            }
            self.spools[class_of(level)].push(digest[0]);
            self.levels.extend(level);
        })?;
        self.spools.iter_mut().try_for_each(Spool::spill)
    }

    /// Makes the shards and puts them in use. After an error other than [`Error::Node`], the
    /// filter is certainly as it was.
    pub async fn finish(self) -> Result<Sharded> {
        let (swap, mut shards) = (self.swap.clone(), 0);
        let built = self.try_finish(&mut shards).await;
        // Whatever this leaves, the next build clears away.
        let _ = swap.clear_up(shards).await;
        built?;
        swap.client.open(&swap.name).await
    }

    /// Gives up. If a rebuild is only dropped, each shard goes on noting up to a million adds.
    pub async fn abandon(self) -> Result<()> {
        self.swap.clear_up(0).await
    }

    async fn try_finish(self, shards: &mut usize) -> Result<()> {
        let listed = self.spools.iter().map(Spool::distinct).sum();
        if 2 * listed < self.live {
            return Err(bloomline::Error::ShortList { listed, live: self.live }.into());
        }
        let prepared = tokio::task::spawn_blocking(move || (self.prepare(), self)).await;
        let (prepared, mut build) =
            prepared.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        let (design, locals) = prepared?;
        *shards = design.shards();
        build.swap.own().await?;
        let new = build.swap.beating(build.make_shards(design, locals)).await?;
        build.swap.commit(&new.design, &build.levels).await
    }

    async fn make_shards(&self, design: Design, locals: Vec<Local>) -> Result<Generation> {
        let new = self.swap.create(design).await?;
        let uploads = new.shards.iter().zip(&locals);
        let uploads = at_most(PARALLEL_BULK, uploads.map(|(to, from)| to.upload(&from.0, from.1)));
        uploads.await?;
        drop(locals);
        if self.kind == ShardKind::Bf {
            self.feed(&new).await?;
        }
        self.swap.take_over(&new, &self.listed).await?;
        let marks = in_parallel(new.shards.iter().map(Shard::mark_ready));
        marks.await?;
        Ok(new)
    }

    /// The shards for the list so far, doubled so many times.
    fn design(&self, doublings: u32) -> Result<Design> {
        // The count is an estimate, and a list that is just as long as was said must not double.
        let fit = |wanted: u64, spool: &Spool| match spool.distinct() {
            listed if listed <= wanted.saturating_add(wanted / 50) => wanted << doublings,
            listed => (2 * listed) << doublings,
        };
        let guess = GUESSED_CAPACITY.max(2 * self.spools[0].distinct());
        let capacity = fit(self.settings.capacity.unwrap_or(guess), &self.spools[0]);
        let (rate, kind) = (self.settings.rate, self.kind);
        let shares = self.hasher.shares(capacity, rate)?;
        let mut parts = vec![Part::plan(kind, capacity, shares[0].1, self.count)?];
        if let Some(&(groups, rate)) = shares.get(1) {
            parts.push(Part::plan(kind, fit(groups, &self.spools[1]), rate, Count::AtLeast(1))?);
        }
        Ok(Design { id: self.swap.id.clone(), hasher: self.hasher, capacity, rate, kind, parts })
    }

    /// The design, and for bitmaps their bits.
    fn prepare(&self) -> Result<(Design, Vec<Local>)> {
        'sizes: for doublings in 0.. {
            let (design, mut locals) = (self.design(doublings)?, Vec::new());
            for (part, spool) in design.parts.iter().zip(&self.spools) {
                let Store::Bitmap(shape) = part.store else { continue };
                let filled = set_bits(part, shape, spool)?;
                if filled.iter().any(|(_, keys)| *keys > part.limit) {
                    continue 'sizes;
                }
                locals.extend(filled);
            }
            return Ok((design, locals));
        }
        unreachable!("a capacity that keeps doubling is refused")
    }

    async fn feed(&self, new: &Generation) -> Result<()> {
        for (class, spool) in self.spools.iter().enumerate() {
            for hashes in spool.replay()? {
                for hashes in hashes?.chunks(WINDOW) {
                    let digests: Vec<_> = hashes.iter().map(|&hash| [hash, 0]).collect();
                    fill(new, class, Action::Add, &digests, &[]).await?;
                }
            }
        }
        Ok(())
    }
}

fn set_bits(part: &Part, shape: Shape, spool: &Spool) -> Result<Vec<Local>> {
    let empty = (0..part.shards).map(|_| Ok((Bitmap::zeroed(shape)?, 0)));
    let mut locals = empty.collect::<Result<Vec<Local>>>()?;
    let mut shares = vec![Vec::new(); locals.len()];
    let each = locals.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
    for hashes in spool.replay()? {
        hashes?.into_iter().for_each(|hash| shares[part.shard_of(hash)].push(hash));
        std::thread::scope(|scope| {
            for (locals, shares) in locals.chunks_mut(each).zip(shares.chunks_mut(each)) {
                scope.spawn(|| locals.iter_mut().zip(shares).for_each(drain_into));
            }
        });
    }
    Ok(locals)
}

fn drain_into(((bitmap, keys), hashes): (&mut Local, &mut Vec<u64>)) {
    let mut new = vec![false; hashes.len()];
    bitmap.insert_many(hashes, &mut new);
    *keys += new.iter().filter(|&&new| new).count() as u64;
    hashes.clear();
}
