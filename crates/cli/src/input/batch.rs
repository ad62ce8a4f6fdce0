//! The keys of a chunk, and the way back from a key to its line.

use bloomline::KeyRule;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::chunks::Chunk;

/// Decides which lines are keys.
#[derive(Clone, Copy)]
pub(super) struct Splitter {
    pub(super) rule: KeyRule,
    pub(super) skip_invalid: bool,
}

pub(crate) struct Batch<'a> {
    /// Lines without their ends.
    pub(crate) keys: Vec<&'a [u8]>,
    /// Empty if the keys are arguments.
    text: &'a [u8],
    /// In the chunk, whether keys or not.
    pub(super) lines: u64,
    pub(super) skipped: u64,
}

impl Splitter {
    pub(super) fn split(self, chunk: &Chunk) -> Batch<'_> {
        let text = chunk.text();
        let ends = dispatch!(Level::new(), simd => line_ends(simd, text));
        let mut keys = Vec::with_capacity(ends.len());
        let mut start = 0;
        for &end in &ends {
            let line = &text[std::mem::replace(&mut start, end as usize + 1)..end as usize];
            let key = line.strip_suffix(b"\r").unwrap_or(line);
            // The first test spares most lines the second.
            if key.first().is_some_and(|&first| first > b'#') || self.is_key(key) {
                keys.push(key);
            }
        }
        keys.extend(chunk.arguments.iter().map(|key| key.as_encoded_bytes()));

        let before = keys.len();
        if self.skip_invalid {
            keys.retain(|key| self.rule.check(key).is_ok());
        }
        Batch { skipped: (before - keys.len()) as u64, keys, text, lines: ends.len() as u64 }
    }

    fn is_key(self, line: &[u8]) -> bool {
        match line.iter().find(|byte| !b" \t\r".contains(byte)) {
            None => false,
            Some(b'#') => self.rule != KeyRule::Mail,
            Some(_) => true,
        }
    }
}

impl Batch<'_> {
    /// The lines of the keys whose answer is `wanted`, as they were written.
    pub(crate) fn select(&self, answers: &[bool], wanted: bool) -> Vec<u8> {
        let mut lines = Vec::new();
        for (key, _) in self.keys.iter().zip(answers).filter(|&(_, &answer)| answer == wanted) {
            if self.text.is_empty() {
                lines.extend(key.iter().chain(b"\n"));
                continue;
            }
            let (start, key_end) = (self.offset(key), self.offset(key) + key.len());
            lines.reserve(self.text.len() - start);
            lines.extend_from_slice(
                &self.text[start..=key_end + usize::from(self.text[key_end] == b'\r')],
            );
        }
        lines
    }

    /// The number of lines in the chunk before a key's own, unless the key is an argument.
    pub(super) fn lines_before(&self, index: usize) -> Option<u64> {
        let before =
            (!self.text.is_empty()).then(|| &self.text[..self.offset(self.keys[index])])?;
        Some(memchr::memchr_iter(b'\n', before).count() as u64)
    }

    fn offset(&self, key: &[u8]) -> usize {
        key.as_ptr().addr() - self.text.as_ptr().addr()
    }
}

/// The offset of every line feed. Searching for one at a time would mispredict on each line, so
/// this takes 64 bytes at once and always writes a few offsets, of which it keeps the real ones.
#[inline(always)]
fn line_ends<S: Simd>(simd: S, text: &[u8]) -> Vec<u32> {
    let (runs, rest) = text.as_chunks::<64>();
    let mut ends = Vec::with_capacity(text.len() / 16);
    for (run, start) in runs.iter().zip((0u32..).step_by(64)) {
        let mut feeds = u8x64::from_slice(simd, run).simd_eq(b'\n').to_bitmask();
        let len = ends.len() + feeds.count_ones() as usize;
        loop {
            ends.extend([(); 4].map(|()| {
                let end = start + feeds.trailing_zeros();
                feeds &= feeds.wrapping_sub(1);
                end
            }));
            if feeds == 0 {
                break;
            }
        }
        ends.truncate(len);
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
