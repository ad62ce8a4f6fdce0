//! Billions of addresses, made faster than any command reads them.

use std::io::{self, Write};
use std::ops::Range;

use harness::keys;

/// Addresses in a block. Each block repeats the first, with its own number before every address.
pub(crate) const BLOCK: u64 = 10_000;

/// Writes the distinct addresses of these blocks, one a line. They have 19 to 37 bytes.
pub(crate) fn write(blocks: impl Iterator<Item = u64>, mut out: impl Write) -> io::Result<()> {
    let (mut text, mut starts) = (Vec::new(), Vec::new());
    for number in 0..BLOCK {
        starts.push(text.len());
        text.extend_from_slice(b"....");
        keys::address(number, &mut text);
        text.push(b'\n');
    }
    for block in blocks {
        let digit = |place| char::from_digit((block / 36u64.pow(place) % 36) as u32, 36);
        let prefix = [0, 1, 2, 3].map(|place| digit(place).unwrap() as u8);
        starts.iter().for_each(|&start| text[start..start + 4].copy_from_slice(&prefix));
        out.write_all(&text)?;
    }
    Ok(())
}

/// The blocks of a range of keys.
pub(crate) fn blocks(keys: Range<u64>) -> Range<u64> {
    keys.start / BLOCK..keys.end / BLOCK
}
