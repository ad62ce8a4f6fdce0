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

use crate::Result;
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

impl Generation {
    fn try_clone(&self) -> Result<Self> {
        let [keys, groups] = &self.stacks;
        Ok(Self { epoch: self.epoch, stacks: [keys.try_clone()?, groups.try_clone()?] })
    }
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
    /// The epochs by which the clock was behind the current generation at the last write.
    pub(crate) lag: u64,
}

impl Generations {
    /// One generation, as yet without layers.
    pub(crate) fn new(settings: &Settings, clock: Clock) -> Self {
        let stacks = Class::ALL.map(|class| Stack::new(settings.plan_for(class)));
        let mut generations =
            Self { current: Generation { epoch: 0, stacks }, past: Vec::new(), clock, lag: 0 };
        generations.current.epoch = generations.now(settings);
        generations
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        let past = self.past.iter().map(Generation::try_clone).collect::<Result<_>>()?;
        Ok(Self { current: self.current.try_clone()?, past, clock: self.clock.clone(), ..*self })
    }

    /// The present epoch, which never goes back.
    #[inline]
    pub(crate) fn now(&self, settings: &Settings) -> u64 {
        self.clock_epoch(settings).map_or(0, |clock| self.epoch_at(clock))
    }

    #[inline]
    fn clock_epoch(&self, settings: &Settings) -> Option<u64> {
        let half_micros = u128::from(settings.window_ms?) * 500;
        let elapsed = self.clock.0().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Some((elapsed.as_micros() / half_micros).try_into().unwrap_or(u64::MAX))
    }

    /// A clock that has stepped back still measures time, so its small advances count. A long one
    /// may be the clock being put right, and counting that would lose keys.
    fn epoch_at(&self, clock: u64) -> u64 {
        let epoch = self.current.epoch;
        match clock.saturating_sub(epoch - self.lag) {
            _ if clock >= epoch => clock,
            advance @ ..=GENERATIONS => epoch.saturating_add(advance),
            _ => epoch,
        }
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

    #[inline(always)]
    pub(crate) fn contains(&self, now: u64, class: Class, hash: u64) -> bool {
        let is_held = is_live(self.current.epoch, now) && self.current[class].contains(hash);
        is_held || !self.past.is_empty() && self.past_contains(now, class, hash)
    }

    pub(crate) fn past_contains(&self, now: u64, class: Class, hash: u64) -> bool {
        self.past.iter().any(|past| is_live(past.epoch, now) && past[class].contains(hash))
    }

    /// Sets `held` for each hash that is here, and leaves the rest as they are.
    pub(crate) fn mark_held(&self, now: u64, class: Class, hashes: &[u64], held: &mut [bool]) {
        self.live(now).for_each(|generation| generation[class].mark_held(hashes, held));
    }

    /// Whether a hash of unknown class is here.
    pub(crate) fn contains_any(&self, now: u64, hash: u64) -> bool {
        Class::ALL.into_iter().any(|class| self.contains(now, class, hash))
    }

    /// Brings a window up to the present. Returns the epoch if that began a generation.
    #[inline]
    pub(crate) fn advance(&mut self, settings: &Settings) -> Option<u64> {
        let clock = self.clock_epoch(settings)?;
        let (last_clock, now) = (self.current.epoch - self.lag, self.epoch_at(clock));
        // After a step back, the clock's next epoch may begin at once, so that one does not count.
        self.lag = now - if clock < last_clock { clock + 1 } else { clock };
        (now != self.current.epoch).then(|| {
            self.begin(settings, now);
            now
        })
    }

    /// Starts the generation of epoch `now`, and frees those that have expired.
    fn begin(&mut self, settings: &Settings, now: u64) {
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
