//! Choosing a filter's settings.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::generations::Clock;
use crate::layer::{Layer, Shape, classic::Native};
use crate::rule::Class;
use crate::settings::{GUESSED_CAPACITY, Settings, Threshold};
use crate::sizing::{MAX_KEYS, Plan, classic, least};
use crate::{Collector, Error, Filter, Growth, Hasher, Key, KeyRule, Layout, Result};

/// The settings of a new [`Filter`]. Each has a default.
///
/// ```
/// use bloomline::{Filter, KeyRule, Layout};
///
/// let mut ids = Filter::builder()
///     .capacity(10_000)
///     .rate(1e-6)
///     .keys(KeyRule::Int)
///     .layout(Layout::Classic)
///     .build()?;
/// ids.insert("0042")?;
/// assert!(ids.contains(42));
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    array: Option<Native>,
}

impl Default for Builder {
    fn default() -> Self {
        let plan = Plan {
            layout: Layout::Blocked,
            growth: Growth::Grows,
            capacity: GUESSED_CAPACITY,
            is_guess: true,
            rate: 0.01,
        };
        let threshold = Threshold { removed_share: 0.1, layers: 4 };
        Self::of(
            Settings { hasher: Hasher::default(), plan, window_ms: None, threshold },
            Clock::default(),
        )
    }
}

impl Builder {
    pub(crate) fn of(settings: Settings, clock: Clock) -> Self {
        Self { settings, clock, array: None }
    }

    /// The distinct keys to expect, or with a window those to expect in one window. Without it
    /// the filter starts at 100,000 keys and keeps most of its rate for growing.
    pub fn capacity(mut self, keys: u64) -> Self {
        self.settings.plan = Plan { capacity: keys, is_guess: false, ..self.settings.plan };
        self
    }

    /// The highest share of strangers that may be answered "maybe". The default is 0.01.
    pub fn rate(mut self, rate: f64) -> Self {
        self.settings.plan.rate = rate;
        self
    }

    /// What makes two keys the same. The default is [`KeyRule::Exact`].
    pub fn keys(mut self, rule: KeyRule) -> Self {
        self.settings.hasher = Hasher::new(rule, self.settings.hasher.seed());
        self
    }

    /// Another seed makes other strangers the false positives. Only filters with one seed merge;
    /// the default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.hasher = Hasher::new(self.settings.hasher.rule(), seed);
        self
    }

    /// How the bits are arranged. The default is [`Layout::Blocked`].
    pub fn layout(mut self, layout: Layout) -> Self {
        self.settings.plan.layout = layout;
        self
    }

    /// Whether a full filter refuses a new key, where by default it grows.
    pub fn fixed(mut self, fixed: bool) -> Self {
        self.settings.plan.growth = if fixed { Growth::Fixed } else { Growth::Grows };
        self
    }

    /// Keys are found for at least `window` after they were last added, and are gone by one and a
    /// half times that. It is rounded up to a millisecond.
    pub fn window(mut self, window: Duration) -> Self {
        self.settings.window_ms =
            Some(window.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX));
        self
    }

    /// The clock that a window reads, in place of the system's. It is not saved.
    pub fn clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.clock = Clock(Arc::new(clock));
        self
    }

    /// When [`Filter::needs_rebuild`] becomes true: once the removals since the last rebuild are
    /// above this share of the keys, or there are this many layers. The defaults are 0.1 and 4.
    pub fn rebuild_after(mut self, removed_share: f64, layers: u32) -> Self {
        self.settings.threshold = Threshold { removed_share, layers };
        self
    }

    /// A classic layer of exactly m `bits` and k `hashes`. Its capacity is as many keys as keep
    /// the rate.
    pub fn bits_and_hashes(mut self, bits: u64, hashes: u32) -> Self {
        self.array = Some(Native { bits, hashes });
        self.layout(Layout::Classic)
    }

    /// Makes an empty filter. A compact one has nothing to solve, so it is as large as a blocked one
    /// from its first add until it is [rebuilt](Filter::rebuild).
    pub fn build(self) -> Result<Filter> {
        if let Some(array) = self.array {
            return self.build_on(array);
        }
        let mut filter = self.without_layers()?;
        if filter.layout() != Layout::Compact {
            filter.generations.current[Class::Key].grow()?;
        }
        Ok(filter)
    }

    /// Makes a filter of `keys`, sized for the distinct ones unless a capacity was given.
    pub fn build_from<K: Key>(self, keys: &[K]) -> Result<Filter> {
        let mut collector = self.collector()?;
        collector.insert_many(keys)?;
        collector.finish()
    }

    /// As [`build_from`](Self::build_from), for keys that come in batches.
    pub fn collector(self) -> Result<Collector> {
        Collector::new(self)
    }

    /// Whether the size is settled without seeing the keys.
    pub(crate) fn is_sized(&self) -> bool {
        !self.settings.plan.is_guess || self.array.is_some()
    }

    pub(crate) fn without_layers(self) -> Result<Filter> {
        self.settings.check()?;
        Ok(Filter::without_layers(self.settings, self.clock))
    }

    fn build_on(self, array: Native) -> Result<Filter> {
        let Settings { plan, window_ms, .. } = self.settings;
        if plan.layout != Layout::Classic || window_ms.is_some() {
            return Err(Error::Unsupported(
                "bits and hashes describe a classic filter without a window",
            ));
        }
        if !Shape::Classic(array).is_valid() {
            let found = format!("{} and {}", array.bits, array.hashes);
            return Err(Error::setting(
                "bits and hashes",
                "from 1 to 2^41 - 512 and from 1 to 255",
                found,
            ));
        }
        self.clone().capacity(1).settings.check()?;
        let overflows = |keys| {
            let settings = self.clone().capacity(keys).settings;
            settings.check().is_err()
                || !classic::holds(array, keys, settings.plan_for(Class::Key).first_rate())
        };
        let most = least(1, MAX_KEYS + 1, overflows) - 1;
        let capacity = if plan.is_guess { most.max(1) } else { plan.capacity };
        if capacity > most {
            let expected = format!(
                "at most {most} for {} bits and {} hashes at this rate",
                array.bits, array.hashes
            );
            return Err(Error::setting("capacity", expected, capacity));
        }
        let mut filter = self.capacity(capacity).without_layers()?;
        let stack = &mut filter.generations.current[Class::Key];
        stack.layers.push(Layer::new(Shape::Classic(array), capacity, stack.plan.first_rate())?);
        Ok(filter)
    }
}
