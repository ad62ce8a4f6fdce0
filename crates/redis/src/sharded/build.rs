//! Making a generation of shards from a list, for a new filter or a rebuild.

use std::sync::Arc;

use bloomline::engine::{Spool, entries};
use bloomline::{Hasher, Key};
use bloomline_compat::Bitmap;

use super::generation::{Generation, PARALLEL_BULK, at_most, in_parallel};
use super::heartbeat::Heartbeat;
use super::list::{List, Local, aside};
use super::manifest::{Design, Manifest};
use super::plan::{Count, Part};
use super::settings::{Settings, ShardKind};
use super::shard::Shard;
use super::stats::live;
use super::swap::{Mode, POLL, Swap, oust_if_dead};
use super::{Sharded, WINDOW, carry};
use crate::client::{Request, on};
use crate::{Client, Error, Result};

/// The least capacity of a filter whose size nobody gave.
const GUESSED_CAPACITY: u64 = 100_000;

/// The full list of a [`Sharded`] filter, on its way there. Nobody sees any of it until
/// [`finish`](Self::finish) has succeeded, and then everybody sees all of it.
///
/// It keeps eight bytes for each key, beyond 200 MB in the system's directory for temporary files,
/// and makes bitmap shards in memory. A thread tells the server every second that it is alive.
#[derive(Debug)]
pub struct Build {
    swap: Swap,
    heartbeat: Heartbeat,
    settings: Settings,
    kind: ShardKind,
    count: Count,
    list: List,
    /// A list under half of this is refused.
    live: u64,
}

impl Client {
    /// Makes an empty sharded filter. It fails with [`Error::Exists`] if the name is taken, and
    /// with [`Error::Interrupted`] if another process is building the filter.
    pub async fn create(&self, name: &str, settings: Settings) -> Result<Sharded> {
        self.build(name, settings).await?.finish().await
    }

    /// Opens a sharded filter, or makes it if there is none. Many processes may do so at once.
    /// While another is building it, this waits, even past the time-out.
    pub async fn open_or_create(&self, name: &str, settings: Settings) -> Result<Sharded> {
        let mut retries = 3;
        loop {
            let manifest = Manifest::read(self, name).await?;
            if manifest.generation().is_some() {
                return self.open(name).await;
            }
            if let Some(owner) = manifest.owner() {
                oust_if_dead(self, name, owner).await?;
                tokio::time::sleep(POLL).await;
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

    /// Starts a new sharded filter from a list. From now on,
    /// [`open_or_create`](Self::open_or_create) waits for it.
    pub async fn build(&self, name: &str, settings: Settings) -> Result<Build> {
        let manifest = Manifest::read(self, name).await?;
        if manifest.generation().is_some() && !settings.replaces {
            return Err(Error::Exists);
        }
        let count = settings.shards.map_or(Count::AtLeast(1), Count::Exactly);
        let mode = if settings.replaces { Mode::Replace } else { Mode::Create };
        let mut build = Build::new(Swap::new(self, name, mode), settings, count)?;
        if settings.kind.is_none() && self.has_bf(name).await? {
            build.kind = ShardKind::Bf;
            if build.design(0).is_err() {
                build.kind = ShardKind::Bitmap;
            }
        }
        build.design(0)?;
        build.begin(None).await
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
        let build = Build::new(
            Swap::new(&self.client, &self.name, Mode::Rebuild(Arc::clone(&old))),
            settings.capacity(capacity).rate(rate).kind(kind),
            Count::AtLeast(parts[0].shards),
        )?;
        build.begin(Some(&old)).await
    }
}

impl Build {
    fn new(swap: Swap, settings: Settings, count: Count) -> Result<Self> {
        let list = List::new(entries::hasher(settings.rule, settings.seed)?);
        let kind = settings.kind.unwrap_or(ShardKind::Bitmap);
        Ok(Self { swap, heartbeat: Heartbeat::default(), settings, kind, count, list, live: 0 })
    }

    /// `old` is what a rebuild starts from.
    async fn begin(mut self, old: Option<&Generation>) -> Result<Self> {
        match self.try_begin(old).await {
            Ok(()) => Ok(self),
            Err(error) => {
                let _ = self.abandon().await;
                Err(error)
            }
        }
    }

    async fn try_begin(&mut self, old: Option<&Generation>) -> Result<()> {
        self.swap.begin().await?;
        self.heartbeat = Heartbeat::start(&self.swap)?;
        let Some(old) = old else { return Ok(()) };
        for (shard, counts) in old.shards.iter().zip(old.counts().await?) {
            let removed = shard.removed().await?;
            // A rebuild must be able to restore bits that the server has lost.
            self.live += match live(shard, &counts, &removed).await {
                Err(Error::Lost { .. }) => counts.keys.saturating_sub(counts.recent),
                live => live?,
            };
            self.list.removed.extend(removed);
        }
        Ok(())
    }

    /// The key rule and the seed.
    pub fn hasher(&self) -> Hasher {
        self.list.hasher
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
        self.heartbeat.check()?;
        self.list.insert_many(keys)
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

    /// Gives up. If a first build is only dropped, others wait seven seconds for it. If a rebuild
    /// is, each shard goes on noting up to a million adds.
    pub async fn abandon(self) -> Result<()> {
        self.swap.clear_up(0).await
    }

    async fn try_finish(self, shards: &mut usize) -> Result<()> {
        let listed = self.list.spools.iter().map(Spool::distinct).sum();
        if 2 * listed < self.live {
            return Err(bloomline::Error::ShortList { listed, live: self.live }.into());
        }
        let (prepared, build) = aside(move || (self.prepare(), self)).await;
        let (design, locals) = prepared?;
        *shards = design.shards();
        let new = build.make_shards(design, locals).await?;
        build.swap.commit(&new.design, &build.list.levels).await
    }

    async fn make_shards(&self, design: Design, locals: Vec<Local>) -> Result<Generation> {
        let new = self.swap.create(design).await?;
        let uploads = new.shards.iter().zip(&locals);
        let uploads = at_most(PARALLEL_BULK, uploads.map(|(to, from)| to.upload(from)));
        uploads.await?;
        drop(locals);
        if self.kind == ShardKind::Bf {
            for (class, spool) in self.list.spools.iter().enumerate() {
                for hashes in spool.runs(WINDOW) {
                    carry::add(&new, class, &hashes?).await?;
                }
            }
        }
        self.swap.take_over(&new, &self.list.listed).await?;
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
        let guess = GUESSED_CAPACITY.max(2 * self.list.spools[0].distinct());
        let capacity = fit(self.settings.capacity.unwrap_or(guess), &self.list.spools[0]);
        let (rate, kind) = (self.settings.rate, self.kind);
        let shares = entries::shares(self.list.hasher, capacity, rate)?;
        let mut parts = vec![Part::plan(kind, capacity, shares[0].1, self.count)?];
        if let Some(&(groups, rate)) = shares.get(1) {
            parts.push(Part::plan(
                kind,
                fit(groups, &self.list.spools[1]),
                rate,
                Count::AtLeast(1),
            )?);
        }
        Ok(Design {
            id: self.swap.id.clone(),
            hasher: self.list.hasher,
            capacity,
            rate,
            kind,
            parts,
        })
    }

    /// The design, and for bitmaps their bits.
    fn prepare(&self) -> Result<(Design, Vec<Local>)> {
        for doublings in 0.. {
            let (design, mut locals) = (self.design(doublings)?, Vec::new());
            if self.kind == ShardKind::Bf {
                return Ok((design, locals));
            }
            for part in design.shard_parts() {
                let shape = part.shape()?;
                locals.push(Local { bitmap: Bitmap::zeroed(shape)?, added: 0 });
            }
            self.list.set_bits(&design.parts, &mut locals)?;
            if design.shard_parts().zip(&locals).all(|(part, local)| local.added <= part.limit) {
                return Ok((design, locals));
            }
        }
        unreachable!("a capacity that keeps doubling is refused")
    }
}
