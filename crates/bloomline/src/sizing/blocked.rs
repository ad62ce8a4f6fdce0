//! The rate of a blocked layer.
//!
//! Blocks take unequal shares of the keys, and a crowded one lets through more strangers than an
//! empty one stops. The textbook formula ignores that and gives 1.5% when asked for 1%, so the
//! model here sums over a Poisson load.

use super::{MARGIN, arrivals, least};
use crate::layer::Lines;

pub(crate) const MAX_LINES: u32 = 12;

/// At this many keys to a block, nine in ten strangers pass it.
const MAX_LOAD: f64 = 280.0;

/// A high estimate of the chance that a stranger passes one line, with `load` lines to a block.
fn line_rate(load: f64, blocks: f64) -> f64 {
    let eighth_power = |x: f64| (x * x) * (x * x) * (x * x) * (x * x);
    let (mut mean, mut mean_square) = (0.0, 0.0);
    // For each count of keys in a block: its chance, and the chances that one given bit of a
    // word, and two given bits, are still clear.
    let (mut chance, mut one_clear, mut two_clear) = (libm::exp(-load), 1.0, 1.0);
    for keys in 1..(load + 10.0 * libm::sqrt(load)) as u32 + 30 {
        chance *= load / f64::from(keys);
        one_clear *= 63.0 / 64.0;
        two_clear *= 62.0 / 64.0;
        let fill = 1.0 - one_clear;
        let fill_squared = (fill + 63.0 * (1.0 - 2.0 * one_clear + two_clear)) / 64.0;
        mean += chance * eighth_power(fill);
        mean_square += chance * eighth_power(fill_squared);
    }
    mean + MARGIN * libm::sqrt((mean_square - mean * mean).max(0.0) / blocks)
}

fn blocks_for(keys: f64, per_key: u32, rate: f64) -> u64 {
    let (lines, line_budget) =
        (keys * f64::from(per_key), libm::pow(rate, 1.0 / f64::from(per_key)));
    let fewest = (lines / MAX_LOAD) as u64 + 1;
    let fits = |blocks: u64| line_rate(lines / blocks as f64, blocks as f64) <= line_budget;
    let enough = (0..20).map(|doublings| fewest << doublings).find(|&blocks| fits(blocks));
    enough.map_or(u64::MAX >> 16, |enough| least(fewest.max(enough / 2), enough, fits))
}

/// The smallest array for the keys. Each line is a cache miss, so one more must save 2%.
pub(crate) fn lines_for(capacity: u64, rate: f64) -> Lines {
    let (keys, rate) = arrivals(capacity, rate);
    let with = |per_key| Lines { blocks: blocks_for(keys, per_key, rate), per_key };
    // Below this, each line would have to be stricter than one in a million.
    let mut best = with((libm::log10(rate) / -6.0) as u32 + 1);
    for per_key in best.per_key + 1..=MAX_LINES {
        let next = with(per_key);
        if next.blocks as f64 >= 0.98 * best.blocks as f64 {
            break;
        }
        best = next;
    }
    best
}

/// A counting layer is full at a number of set bits. That number varies with the keys, by the
/// bits of a quarter of the square root of their count; eight times that lets any keys fit.
fn with_slack(capacity: u64) -> u64 {
    capacity + 2 * capacity.isqrt() + 2
}

pub(crate) fn counting_lines_for(capacity: u64, rate: f64) -> Lines {
    lines_for(with_slack(capacity), rate)
}

/// The most set bits in a counting layer. It is full when one more key's might exceed them.
pub(crate) fn counting_max_ones(lines: Lines, capacity: u64) -> u64 {
    let bits = lines.blocks as f64 * 512.0;
    let settings = with_slack(capacity) as f64 * 8.0 * f64::from(lines.per_key);
    (-bits * libm::expm1(-settings / bits)) as u64 + 8 * u64::from(lines.per_key) - 1
}
