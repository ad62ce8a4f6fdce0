//! Counting distinct hashes in a megabyte: HyperLogLog, with a standard error of 0.1%.

const INDEX_BITS: u32 = 20;

#[derive(Debug)]
pub(super) struct Sketch {
    /// For each register, one more than the most trailing zeros of its hashes.
    ranks: Box<[u8; 1 << INDEX_BITS]>,
}

impl Sketch {
    pub(super) fn new() -> Self {
        Self { ranks: vec![0; 1 << INDEX_BITS].try_into().expect("the length is right") }
    }

    pub(super) fn add(&mut self, hashes: impl Iterator<Item = u64>) {
        for hash in hashes {
            let rank = &mut self.ranks[(hash >> (64 - INDEX_BITS)) as usize];
            *rank = (*rank).max(hash.trailing_zeros() as u8 + 1);
        }
    }

    /// Ertl's estimator, which unlike the original has no bias where few registers are empty.
    pub(super) fn estimate(&self) -> u64 {
        let mut histogram = [0u32; 256];
        self.ranks.iter().for_each(|&rank| histogram[usize::from(rank)] += 1);
        let registers = self.ranks.len() as f64;
        let filled = histogram[1..].iter().rfold(0.0, |sum, &count| (sum + f64::from(count)) / 2.0);
        let empty = registers * sigma(f64::from(histogram[0]) / registers);
        (registers * registers / (2.0 * std::f64::consts::LN_2 * (filled + empty))) as u64
    }
}

/// x + x² + 2x⁴ + 4x⁸ + ...
fn sigma(mut x: f64) -> f64 {
    let (mut sum, mut weight) = (x, 1.0);
    for _ in 0..64 {
        x *= x;
        sum += x * weight;
        weight *= 2.0;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix;

    #[test]
    fn the_estimate_is_within_half_a_percent_and_ignores_repeats() {
        let mut sketch = Sketch::new();
        let mut added = 0;
        for keys in [100_000, 1_000_000, 3_000_000, 10_000_000] {
            sketch.add((added / 2..keys).map(mix));
            added = keys;
            assert!(
                sketch.estimate().abs_diff(keys) < keys / 200,
                "{} for {keys}",
                sketch.estimate()
            );
        }
    }
}
