//! Rebuilding: a filter of one layer from the full list, with the settings of an old one.

use std::collections::HashSet;

use crate::exceptions::Exceptions;
use crate::file::Origins;
use crate::hash::Digest;
use crate::rule::{Class, Levels};
use crate::{Builder, Collector, Error, Filter, Growth, Hashed, Key, Layout, Result};

/// What a rebuilt filter takes from the one that it replaces.
#[derive(Debug)]
pub(super) struct Previous {
    exceptions: Exceptions,
    levels: Levels,
    origins: Origins,
    /// A list under half of this is refused.
    live: u64,
    /// A filter that cannot grow keeps its capacities, or it could take no more keys.
    pub(super) capacities: [u64; 2],
    /// The removed keys that the list still has.
    listed: HashSet<Digest>,
}

impl Filter {
    /// Replaces the layers with one of the right size, made from all the keys that the filter
    /// should hold. On an error the filter is as it was.
    ///
    /// Removed keys are left out, and stay remembered if they are in `keys` or would test positive.
    /// The settings and the allow-list are kept. A list with under half as many keys as the filter
    /// is refused with [`Error::ShortList`]; [`Collector::force`] takes it.
    pub fn rebuild<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        let mut collector = self.rebuilder();
        collector.insert_many(keys)?;
        *self = collector.finish()?;
        Ok(())
    }

    /// As [`rebuild`](Self::rebuild), for keys that come in batches. The collector makes a new
    /// filter, which knows nothing of later changes to this one.
    pub fn rebuilder(&self) -> Collector {
        let capacity = |class| match self.growth() {
            Growth::Grows => 0,
            Growth::Fixed => match &self.generations.current[class] {
                groups if class == Class::Group && groups.layers.is_empty() => 0,
                stack => stack.plan.capacity,
            },
        };
        let previous = Previous {
            exceptions: self.exceptions.clone(),
            levels: self.levels,
            origins: self.origins.clone(),
            // A window counts a key once for each generation.
            live: self.len() / self.generations.live(self.now()).count().max(1) as u64,
            capacities: Class::ALL.map(capacity),
            listed: HashSet::new(),
        };
        let builder = Builder::of(self.settings, self.generations.clock.clone());
        Collector { previous: Some(previous), ..Collector::spooling(builder) }
    }
}

impl Collector {
    /// Lets a [rebuild](Filter::rebuilder) take a list with under half as many keys as the filter.
    #[must_use]
    pub fn force(mut self) -> Self {
        self.previous.iter_mut().for_each(|previous| previous.live = 0);
        self
    }

    /// Gives the result of a [rebuild](Filter::rebuilder) another layout. Call it before giving
    /// the collector a key.
    pub fn change_layout(self, layout: Layout) -> Result<Self> {
        if self.previous.is_none() {
            return Err(Error::Unsupported("only a rebuild changes its layout; a builder sets it"));
        }
        if self.has_keys {
            return Err(Error::Unsupported("a rebuild changes its layout before its first key"));
        }
        let builder = self.builder.layout(layout);
        builder.settings.check()?;
        Ok(Self { directory: self.directory, previous: self.previous, ..Self::spooling(builder) })
    }
}

impl Previous {
    /// The places of the batch's removed keys, in order.
    pub(super) fn removed_among<K: Key>(&mut self, batch: &Hashed<'_, K>) -> Vec<usize> {
        let mut places = self.exceptions.suspects(&batch.hashes);
        places.retain(|&at| {
            let digest = batch.hasher.digest(batch.keys[at].as_key());
            let is_removed = self.exceptions.is_removed(digest);
            self.listed.extend(is_removed.then_some(digest));
            is_removed
        });
        places
    }

    /// Refuses a list that looks like the wrong one.
    pub(super) fn check_listed(&self, listed: u64) -> Result<()> {
        if 2 * listed < self.live {
            return Err(Error::ShortList { listed, live: self.live });
        }
        Ok(())
    }

    pub(super) fn hand_over(mut self, rebuilt: &mut Filter) {
        let now = rebuilt.now();
        let matters = |digest: Digest| {
            self.listed.contains(&digest) || rebuilt.generations.contains_any(now, digest.hash)
        };
        self.exceptions.retain_removed(matters);
        self.exceptions.recent_removals = 0;
        rebuilt.exceptions = self.exceptions;
        rebuilt.levels.extend(&self.levels);
        rebuilt.origins = self.origins;
    }
}
