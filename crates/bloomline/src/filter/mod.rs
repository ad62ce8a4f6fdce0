//! [`Filter`]: a key rule, its exceptions and its layers. Each file here adds one group of calls.

mod insert;
mod lookup;
mod merge;
mod remove;
mod stats;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use self::merge::Merge;
pub use self::stats::Stats;
use crate::exceptions::Exceptions;
use crate::file::Origins;
use crate::generations::{Clock, Generations};
use crate::layer::Layer;
use crate::rule::{Class, Levels};
use crate::settings::Settings;
use crate::{Builder, Growth, Hasher, KeyRule, Layout, Result};

/// A set of keys that may answer "maybe" for a stranger, but never "no" for a member.
///
/// Batches are several times faster than one key a call, because their cache misses overlap.
///
/// ```
/// let mut filter = bloomline::Filter::new(1_000_000, 0.01)?;
/// assert!(filter.insert("a@example.org")?);
/// filter.insert_many(&[1, 2, 3])?;
///
/// let mut answers = [false; 2];
/// filter.contains_many(&[3, 4], &mut answers);
/// assert_eq!(answers, [true, false]);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) settings: Settings,
    pub(crate) levels: Levels,
    pub(crate) exceptions: Exceptions,
    pub(crate) generations: Generations,
    pub(crate) origins: Origins,
}

impl Filter {
    /// A filter for `capacity` distinct keys, which answers "maybe" for at most `rate` of
    /// strangers. If more keys come it grows, and the rate still holds.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::builder().capacity(capacity).rate(rate).build()
    }

    /// Starts a filter with other settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn without_layers(settings: Settings, clock: Clock) -> Self {
        Self {
            generations: Generations::new(&settings, clock),
            settings,
            levels: Levels::default(),
            exceptions: Exceptions::default(),
            origins: Origins::default(),
        }
    }

    /// As `clone`, with an error in place of a panic if there is no memory for the layers.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            generations: self.generations.try_clone()?,
            exceptions: self.exceptions.clone(),
            origins: self.origins.clone(),
            ..*self
        })
    }

    /// The key rule and the seed.
    #[inline]
    pub fn hasher(&self) -> Hasher {
        self.settings.hasher
    }

    /// The rate promised.
    pub fn rate(&self) -> f64 {
        self.settings.plan.rate
    }

    /// The keys that it was sized for.
    pub fn capacity(&self) -> u64 {
        self.settings.plan.capacity
    }

    /// How its bits are arranged.
    pub fn layout(&self) -> Layout {
        self.settings.plan.layout
    }

    /// What it does when full.
    pub fn growth(&self) -> Growth {
        if self.settings.plan.grows() { Growth::Grows } else { Growth::Fixed }
    }

    /// How long its keys last, if not for ever.
    pub fn window(&self) -> Option<Duration> {
        self.settings.window_ms.map(Duration::from_millis)
    }

    /// Replaces the clock that a window reads, as [`Builder::clock`] does for a new filter.
    pub fn set_clock(&mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) {
        self.generations.clock = Clock(Arc::new(clock));
    }

    /// Forgets every key and removal. The settings and the allow-list stay.
    pub fn clear(&mut self) {
        self.generations.past.clear();
        self.generations.current[Class::Key].clear();
        self.generations.current[Class::Group].layers.clear();
        self.exceptions.retain_removed(|_| false);
    }

    #[inline]
    pub(crate) fn now(&self) -> u64 {
        self.generations.now(&self.settings)
    }

    /// Whether keys go straight from their bytes to the current generation's layers.
    #[inline(always)]
    fn is_direct(&self) -> bool {
        self.hasher().rule() == KeyRule::Exact && self.settings.window_ms.is_none()
    }

    /// The only layer, if it alone gives the layers' answer. Most filters have one, and their
    /// calls take a short path to it.
    #[inline(always)]
    fn sole_layer(&self) -> Option<&Layer> {
        match &self.generations.current[Class::Key].layers[..] {
            [layer] if self.is_direct() => Some(layer),
            _ => None,
        }
    }
}
