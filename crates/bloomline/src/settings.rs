//! What a filter was asked to be, and which requests make sense together.

use std::fmt;
use std::str::FromStr;

use crate::rule::{Class, MAX_GROUP_PROBES};
use crate::sizing::Plan;
use crate::{Error, Hasher, KeyRule, Result};

/// How a filter arranges its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// All of a key's bits in one cache line, or a few lines at strict rates. The fastest.
    #[default]
    Blocked,
    /// The textbook filter: the smallest that takes adds, at a cache miss for each bit.
    Classic,
    /// The smallest, for a list that is known up front: 7.4 bits a key at 1%. The keys given to
    /// [`build_from`](crate::Builder::build_from), a [`Collector`](crate::Collector) or a
    /// [rebuild](crate::Filter::rebuild) are solved into a read-only layer. Keys added later go to
    /// `Blocked` layers.
    ///
    /// ```
    /// use bloomline::{Filter, Layout};
    ///
    /// let ids: Vec<u64> = (0..100_000).collect();
    /// let mut filter = Filter::builder().layout(Layout::Compact).build_from(&ids)?;
    /// assert!(filter.contains(99_999) && filter.stats().bytes < 93_000);
    /// filter.insert("late")?;
    /// # Ok::<(), bloomline::Error>(())
    /// ```
    Compact,
    /// `Blocked` with counters, in five times the memory, so that
    /// [`decrement`](crate::Filter::decrement) frees a key's room. It does not grow.
    Counting,
}

impl Layout {
    /// Every layout.
    pub const ALL: &[Self] = &[Self::Blocked, Self::Classic, Self::Compact, Self::Counting];

    /// The name used by the command line and by [`FromStr`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Classic => "classic",
            Self::Compact => "compact",
            Self::Counting => "counting",
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("layout", Self::ALL, name)
    }
}

/// Finds one of `all` by the name that it displays.
pub(crate) fn by_name<T: Copy + ToString>(
    setting: &'static str,
    all: &[T],
    name: &str,
) -> Result<T> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    match names.iter().position(|known| known == name) {
        Some(at) => Ok(all[at]),
        None => Err(Error::setting(
            setting,
            format!("one of {}", names.join(", ")),
            format!("{name:?}"),
        )),
    }
}

/// What a filter does with a new key when it is full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Growth {
    /// Adds a layer, and keeps its rate.
    #[default]
    Grows,
    /// Refuses the key with [`Error::Full`].
    Fixed,
}

/// When a filter reports that it needs a rebuild.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Threshold {
    /// Removals since the last rebuild, as a share of the keys, that may be ignored.
    pub(crate) removed_share: f64,
    pub(crate) layers: u32,
}

/// The generations of a window that are live at once.
pub(crate) const GENERATIONS: u64 = 3;

/// The first layer of a filter whose size nobody gave.
pub(crate) const GUESSED_CAPACITY: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Settings {
    pub(crate) hasher: Hasher,
    /// With the whole rate, before generations and groups take their shares.
    pub(crate) plan: Plan,
    pub(crate) window_ms: Option<u64>,
    pub(crate) threshold: Threshold,
}

impl Settings {
    /// The one place where settings are refused.
    pub(crate) fn check(&self) -> Result<()> {
        self.hasher.rule().check_built_in()?;
        self.plan.check()?;
        if let Some(window_ms) = self.window_ms {
            if window_ms == 0 {
                return Err(Error::setting("window", "at least a millisecond", "0 ms"));
            }
            if !matches!(self.plan.layout, Layout::Blocked | Layout::Classic) {
                return Err(Error::Unsupported("a window takes the blocked or the classic layout"));
            }
        }
        let Threshold { removed_share, layers } = self.threshold;
        if removed_share.is_nan() || removed_share < 0.0 {
            return Err(Error::setting("the removed share", "at least 0", removed_share));
        }
        // A rebuilt layer is full, so with 2 the very next key would call for another rebuild.
        if layers < 3 {
            return Err(Error::setting("the layers that call for a rebuild", "at least 3", layers));
        }
        self.plan_for(Class::Key).check()?;
        if self.hasher.rule() == KeyRule::Mail {
            self.plan_for(Class::Group).check()?;
        }
        Ok(())
    }

    /// The plan for one class of entry in one generation.
    pub(crate) fn plan_for(&self, class: Class) -> Plan {
        let Plan { rate, capacity, .. } = self.plan;
        let probes = f64::from(MAX_GROUP_PROBES);
        // One false positive on a group blocks everyone in it, and a query may probe many groups.
        let group_rate = (rate / 4.0 / probes).min(1e-9);
        let generations = if self.window_ms.is_some() { GENERATIONS as f64 } else { 1.0 };
        match class {
            Class::Key if self.hasher.rule() == KeyRule::Mail => {
                Plan { rate: (rate - probes * group_rate) / generations, ..self.plan }
            }
            Class::Key => Plan { rate: rate / generations, ..self.plan },
            Class::Group => {
                let plan = Plan { rate: group_rate / generations, ..self.plan };
                // Groups take five times the bits of other keys, and are usually far fewer.
                let likely =
                    if plan.grows() { (capacity / 16).max(GUESSED_CAPACITY) } else { capacity };
                Plan { capacity: capacity.min(likely).min(plan.max_capacity()).max(1), ..plan }
            }
        }
    }
}
