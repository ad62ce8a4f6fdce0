//! Building a filter from keys whose number is not known until the last has come.

mod distinct;
mod piles;
mod rebuild;
mod shards;
mod solve;
mod spool;
mod store;

use std::path::{Path, PathBuf};

use self::piles::Piles;
use self::rebuild::Previous;
use self::solve::solve;
pub use self::spool::Spool;
use crate::batch::CHUNK;
use crate::rule::{Class, Levels};
use crate::sizing::Plan;
use crate::stack::Stack;
use crate::{Builder, Error, Filter, Hashed, Hasher, Key, Layout, Result};

/// Takes keys in batches, then makes a filter of just the size for the distinct ones.
///
/// It keeps eight bytes for each key, in at most 400 MB of memory and beyond that in a temporary
/// file. If the builder was given a capacity, keys go straight into the filter instead, unless
/// its layout is compact.
///
/// ```
/// let mut collector = bloomline::Filter::builder().rate(0.001).collector()?;
/// collector.insert_many(&["a", "b"])?;
/// collector.insert_many(&["b", "c"])?;
/// assert_eq!(collector.finish()?.capacity(), 3);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Debug)]
pub struct Collector {
    builder: Builder,
    sink: Sink,
    levels: Levels,
    has_keys: bool,
    directory: PathBuf,
    previous: Option<Previous>,
}

#[derive(Debug)]
enum Sink {
    Filter(Box<Filter>),
    Spools(Box<[Spool; 2]>),
    Piles(Box<[Piles; 2]>),
}

impl Sink {
    fn push(&mut self, class: Class, hashes: &[u64], directory: &Path) -> Result<()> {
        match self {
            Self::Filter(_) => unreachable!("a filter takes whole batches"),
            Self::Spools(spools) => spools[class as usize].push(hashes, directory),
            Self::Piles(piles) => piles[class as usize].push(hashes, directory),
        }
    }
}

impl Collector {
    pub(crate) fn new(builder: Builder) -> Result<Self> {
        if builder.is_sized() {
            let filter = builder.clone().build()?;
            let collector = Self::spooling(builder);
            return Ok(match filter.layout() {
                Layout::Compact => collector,
                _ => Self { sink: Sink::Filter(filter.into()), ..collector },
            });
        }
        builder.clone().capacity(1).settings.check()?;
        Ok(Self::spooling(builder))
    }

    fn spooling(builder: Builder) -> Self {
        let sink = match builder.settings.plan.layout {
            Layout::Compact => Sink::Piles(Box::default()),
            _ => Sink::Spools(Box::default()),
        };
        let (levels, directory) = (Levels::default(), std::env::temp_dir());
        Self { builder, sink, levels, has_keys: false, directory, previous: None }
    }

    /// Where the temporary file goes. The default is the system's directory for them, which on
    /// some systems is itself in memory.
    #[must_use]
    pub fn spill_to(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = directory.into();
        self
    }

    /// The key rule and the seed.
    pub fn hasher(&self) -> Hasher {
        self.builder.settings.hasher
    }

    /// Takes a batch of keys.
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        for (start, keys) in (0..).step_by(CHUNK).zip(keys.chunks(CHUNK)) {
            let (valid, rest) = self.hasher().hash_while_valid(keys);
            self.insert_hashed(&valid).and(rest).map_err(|error| error.reindex(|at| start + at))?;
        }
        Ok(())
    }

    /// Takes a batch that this collector's [`Hasher`] has hashed.
    pub fn insert_hashed<K: Key>(&mut self, batch: &Hashed<'_, K>) -> Result<()> {
        batch.check_hasher(self.hasher())?;
        if let Sink::Filter(filter) = &mut self.sink {
            return filter.insert_hashed(batch, &mut vec![false; batch.keys.len()]);
        }
        self.has_keys |= !batch.keys.is_empty();
        let removed = self
            .previous
            .as_mut()
            .map(|previous| previous.removed_among(batch))
            .unwrap_or_default();
        if batch.groups.is_empty() && removed.is_empty() {
            return self.sink.push(Class::Key, &batch.hashes, &self.directory);
        }
        batch.groups.iter().for_each(|&(_, level)| self.levels.insert(level));
        for class in Class::ALL {
            let kept =
                batch.places(class).into_iter().filter(|at| removed.binary_search(at).is_err());
            let hashes: Vec<u64> = kept.map(|at| batch.hashes[at]).collect();
            self.sink.push(class, &hashes, &self.directory)?;
        }
        Ok(())
    }

    /// Makes the filter.
    pub fn finish(self) -> Result<Filter> {
        let least = self.previous.as_ref().map_or([0; 2], |previous| previous.capacities);
        let check_listed =
            |listed| self.previous.iter().try_for_each(|old| old.check_listed(listed));
        let mut filter = match self.sink {
            Sink::Filter(filter) => return Ok(*filter),
            // With nothing to size for, growth is to be expected.
            Sink::Spools(_) if !self.has_keys && self.previous.is_none() => {
                return self.builder.build();
            }
            Sink::Spools(spools) => {
                let distinct = spools.each_ref().map(Spool::distinct);
                check_listed(distinct.iter().sum())?;
                let capacities = [0, 1].map(|class| distinct[class].max(least[class]));
                filled(self.builder, *spools, capacities)?
            }
            Sink::Piles(piles) => {
                let is_sized = self.previous.is_none() && self.builder.is_sized();
                let filter = solved(self.builder, *piles, is_sized, least, &self.directory)?;
                check_listed(filter.len())?;
                filter
            }
        };
        filter.levels = self.levels;
        filter.settings.plan.capacity = filter.generations.current[Class::Key].plan.capacity;
        if let Some(previous) = self.previous {
            previous.hand_over(&mut filter);
        }
        Ok(filter)
    }
}

fn filled(builder: Builder, spools: [Spool; 2], [keys, groups]: [u64; 2]) -> Result<Filter> {
    let mut filter = builder.capacity(keys.max(1)).without_layers()?;
    for ((class, capacity), spool) in Class::ALL.into_iter().zip([keys.max(1), groups]).zip(spools)
    {
        let stack = &mut filter.generations.current[class];
        if capacity > 0 {
            *stack = fill(Plan { capacity, ..stack.plan }, &spool)?;
        }
    }
    Ok(filter)
}

/// A compact filter. Its capacities are the builder's if that `is_sized`, and otherwise the
/// `least`; either way they rise to the distinct hashes, unless a sized filter is fixed.
fn solved(
    builder: Builder,
    piles: [Piles; 2],
    is_sized: bool,
    least: [u64; 2],
    directory: &Path,
) -> Result<Filter> {
    let capacity = if is_sized { builder.settings.plan.capacity } else { least[0].max(1) };
    let mut filter = builder.capacity(capacity).without_layers()?;
    for (class, piles) in Class::ALL.into_iter().zip(piles) {
        // The groups' default capacity follows that of the keys.
        let mut plan = filter.settings.plan_for(class);
        if !is_sized && piles.len() + least[class as usize] > 0 {
            plan.capacity = least[class as usize].max(1);
        }
        let layer = solve(piles, plan, directory)?;
        let keys = layer.as_ref().map_or(0, |layer| layer.capacity);
        if is_sized && !plan.grows() && keys > plan.capacity {
            return Err(Error::Full { capacity: plan.capacity, index: 0 });
        }
        plan.capacity = plan.capacity.max(keys);
        if class == Class::Key {
            filter.settings.plan.capacity = plan.capacity;
        }
        filter.generations.current[class] = Stack { plan, layers: Vec::from_iter(layer) };
    }
    Ok(filter)
}

/// One layer that holds the whole spool. If the count was too low, it tries a larger one.
fn fill(mut plan: Plan, spool: &Spool) -> Result<Stack> {
    let mut new = [false; CHUNK];
    loop {
        plan.check()?;
        let mut stack = Stack::new(plan);
        stack.grow()?;
        let mut insert = |hashes: &[u64]| stack.insert_many(hashes, &mut new[..hashes.len()]);
        match spool
            .runs(16 * CHUNK)
            .try_for_each(|run| run?.chunks(CHUNK).try_for_each(&mut insert))
        {
            Ok(()) if stack.layers.len() == 1 => return Ok(stack),
            Ok(()) | Err(Error::Full { .. }) => plan.capacity += plan.capacity / 200 + 1,
            Err(error) => return Err(error),
        }
    }
}
