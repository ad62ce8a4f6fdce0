//! The `int` rule.

use super::Reason;

/// Reads a decimal integer from -2^63 to 2^64 - 1, between optional white space.
#[inline]
pub(super) fn parse(bytes: &[u8]) -> Result<u64, Reason> {
    const REASON: Reason = "it is not a decimal integer of at most 64 bits";
    let text = str::from_utf8(bytes.trim_ascii()).map_err(|_| REASON)?;
    text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).map_err(|_| REASON)
}
