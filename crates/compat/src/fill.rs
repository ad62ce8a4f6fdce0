//! What the number of set bits says about a filter that stores no count.

use bloomline::engine::classic::keys_behind;

/// An array's m and k.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gauge {
    /// m.
    pub bits: u64,
    /// k.
    pub hashes: u32,
}

impl Gauge {
    /// The share of strangers that test positive when `ones` bits are set.
    pub fn rate(self, ones: u64) -> f64 {
        (ones as f64 / self.bits as f64).powf(self.hashes.into())
    }

    /// The most bits that can be set without passing `rate`.
    pub(crate) fn ones_at(self, rate: f64) -> u64 {
        (rate.powf(1.0 / f64::from(self.hashes)) * self.bits as f64) as u64
    }

    /// The number of distinct keys that most likely set `ones` bits.
    pub fn keys(self, ones: u64) -> u64 {
        keys_behind(ones, self.bits, self.hashes)
    }

    /// The most bits that `keys` distinct keys set, in all but one case of 30,000. With more
    /// set, the filter is past that capacity.
    pub fn most_ones(self, keys: u64) -> u64 {
        const DEVIATIONS: f64 = 4.0;
        let bits = self.bits as f64;
        // As if a key's positions were all distinct, which double hashing often makes them.
        let load = -(keys as f64) * (-(f64::from(self.hashes) / bits).min(0.99)).ln_1p();
        let clear = (-load).exp();
        let variance = (bits * clear * (1.0 - (1.0 + load) * clear)).max(0.0);
        let ones = (bits * (1.0 - clear) + DEVIATIONS * variance.sqrt()).ceil() as u64;
        ones.min(keys.saturating_mul(self.hashes.into())).min(self.bits)
    }
}
