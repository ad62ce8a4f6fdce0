//! Building a filter from keys whose number is not known until the last has come.

mod distinct;
mod rebuild;
mod spool;

use std::path::PathBuf;

use self::rebuild::Previous;
use self::spool::Spool;
use crate::batch::CHUNK;
use crate::rule::{Class, Levels};
use crate::sizing::Plan;
use crate::stack::Stack;
use crate::{Builder, Error, Filter, Hashed, Hasher, Key, Result};

/// Takes keys in batches, then makes a filter of just the size for the distinct ones.
///
/// It keeps eight bytes for each key, in at most 400 MB of memory and beyond that in a temporary
/// file. If the builder was given a capacity, keys go straight into the filter instead.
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
    directory: PathBuf,
    previous: Option<Previous>,
}

#[derive(Debug)]
enum Sink {
    Filter(Box<Filter>),
    Spools(Box<[Spool; 2]>, Levels),
}

impl Collector {
    pub(crate) fn new(builder: Builder) -> Result<Self> {
        if builder.is_sized() {
            return Ok(Self {
                sink: Sink::Filter(builder.clone().build()?.into()),
                ..Self::spooling(builder)
            });
        }
        builder.clone().capacity(1).settings.check()?;
        Ok(Self::spooling(builder))
    }

    fn spooling(builder: Builder) -> Self {
        let sink = Sink::Spools(Box::default(), Levels::default());
        Self { builder, sink, directory: std::env::temp_dir(), previous: None }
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
        let (spools, levels) = match &mut self.sink {
            Sink::Filter(filter) => {
                return filter.insert_hashed(batch, &mut vec![false; batch.keys.len()]);
            }
            Sink::Spools(spools, levels) => (spools, levels),
        };
        let removed = self
            .previous
            .as_mut()
            .map(|previous| previous.removed_among(batch))
            .unwrap_or_default();
        if batch.groups.is_empty() && removed.is_empty() {
            return spools[Class::Key as usize].push(&batch.hashes, &self.directory);
        }
        batch.groups.iter().for_each(|&(_, level)| levels.insert(level));
        for class in Class::ALL {
            let kept =
                batch.places(class).into_iter().filter(|at| removed.binary_search(at).is_err());
            let hashes: Vec<u64> = kept.map(|at| batch.hashes[at]).collect();
            spools[class as usize].push(&hashes, &self.directory)?;
        }
        Ok(())
    }

    /// Makes the filter.
    pub fn finish(self) -> Result<Filter> {
        let (mut spools, levels) = match self.sink {
            Sink::Filter(filter) => return Ok(*filter),
            Sink::Spools(spools, levels) => (spools, levels),
        };
        let distinct = spools.each_ref().map(Spool::distinct);
        let least = self
            .previous
            .as_ref()
            .map_or(Ok([1, 0]), |previous| previous.least_capacity(distinct.iter().sum()))?;
        let [keys, groups] = [0, 1].map(|class| distinct[class].max(least[class]));

        let mut filter = self.builder.capacity(keys).without_layers()?;
        filter.levels = levels;
        for (class, capacity) in [(Class::Key, keys), (Class::Group, groups)] {
            let stack = &mut filter.generations.current[class];
            if capacity > 0 {
                *stack = fill(Plan { capacity, ..stack.plan }, &mut spools[class as usize])?;
            }
        }
        filter.settings.plan.capacity = filter.generations.current[Class::Key].plan.capacity;
        if let Some(previous) = self.previous {
            previous.hand_over(&mut filter);
        }
        Ok(filter)
    }
}

/// One layer that holds the whole spool. If the count was too low, it tries a larger one.
fn fill(mut plan: Plan, spool: &mut Spool) -> Result<Stack> {
    let mut new = [false; CHUNK];
    loop {
        plan.check()?;
        let mut stack = Stack::new(plan);
        stack.grow()?;
        match spool.replay(|hashes| stack.insert_many(hashes, &mut new[..hashes.len()])) {
            Ok(()) if stack.layers.len() == 1 => return Ok(stack),
            Ok(()) | Err(Error::Full { .. }) => plan.capacity += plan.capacity / 200 + 1,
            Err(error) => return Err(error),
        }
    }
}
