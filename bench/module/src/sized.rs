//! Keys of one length. The Redis race uses them too.

/// Appends a distinct key of `LEN` bytes, for numbers up to 14 million.
pub(crate) fn sized<const LEN: usize>(number: u64, out: &mut Vec<u8>) {
    const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    out.resize(out.len() + LEN - 4, b'x');
    out.extend((0..4).map(|place| DIGITS[(number / 62u64.pow(place) % 62) as usize]));
}
