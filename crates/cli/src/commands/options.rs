//! The settings that both `build` and `dedupe` take.

use std::time::Duration;

use bloomline::KeyRule;

use crate::backend::Recipe;
use crate::values;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The distinct keys to expect, such as 250k, 10M or 1e9. More may come
    #[arg(short = 'n', long, value_parser = values::count, allow_negative_numbers = true)]
    pub(super) capacity: Option<u64>,

    /// The highest share of strangers to take for members, such as 0.01, 1% or 1e-6
    #[arg(short = 'p', long, value_parser = values::rate, allow_negative_numbers = true)]
    pub(super) rate: Option<f64>,

    /// What makes two keys the same [default: exact]
    ///
    /// exact compares bytes. text ignores case, width and outer spaces; word also takes curly
    /// apostrophes for plain ones. int reads decimal numbers. url normalises as a browser does, and
    /// drops the fragment. mail takes addresses, domains, IP addresses and ranges, and finds a
    /// sender under a listed domain or range.
    #[arg(long = "keys", value_name = "RULE", value_parser = values::one_of(KeyRule::ALL, KeyRule::name))]
    pub(super) rule: Option<KeyRule>,

    /// Keep each key for at least this long, such as 24h, and at most half as long again
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub(super) window: Option<Duration>,
}

impl Options {
    pub(super) fn recipe(&self, default_rate: f64) -> Recipe {
        let Self { capacity, rate, rule, window } = *self;
        Recipe { capacity, rate: rate.unwrap_or(default_rate), rule, window, ..Recipe::default() }
    }
}
