//! Remainders without a division.

/// A divisor with its reciprocal, for Barrett reduction: two multiplies a remainder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Modulus {
    divisor: u64,
    reciprocal: u64,
}

impl Modulus {
    /// Panics on 0.
    #[inline]
    pub(crate) fn new(divisor: u64) -> Self {
        Self { divisor, reciprocal: u64::MAX / divisor }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> u64 {
        self.divisor
    }

    #[inline(always)]
    pub(crate) fn reduce(self, x: u64) -> u64 {
        // The quotient is exact or one too small.
        let quotient = ((u128::from(x) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = x - quotient * self.divisor;
        rest.min(rest.wrapping_sub(self.divisor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remainders_match_division_at_every_width() {
        let mut rng = fastrand::Rng::with_seed(1);
        for width in 0..64 {
            let low = 1u64 << width;
            for divisor in [low, low + 1, low | (low - 1), low + rng.u64(..low)] {
                let top = u64::MAX / divisor * divisor;
                let edges = [0, divisor - 1, divisor, top - 1, top, u64::MAX];
                for x in edges.into_iter().chain((0..200).map(|_| rng.u64(..))) {
                    assert_eq!(Modulus::new(divisor).reduce(x), x % divisor, "{x} % {divisor}");
                }
            }
        }
    }
}
