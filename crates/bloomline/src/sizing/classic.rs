//! The rate of the textbook filter.

use std::f64::consts::LN_2;

use super::{MARGIN, arrivals, least};
use crate::layer::classic::Native;

pub(crate) const MAX_HASHES: u32 = 255;

/// Whether an array keeps `rate` when it has taken `capacity` new keys.
pub(crate) fn holds(array: Native, capacity: u64, rate: f64) -> bool {
    let (keys, rate) = arrivals(capacity, rate);
    let (bits, hashes) = (array.bits as f64, f64::from(array.hashes));
    let settings_per_bit = -keys * hashes * libm::log1p(-1.0 / bits);
    let clear = libm::exp(-settings_per_bit);
    let variance = (clear * (1.0 - (1.0 + settings_per_bit) * clear) / bits).max(0.0);
    libm::pow(1.0 - clear + MARGIN * libm::sqrt(variance), hashes) <= rate
}

/// The smallest array for the keys, in whole blocks.
pub(crate) fn array_for(capacity: u64, rate: f64) -> Native {
    let with = |hashes: f64| {
        let array = |blocks| Native { bits: blocks * 512, hashes: hashes.max(1.0) as u32 };
        array(least(1, capacity + 1, |blocks| holds(array(blocks), capacity, rate)))
    };
    let ideal = -libm::log(rate) / LN_2;
    let (fewer, more) = (with(libm::floor(ideal)), with(libm::ceil(ideal)));
    if more.bits < fewer.bits { more } else { fewer }
}

/// The number of keys that most likely set `ones` of `bits`, at `per_key` bits each.
pub fn keys_behind(ones: u64, bits: u64, per_key: u32) -> u64 {
    // A full array says only "more than would leave half a bit clear".
    let fill = (ones as f64).min(bits as f64 - 0.5) / bits as f64;
    libm::round(-libm::log1p(-fill) * bits as f64 / f64::from(per_key)) as u64
}
