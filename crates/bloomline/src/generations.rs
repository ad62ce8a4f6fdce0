//! All the layers of a filter, by age and by class of entry.
//!
//! Time is cut into epochs of half a window. A generation takes the keys of one epoch and is live
//! for three, so a key lasts between one window and one and a half. Without a window there is one
//! generation, for ever.

use std::fmt;
use std::iter::once;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::SystemTime;

use crate::layer::Layer;
use crate::rule::Class;
use crate::settings::{GENERATIONS, Settings};
use crate::sizing::Plan;
use crate::stack::Stack;

/// Tells the time.
#[derive(Clone)]
pub(crate) struct Clock(pub(crate) Arc<dyn Fn() -> SystemTime + Send + Sync>);

impl Default for Clock {
    fn default() -> Self {
        Self(Arc::new(SystemTime::now))
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Clock")
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Generation {
    pub(crate) epoch: u64,
    pub(crate) stacks: [Stack; 2],
}

impl Index<Class> for Generation {
    type Output = Stack;

    #[inline]
    fn index(&self, class: Class) -> &Stack {
        &self.stacks[class as usize]
    }
}

impl IndexMut<Class> for Generation {
    #[inline]
    fn index_mut(&mut self, class: Class) -> &mut Stack {
        &mut self.stacks[class as usize]
    }
}

/// Whether what was stamped with `epoch` still counts in epoch `now`.
pub(crate) fn is_live(epoch: u64, now: u64) -> bool {
    now.saturating_sub(epoch) < GENERATIONS
}

#[derive(Clone, Debug)]
pub(crate) struct Generations {
    /// The only one that is written.
    pub(crate) current: Generation,
    /// Newest first.
    pub(crate) past: Vec<Generation>,
    pub(crate) clock: Clock,
}

impl Generations {
    /// One generation, as yet without layers.
    pub(crate) fn new(settings: &Settings, clock: Clock) -> Self {
        let stacks = Class::ALL.map(|class| Stack::new(settings.plan_for(class)));
        let mut generations =
            Self { current: Generation { epoch: 0, stacks }, past: Vec::new(), clock };
        generations.current.epoch = generations.now(settings);
        generations
    }

    /// The epoch. It never goes back, so a clock that does keeps keys longer and loses none.
    #[inline]
    pub(crate) fn now(&self, settings: &Settings) -> u64 {
        let Some(window_ms) = settings.window_ms else { return 0 };
        let elapsed = self.clock.0().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let epoch = elapsed.as_micros() / (u128::from(window_ms) * 500);
        self.current.epoch.max(epoch.try_into().unwrap_or(u64::MAX))
    }

    /// Every generation, newest first, expired or not.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Generation> {
        once(&self.current).chain(&self.past)
    }

    pub(crate) fn live(&self, now: u64) -> impl Iterator<Item = &Generation> {
        self.all().filter(move |generation| is_live(generation.epoch, now))
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.all().flat_map(|generation| &generation.stacks).flat_map(|stack| &stack.layers)
    }

    #[inline]
    pub(crate) fn contains(&self, now: u64, class: Class, hash: u64) -> bool {
        self.live(now).any(|generation| generation[class].contains(hash))
    }

    /// Whether a hash of unknown class is here.
    pub(crate) fn contains_any(&self, now: u64, hash: u64) -> bool {
        Class::ALL.into_iter().any(|class| self.contains(now, class, hash))
    }

    /// Starts the generation of epoch `now`, and frees those that have expired.
    pub(crate) fn advance(&mut self, settings: &Settings, now: u64) {
        let stacks = Class::ALL.map(|class| {
            // A stream is likely to go on as it was, and one layer is faster than many.
            let (plan, last) = (settings.plan_for(class), self.current[class].len());
            let likely = (last + last / 4).min(plan.max_keys());
            match plan.grows() && last > plan.capacity {
                true => Stack::new(Plan { capacity: likely, is_guess: false, ..plan }),
                false => Stack::new(plan),
            }
        });
        let last = std::mem::replace(&mut self.current, Generation { epoch: now, stacks });
        self.past.insert(0, last);
        self.past.retain(|generation| is_live(generation.epoch, now));
    }
}
