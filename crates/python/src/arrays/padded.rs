//! NumPy's strings, which are padded with zeros to one width.

use std::ops::Range;

use super::Reason;

/// A row of `S`, without its padding.
#[inline(always)]
pub(super) fn trim(row: &[u8]) -> &[u8] {
    // By words, since a branch for each byte would cost more than the lookup.
    let (head, words) = row.as_rchunks::<8>();
    let len = match words.iter().rposition(|word| *word != [0; 8]) {
        Some(last) => {
            let zeros = u64::from_le_bytes(words[last]).leading_zeros() as usize / 8;
            head.len() + 8 * (last + 1) - zeros
        }
        None => head.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1),
    };
    &row[..len]
}

/// Rows of `U` as UTF-8.
///
/// All are first narrowed to a byte a code point, in one loop that vectorises. That is the UTF-8
/// of the ASCII ones, and only the others are encoded a letter at a time.
pub(super) struct Transcoder<'a, 'k> {
    units: &'a [[u8; 4]],
    width: usize,
    text: &'k mut Vec<u8>,
}

impl<'a, 'k> Transcoder<'a, 'k> {
    pub(super) fn new(units: &'a [[u8; 4]], width: usize, text: &'k mut Vec<u8>) -> Self {
        text.clear();
        text.extend(units.iter().map(|&unit| u32::from_le_bytes(unit).min(0xff) as u8));
        Self { units, width, text }
    }

    /// Where a row's UTF-8 lies in the text.
    #[inline(always)]
    pub(super) fn row(&mut self, row: usize) -> Result<Range<usize>, Reason> {
        let start = row * self.width;
        let narrow = trim(&self.text[start..][..self.width]);
        let span = start..start + narrow.len();
        if narrow.is_ascii() { Ok(span) } else { self.encode(span) }
    }

    fn encode(&mut self, span: Range<usize>) -> Result<Range<usize>, Reason> {
        let start = self.text.len();
        self.text.resize(start + 4 * span.len(), 0);
        let (room, mut len) = (&mut self.text[start..], 0);
        for &unit in &self.units[span] {
            let letter = char::from_u32(u32::from_le_bytes(unit));
            let letter = letter.ok_or("it has a lone surrogate, which UTF-8 cannot encode")?;
            len += letter.encode_utf8(&mut room[len..]).len();
        }
        self.text.truncate(start + len);
        Ok(start..start + len)
    }
}
