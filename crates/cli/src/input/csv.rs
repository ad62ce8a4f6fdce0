//! Finding the cells of CSV and TSV, 64 bytes at a time.
//!
//! A parser that takes a byte at a time is several times slower than all the rest of a `check`.
//! The tests hold this one to the `csv` crate's reading: a quote opens only at the start of a
//! cell, and two in a quoted cell are one.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::batch::push_each;

/// The delimiters and line feeds that are outside quotes.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) ends: Vec<u32>,
    /// For each record, the place in `ends` of its line feed.
    pub(super) last_cells: Vec<u32>,
    /// The first byte that follows a closing quote within its cell.
    pub(super) after_quote: Option<usize>,
    /// All line feeds, within quotes or not.
    pub(super) lines: u64,
    /// Whether any quote does not merely enclose a cell.
    has_inner_quotes: bool,
}

/// Bits for 64 bytes.
struct Run {
    start: u32,
    ends: u64,
    feeds: u64,
    lines: u32,
    after_quotes: u64,
    has_inner_quotes: bool,
}

impl Cells {
    pub(super) fn of(text: &[u8], delimiter: u8) -> Self {
        dispatch!(Level::new(), simd => Self::with(simd, text, delimiter))
    }

    #[inline(always)]
    fn with<S: Simd>(simd: S, text: &[u8], delimiter: u8) -> Self {
        let [ends, last_cells] = [8, 24].map(|bytes| Vec::with_capacity(text.len() / bytes));
        let mut cells = Self { ends, last_cells, ..Self::default() };
        scan(
            simd,
            text,
            delimiter,
            #[inline(always)]
            |run| cells.add(&run),
        );
        cells
    }

    #[inline(always)]
    fn add(&mut self, run: &Run) {
        let before = self.ends.len() as u32;
        let cells_to = |feed: u32| before + (run.ends & ((1 << (feed % 64)) - 1)).count_ones();
        push_each::<8>(&mut self.ends, run.ends, |at| run.start + at);
        push_each::<3>(&mut self.last_cells, run.feeds, cells_to);
        self.lines += u64::from(run.lines);
        self.has_inner_quotes |= run.has_inner_quotes;
        if run.after_quotes != 0 {
            self.after_quote
                .get_or_insert((run.start + run.after_quotes.trailing_zeros()) as usize);
        }
    }

    /// The value of one cell of a record: without padding or quotes.
    #[inline(always)]
    pub(super) fn value<'a>(
        &self,
        text: &'a [u8],
        start: u32,
        ends: &[u32],
        index: usize,
    ) -> Cow<'a, [u8]> {
        let start = if index == 0 { start } else { ends[index - 1] + 1 };
        match text[start as usize..ends[index] as usize].trim_ascii() {
            [b'"', inner @ .., b'"'] if self.has_inner_quotes && inner.contains(&b'"') => {
                undouble(inner).into()
            }
            [b'"', value @ .., b'"'] | value => value.into(),
        }
    }

    /// Each record's start, and the ends of its cells.
    #[inline]
    pub(super) fn records(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let (mut start, mut first) = (0, 0);
        self.last_cells.iter().map(move |&last| {
            let ends = &self.ends[std::mem::replace(&mut first, last as usize + 1)..=last as usize];
            (std::mem::replace(&mut start, ends[ends.len() - 1] + 1), ends)
        })
    }
}

/// The length of `text`, which is whole lines, without a last record whose quotes are still open.
pub(super) fn whole_records_len(text: &[u8], delimiter: u8) -> usize {
    if memchr::memchr(b'"', text).is_none() {
        return text.len();
    }
    // No other thread can read meanwhile, so start near the end if possible. A lone quote that
    // does not start a cell either closes one or is only a character: what follows is outside.
    let is_outside = |&quote: &usize| {
        quote > 0 && ![b'"', b'\n', delimiter].contains(&text[quote - 1]) && text[quote + 1] != b'"'
    };
    let outside = memchr::memrchr_iter(b'"', text).take(64).find(is_outside);
    let from = |start: usize| Some(start + last_record_end(&text[start..], delimiter)?);
    outside.and_then(|quote| from(quote + 1)).or_else(|| from(0)).unwrap_or(0)
}

fn last_record_end(text: &[u8], delimiter: u8) -> Option<usize> {
    let mut len = 0;
    dispatch!(Level::new(), simd => scan(simd, text, delimiter, #[inline(always)] |run| {
        len = if run.feeds == 0 { len } else { run.start + 64 - run.feeds.leading_zeros() };
    }));
    (len > 0).then_some(len as usize)
}

#[inline(always)]
fn scan<S: Simd>(simd: S, text: &[u8], delimiter: u8, mut take: impl FnMut(Run)) {
    let (runs, rest) = text.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    // What the last byte of the run before was. `was_inside` fills its word.
    let (mut was_inside, mut was_end, mut was_quote, mut was_padding) = (0, 1, 0, false);
    for (run, start) in runs.iter().chain([&last]).zip((0u32..).step_by(64)) {
        let run = u8x64::from_slice(simd, run);
        let feeds = run.simd_eq(b'\n').to_bitmask();
        let ends = run.simd_eq(delimiter).to_bitmask() | feeds;
        let mut quotes = run.simd_eq(b'"').to_bitmask();
        let (mut inside, mut after_quotes, mut has_inner_quotes) = (was_inside, 0, false);
        if quotes | was_quote != 0 || was_padding {
            loop {
                inside = running_parity(quotes) ^ was_inside;
                // As in 5" disk, a quote within a bare cell is only a character.
                let strays = quotes & inside & !((ends | quotes) << 1 | was_end | was_quote);
                if strays == 0 {
                    break;
                }
                has_inner_quotes = true;
                quotes ^= 1 << strays.trailing_zeros();
            }
            let after_closing = (quotes & !inside) << 1 | was_quote & !was_inside;
            has_inner_quotes |= after_closing & quotes != 0;
            after_quotes = after_closing & !(ends | quotes);
            if after_quotes != 0 || was_padding {
                let blanks = (run.simd_eq(b'\r') | run.simd_eq(b' ')).to_bitmask();
                // The carry runs through any blanks, to the first byte after them.
                (after_quotes, was_padding) =
                    blanks.overflowing_add(after_quotes | u64::from(was_padding));
                after_quotes &= !(ends | blanks);
            }
        }
        take(Run {
            start,
            ends: ends & !inside,
            feeds: feeds & !inside,
            lines: feeds.count_ones(),
            after_quotes,
            has_inner_quotes,
        });
        (was_inside, was_end, was_quote) =
            ((inside >> 63).wrapping_neg(), ends >> 63, quotes >> 63);
    }
}

/// Sets each bit that has an odd number of set bits at or below it.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

fn undouble(quoted: &[u8]) -> Vec<u8> {
    let (mut value, mut is_second) = (quoted.to_vec(), false);
    value.retain(|&byte| {
        is_second = byte == b'"' && !is_second;
        byte != b'"' || is_second
    });
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_those_of_the_csv_crate() {
        let cells = [
            "a",
            "some-more-text",
            "",
            "5\"x",
            "a\"\"",
            "\"\"",
            "\"a,b\"",
            "\"a\nb\"",
            "\"\"\"a\"\",\n\"",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut text = String::new();
            for _ in 0..rng.usize(1..12) {
                text += cells[rng.usize(..cells.len())];
                (0..rng.usize(1..6))
                    .for_each(|_| text.extend([",", cells[rng.usize(..cells.len())]]));
                text += ["\n", "\r\n"][rng.usize(..2)];
            }
            let text = text.as_bytes();
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text);
            let expected: Vec<Vec<Vec<u8>>> = reader
                .byte_records()
                .map(|record| record.unwrap().iter().map(Vec::from).collect())
                .collect();
            let found = Cells::of(text, b',');
            let values = |(start, ends): (u32, &[u32])| -> Vec<_> {
                (0..ends.len())
                    .map(|index| found.value(text, start, ends, index).into_owned())
                    .collect()
            };
            assert_eq!(found.records().map(values).collect::<Vec<_>>(), expected);
            assert_eq!(found.after_quote, None);
            for open in ["", "a,\"b\n", "\"a\",\"b\n", "5\",\"b\"\"\n", "\"\n"] {
                assert_eq!(whole_records_len(&[text, open.as_bytes()].concat(), b','), text.len());
            }
        }
    }

    #[test]
    fn only_blanks_may_follow_a_closing_quote() {
        for (len, blanks) in (0..70).flat_map(|len| [0, 1, 2, 130].map(|blanks| (len, blanks))) {
            let cell = format!("\"{}\"{}", "a".repeat(len), " ".repeat(blanks));
            let after = |rest| Cells::of(format!("{cell}{rest}\n").as_bytes(), b',').after_quote;
            assert_eq!([after(""), after("\r"), after(", x")], [None; 3]);
            assert_eq!([after("x"), after("x \"")], [Some(cell.len()); 2]);
        }
    }
}
