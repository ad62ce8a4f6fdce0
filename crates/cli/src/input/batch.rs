//! The keys of a chunk, and the way back from a key to its line.

use std::ops::Range;
use std::sync::Arc;

use bloomline::KeyRule;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::Purpose;
use super::chunks::Chunk;
use super::heading::Ticket;
use super::records::{Fault, Records, Span};

/// Decides which lines are keys.
#[derive(Clone)]
pub(super) struct Splitter {
    pub(super) rule: KeyRule,
    pub(super) purpose: Purpose,
    /// With `--field`, its name.
    pub(super) field: Option<Arc<str>>,
}

#[derive(Default)]
pub(crate) struct Batch<'a> {
    /// Lines without their ends, or one value from each record.
    pub(crate) keys: Vec<&'a [u8]>,
    /// Empty if the keys are arguments.
    text: &'a [u8],
    /// Where each key's record is in the text. Empty if the keys are lines.
    records: Vec<Span>,
    /// The list, as messages call it.
    pub(crate) name: &'a str,
    /// In the chunk, whether keys or not.
    pub(super) lines: u64,
    pub(super) skipped: u64,
    /// A record that could not be read. The keys are those before it.
    pub(super) fault: Option<Fault>,
    /// With `--field`, whether any record has it. `None` if there are no records.
    pub(super) has_field: Option<bool>,
    /// For a table with a header.
    pub(super) ticket: Option<Ticket<'a>>,
}

impl Splitter {
    /// `unescaped` is for the keys that do not stand in the text as they are.
    pub(super) fn split<'a>(&self, chunk: &'a Chunk, unescaped: &'a mut Vec<u8>) -> Batch<'a> {
        let text = chunk.text();
        let mut records = Records::new(text, unescaped, self.purpose);
        let (lines, has_field) = match (&chunk.table, &self.field) {
            (Some(table), _) => (table.read(&mut records, chunk.starts_list), None),
            (_, Some(field)) => (count_lines(text), super::json::read(&mut records, field)),
            _ => return self.split_lines(chunk),
        };
        let (keys, records, skipped, fault) = records.finish(self.rule);
        let name = &*chunk.name;
        Batch { keys, text, records, name, lines, skipped, fault, has_field, ticket: None }
    }

    fn split_lines<'a>(&self, chunk: &'a Chunk) -> Batch<'a> {
        let text = chunk.text();
        let ends = dispatch!(Level::new(), simd => line_ends(simd, text));
        let mut keys = Vec::with_capacity(ends.len());
        let mut start = 0;
        for &end in &ends {
            let line = &text[std::mem::replace(&mut start, end as usize + 1)..end as usize];
            let key = line.strip_suffix(b"\r").unwrap_or(line);
            // The first test spares most lines the second.
            if key.first().is_some_and(|&first| first > b'#' && first != b';') || self.is_key(key) {
                keys.push(key);
            }
        }
        keys.extend(chunk.arguments.iter().map(|key| key.as_encoded_bytes()));

        let before = keys.len();
        if self.purpose == Purpose::StoreValid {
            keys.retain(|key| self.rule.check(key).is_ok());
        }
        let (skipped, lines) = ((before - keys.len()) as u64, ends.len() as u64);
        Batch { keys, text, name: &chunk.name, lines, skipped, ..Batch::default() }
    }

    fn is_key(&self, line: &[u8]) -> bool {
        match line.iter().find(|byte| !b" \t\r".contains(byte)) {
            None => false,
            Some(b'#' | b';') => self.rule != KeyRule::Mail,
            Some(_) => true,
        }
    }
}

impl Batch<'_> {
    /// The lines or records of the keys whose answer is `wanted`, as they were written. A table's
    /// header comes before the first record that the job selects.
    pub(crate) fn select(&self, answers: &[bool], wanted: bool) -> Vec<u8> {
        self.select_among(0..answers.len(), answers, wanted)
    }

    /// [`select`](Self::select) for a part of the keys.
    pub(crate) fn select_among(
        &self,
        part: Range<usize>,
        answers: &[bool],
        wanted: bool,
    ) -> Vec<u8> {
        let mut selected = Vec::new();
        if self.text.is_empty() {
            let keys = part.filter(|&at| answers[at] == wanted).map(|at| self.keys[at]);
            keys.for_each(|key| selected.extend(key.iter().chain(b"\n")));
            return selected;
        }
        // Neighbours are copied together.
        let mut run = 0..0;
        for span in part.clone().filter(|&at| answers[at] == wanted).map(|at| self.span(at)) {
            if run.is_empty() {
                selected.reserve(self.span(part.end - 1).end - span.start);
            }
            if span.start != run.end {
                selected.extend_from_slice(&self.text[run]);
                run = span.clone();
            }
            run.end = span.end;
        }
        selected.extend_from_slice(&self.text[run]);
        match self.ticket.as_ref().filter(|_| !selected.is_empty()).and_then(Ticket::claim) {
            Some(header) => [header, &selected].concat(),
            None => selected,
        }
    }

    /// Cuts the first `len` keys into parts whose lines take at most `max_bytes`, or are one line.
    pub(crate) fn parts(&self, len: usize, max_bytes: usize) -> Vec<Range<usize>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        if !self.text.is_empty() && self.text.len() > max_bytes {
            for at in 1..len {
                if self.span(at).end - self.span(start).start > max_bytes {
                    parts.push(std::mem::replace(&mut start, at)..at);
                }
            }
        }
        parts.push(start..len);
        parts
    }

    /// Where a key's line or record is in the text, with its end.
    #[inline]
    fn span(&self, index: usize) -> Range<usize> {
        if let Some(record) = self.records.get(index) {
            return record.range();
        }
        let start = self.offset(self.keys[index]);
        let key_end = start + self.keys[index].len();
        start..key_end + 1 + usize::from(self.text[key_end] == b'\r')
    }

    /// The number of lines in the chunk before a key's own, unless the key is an argument.
    pub(super) fn lines_before(&self, index: usize) -> Option<u64> {
        (!self.text.is_empty()).then(|| count_lines(&self.text[..self.span(index).start]))
    }

    /// All the lines, whether keys or not, each with its line feed.
    pub(crate) fn text(&self) -> &[u8] {
        self.text
    }

    /// Where a part of the [`text`](Self::text) starts.
    pub(crate) fn offset(&self, key: &[u8]) -> usize {
        key.as_ptr().addr() - self.text.as_ptr().addr()
    }
}

pub(crate) fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// Appends what `of` makes of each set bit's place. Stopping at the last would mispredict, so this
/// writes `N` at a time, of which it keeps the real ones. The others' place is 64.
#[inline(always)]
pub(crate) fn push_each<const N: usize>(
    list: &mut Vec<u32>,
    mut bits: u64,
    of: impl Fn(u32) -> u32,
) {
    let len = list.len() + bits.count_ones() as usize;
    loop {
        let mut some = [0; N];
        for slot in &mut some {
            *slot = of(bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
        }
        list.extend(some);
        if bits == 0 {
            break;
        }
    }
    list.truncate(len);
}

/// The offset of every line feed. Searching for one at a time would mispredict on each line, so
/// this takes 64 bytes at once.
#[inline(always)]
fn line_ends<S: Simd>(simd: S, text: &[u8]) -> Vec<u32> {
    let (runs, rest) = text.as_chunks::<64>();
    let mut ends = Vec::with_capacity(text.len() / 16);
    for (run, start) in runs.iter().zip((0u32..).step_by(64)) {
        let feeds = u8x64::from_slice(simd, run).simd_eq(b'\n').to_bitmask();
        push_each::<4>(&mut ends, feeds, |at| start + at);
    }
    ends.extend(memchr::memchr_iter(b'\n', rest).map(|at| (text.len() - rest.len() + at) as u32));
    ends
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_match_a_plain_scan() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..400 {
            let spacing = rng.u8(1..50);
            let text: Vec<u8> = (0..len).map(|_| b'\n' + rng.u8(..spacing)).collect();
            let expected: Vec<u32> = (0..len).filter(|&at| text[at as usize] == b'\n').collect();
            assert_eq!(dispatch!(Level::new(), simd => line_ends(simd, &text)), expected);
        }
    }
}
