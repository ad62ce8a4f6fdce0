//! Keys and rate to bytes, and back. Nothing here allocates a filter.
//!
//! ```
//! use bloomline::{Growth, Layout, sizing};
//!
//! let bytes = sizing::bytes(Layout::Blocked, Growth::Grows, 100_000_000, 0.01)?;
//! assert_eq!(bytes / 1_000_000, 128);
//! assert!(sizing::capacity(Layout::Blocked, Growth::Grows, bytes, 0.01)? >= 100_000_000);
//! # Ok::<(), bloomline::Error>(())
//! ```

// All of the maths goes through `libm`: the platform's `exp` may differ in its last bit, and the
// same settings must give the same file everywhere.

pub(crate) mod blocked;
pub(crate) mod classic;
pub(crate) mod compact;
mod plan;

pub(crate) use self::plan::Plan;
use crate::layer::Shape;
use crate::{Error, Growth, Layout, Result};

/// The most keys that a filter takes, about 1.1 trillion.
pub const MAX_KEYS: u64 = 1 << 40;

/// The bytes of a new filter for `capacity` keys at `rate`. A compact filter's vary with its keys,
/// by a few cache lines or a hundredth of a percent.
pub fn bytes(layout: Layout, growth: Growth, capacity: u64, rate: f64) -> Result<u64> {
    let plan = Plan { layout, growth, capacity, is_guess: false, rate };
    plan.check()?;
    Ok(Shape::sized(layout, capacity, plan.first_rate())?.len_bytes())
}

/// The most keys that a new filter of at most `len_bytes` takes at `rate`.
pub fn capacity(layout: Layout, growth: Growth, len_bytes: u64, rate: f64) -> Result<u64> {
    let least_bytes = bytes(layout, growth, 1, rate)?;
    if len_bytes < least_bytes {
        return Err(Error::setting("bytes", format!("at least {least_bytes}"), len_bytes));
    }
    let overflows = |keys| !bytes(layout, growth, keys, rate).is_ok_and(|bytes| bytes <= len_bytes);
    Ok(least(1, MAX_KEYS + 1, overflows) - 1)
}

/// The strictest rate that a new filter of at most `len_bytes` can promise for `capacity` keys.
pub fn rate(layout: Layout, growth: Growth, len_bytes: u64, capacity: u64) -> Result<f64> {
    const LOOSEST: f64 = 0.999;
    let least_bytes = bytes(layout, growth, capacity, LOOSEST)?;
    if len_bytes < least_bytes {
        return Err(Error::setting("bytes", format!("at least {least_bytes}"), len_bytes));
    }
    // Positive floats are ordered as their bits are.
    let fits = |bits| {
        bytes(layout, growth, capacity, f64::from_bits(bits)).is_ok_and(|bytes| bytes <= len_bytes)
    };
    Ok(f64::from_bits(least(1, LOOSEST.to_bits(), fits)))
}

/// The least value in `low..high` that passes, or `high`. All above it must pass too.
pub(crate) fn least(mut low: u64, mut high: u64, passes: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low) / 2;
        if passes(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}

/// Standard deviations between a layer's expected rate and the rate that it promises. The rate
/// of one filter is a random variable, and for a few hundred keys it varies by tens of percent.
const MARGIN: f64 = 4.0;

/// The keys that a layer has seen when `capacity` of them were new to it, and the rate to size
/// it for. The others were false positives on arrival: they use no room, yet the model must count
/// them. Their share is the layer's mean rate while it fills, which this bounds.
fn arrivals(capacity: u64, rate: f64) -> (f64, f64) {
    let rate = rate.min(0.5);
    (capacity as f64 / (1.0 - rate * (0.2 + 1.2 * rate)), rate)
}
