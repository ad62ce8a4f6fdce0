//! What the user asked of a new filter.

use std::time::Duration;

use anyhow::{Result, bail};
use bloomline::{Builder, Filter, KeyRule, Layout};

/// `None` stands for an option that was not given.
#[derive(Default)]
pub(crate) struct Recipe {
    pub(crate) capacity: Option<u64>,
    pub(crate) rate: f64,
    pub(crate) rule: Option<KeyRule>,
    pub(crate) window: Option<Duration>,
    pub(crate) layout: Option<Layout>,
    pub(crate) seed: Option<u64>,
    pub(crate) fixed: bool,
    pub(crate) shards: Option<u32>,
}

impl Recipe {
    pub(crate) fn builder(&self) -> Builder {
        let mut builder = Filter::builder()
            .rate(self.rate)
            .keys(self.rule.unwrap_or_default())
            .layout(self.layout.unwrap_or_default())
            .seed(self.seed.unwrap_or(0))
            .fixed(self.fixed);
        if let Some(capacity) = self.capacity {
            builder = builder.capacity(capacity);
        }
        if let Some(window) = self.window {
            builder = builder.window(window);
        }
        builder
    }

    /// Refuses what another system's filter, which is a bare classic array, cannot hold.
    pub(super) fn require_bare_array(&self, kind: &str) -> Result<()> {
        let (option, reason) = if self.rule.is_some_and(|rule| rule != KeyRule::Exact) {
            ("--keys", "it has no place for a key rule")
        } else if self.window.is_some() {
            ("--window", "its keys never expire")
        } else if self.layout.is_some_and(|layout| layout != Layout::Classic) {
            ("--layout", "it is always classic")
        } else if self.seed.is_some() {
            ("--seed", "its hash has none")
        } else {
            return Ok(());
        };
        bail!("{kind} cannot be used with {option}: {reason}")
    }
}
