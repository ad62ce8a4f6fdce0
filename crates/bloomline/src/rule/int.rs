//! The `int` rule.

use super::Reason;

/// Reads a decimal integer from -2^63 to 2^64 - 1, between optional white space.
#[inline]
pub(super) fn parse(bytes: &[u8]) -> Result<u64, Reason> {
    plain(bytes).map_or_else(|| in_full(bytes), Ok)
}

fn in_full(bytes: &[u8]) -> Result<u64, Reason> {
    const REASON: Reason = "it is not a decimal integer of at most 64 bits";
    let text = str::from_utf8(bytes.trim_ascii()).map_err(|_| REASON)?;
    text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).map_err(|_| REASON)
}

/// Only digits, and too few to overflow. It takes eight at a time where it can.
#[inline]
fn plain(bytes: &[u8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    if !(1..=19).contains(&bytes.len()) {
        return None;
    }
    let (first, eights) = bytes.as_rchunks();
    let add = |sum: u64, &digit: &u8| Some(10 * sum + u64::from(char::from(digit).to_digit(10)?));
    eights.iter().try_fold(first.iter().try_fold(0, add)?, |sum, &eight| {
        let digits = u64::from_le_bytes(eight) ^ (0x30 * EACH);
        if (digits | digits.wrapping_add(6 * EACH)) & (0xf0 * EACH) != 0 {
            return None;
        }
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        Some(sum * 100_000_000 + (fours & 0xffff) * 10_000 + (fours >> 32))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_agrees_with_the_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in (0..22).cycle().take(100_000) {
            let mut key: Vec<u8> = (0..len).map(|_| rng.u8(b'0'..=b'9')).collect();
            assert_eq!(plain(&key).is_some(), (1..20).contains(&len));
            if let Some(byte) = key.get_mut(rng.usize(..40)) {
                *byte = rng.u8(..);
            }
            assert_eq!(parse(&key), in_full(&key), "{key:?}");
        }
    }
}
