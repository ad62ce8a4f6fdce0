//! How a list of layers shares out one rate.
//!
//! A stranger passes if it passes any layer or has a member's very hash, so those chances must add
//! up to the rate. The second is set aside first; each layer then takes a share of what is left.

use super::{MAX_KEYS, compact};
use crate::{Error, Growth, Layout, Result};

/// The share of a first layer whose size the user chose, and so is likely to be the only one.
const SIZED_SHARE: f64 = 0.92;
/// The share of any other layer. Each is therefore 0.8 times as strict as the last.
const GROWTH_SHARE: f64 = 0.2;
/// The most that a solved layer and its colliding hashes may take.
const SOLVED_SHARE: f64 = 0.98;
/// The first layer after a solved one is for a sixteenth as many keys, and at least this many.
const LEAST_ADDS: u64 = 1024;
/// The number of hashes.
const HASHES: f64 = (1u128 << 64) as f64;

/// What a list of layers was asked to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plan {
    pub(crate) layout: Layout,
    pub(crate) growth: Growth,
    /// Of the first layer.
    pub(crate) capacity: u64,
    /// Nobody chose the capacity, so growth is to be expected.
    pub(crate) is_guess: bool,
    pub(crate) rate: f64,
}

impl Plan {
    pub(crate) fn check(&self) -> Result<()> {
        if !(self.rate > 0.0 && self.rate < 1.0) {
            return Err(Error::setting("rate", "above 0 and below 1", self.rate));
        }
        if !(1..=MAX_KEYS).contains(&self.capacity) {
            return Err(Error::setting("capacity", format!("from 1 to {MAX_KEYS}"), self.capacity));
        }
        let max_keys = self.max_capacity();
        if self.capacity > max_keys {
            return Err(Error::TooStrict { capacity: self.capacity, rate: self.rate, max_keys });
        }
        Ok(())
    }

    /// The capacity at which colliding hashes would use three quarters of the rate.
    pub(crate) fn max_capacity(&self) -> u64 {
        let most = (0.75 * self.rate * HASHES) as u64;
        match self.layout {
            // The widest solved layer passes as many strangers as one more key would.
            Layout::Compact => most.min((SOLVED_SHARE * self.rate * HASHES - 1.0) as u64),
            _ => most,
        }
    }

    pub(crate) fn grows(&self) -> bool {
        self.growth == Growth::Grows && self.layout != Layout::Counting
    }

    /// The keys in all layers together. Growth may spend a quarter of the rate on collisions,
    /// which at 1e-9 lasts for 4.6 billion keys.
    pub(crate) fn max_keys(&self) -> u64 {
        let by_growth = if self.grows() { (0.25 * self.rate * HASHES) as u64 } else { 0 };
        by_growth.clamp(self.capacity, MAX_KEYS)
    }

    /// What the layers may use between them.
    fn layers_rate(&self) -> f64 {
        self.rate - self.max_keys() as f64 / HASHES
    }

    pub(crate) fn first_rate(&self) -> f64 {
        match (self.grows(), self.is_guess) {
            _ if self.layout == Layout::Compact => {
                self.rate * SOLVED_SHARE - self.capacity as f64 / HASHES
            }
            (false, _) => self.layers_rate(),
            (true, false) => self.layers_rate() * SIZED_SHARE,
            (true, true) => self.layers_rate() * GROWTH_SHARE,
        }
    }

    /// The columns of a solved first layer.
    pub(crate) fn columns(&self) -> u32 {
        compact::columns_for(self.first_rate())
    }

    /// The plan for layers that take adds, where none is solved.
    pub(crate) fn writable(&self) -> Self {
        let layout = if self.layout == Layout::Compact { Layout::Blocked } else { self.layout };
        Self { layout, ..*self }
    }

    /// The plan for the layers that share what a solved one of `keys` at `rate` leaves.
    pub(crate) fn after_solved(&self, keys: u64, rate: f64) -> Self {
        let rate = self.rate - rate - keys as f64 / HASHES;
        let rest = Self { rate, is_guess: true, ..self.writable() };
        let capacity = match self.growth {
            Growth::Grows => (keys / 16).max(LEAST_ADDS).min(rest.max_capacity() / 3),
            Growth::Fixed => self.capacity.saturating_sub(keys),
        };
        Self { capacity, ..rest }
    }

    /// The capacity and rate of the layer that follows those with `capacity` and `rate` in all.
    /// It doubles the capacity. `None` if no more keys are allowed.
    pub(crate) fn next_layer(&self, capacity: u64, rate: f64) -> Option<(u64, f64)> {
        let (capacity, rate) = match capacity {
            0 => (self.capacity, self.first_rate()),
            _ if !self.grows() => return None,
            _ => (
                capacity.min(self.max_keys().saturating_sub(capacity)),
                (self.layers_rate() - rate) * GROWTH_SHARE,
            ),
        };
        (capacity > 0 && rate > 0.0).then_some((capacity, rate))
    }
}
