//! The words of prose, and which of them are not meant for a dictionary.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use unicode_segmentation::UnicodeSegmentation;

use crate::input::push_each;

/// The start and end of a run of ASCII letters and digits, apostrophes and other scripts.
pub(super) type Run = [u32; 2];

/// The starts and ends of the text's runs, in turn.
pub(super) fn edges(text: &str) -> Vec<u32> {
    dispatch!(Level::new(), simd => edges_with(simd, text))
}

#[inline(always)]
fn edges_with<S: Simd>(simd: S, text: &str) -> Vec<u32> {
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    let (mut edges, mut was_inside) = (Vec::with_capacity(text.len() / 2), 0);
    for (block, offset) in blocks.iter().chain([&last]).zip((0u32..).step_by(64)) {
        let block = u8x64::from_slice(simd, block);
        let plain = ((block | 0x20) - b'a').simd_lt(26) | (block - b'0').simd_lt(10);
        let inside = (plain | block.simd_ge(0x80) | block.simd_eq(b'\'')).to_bitmask();
        push_each::<26>(&mut edges, inside ^ (inside << 1 | was_inside), |at| offset + at);
        was_inside = inside >> 63;
    }
    edges
}

/// The runs' words: Unicode's (UAX 29), also parted at the `.`, `:` and `_` that those may hold.
pub(super) fn split<'a>(text: &'a str, runs: &[Run]) -> Vec<&'a str> {
    let mut words = Vec::with_capacity(runs.len());
    let is_unusual = |byte: u8| (byte >= 0x80) | (byte == b'\'');
    for &[start, end] in runs {
        let (run, from_run) = (&text[start as usize..end as usize], &text[start as usize..]);
        // A fixed length makes this one vector test, and a false alarm costs only time.
        let is_plain = from_run.as_bytes().first_chunk::<16>().is_some_and(|sixteen| {
            run.len() <= 16 && !sixteen.iter().fold(false, |any, &byte| any | is_unusual(byte))
        });
        match is_plain || !run.bytes().any(is_unusual) {
            true => words.push(run),
            false => words.extend(run.unicode_words()),
        }
    }
    words
}

/// A single letter, or anything with a digit: 3rd, mp3.
pub(super) fn is_exempt(word: &str) -> bool {
    word.chars().nth(1).is_none() || word.contains(char::is_numeric)
}

/// A possessive without its ending.
pub(super) fn owner(word: &str) -> Option<&str> {
    word.strip_suffix(['s', 'S'])?.strip_suffix(['\'', '’', 'ʼ'])
}

pub(super) fn is_in_token(c: char) -> bool {
    !c.is_whitespace() && !matches!(c, '(' | ')' | '<' | '>' | '[' | ']' | '"' | '“' | '”' | '—')
}

pub(super) fn is_in_compound(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '\'' | '’')
}

/// Whether a token is a URL, an address, or the name of a host or a file. A capitalised word after
/// a dot is a sentence that lacks its space.
pub(super) fn is_locator(token: &str) -> bool {
    let joins = |at: usize, is_address: bool| {
        let mut after = token[at + 1..].chars();
        let first = after.next().filter(|c| c.is_alphanumeric());
        let starts_sentence =
            first.is_some_and(char::is_uppercase) && after.next().is_some_and(char::is_lowercase);
        first.is_some()
            && (is_address || token[..at].ends_with(char::is_alphanumeric) && !starts_sentence)
    };
    memchr::memchr3_iter(b'.', b'@', b':', token.as_bytes()).any(|at| match token.as_bytes()[at] {
        b':' => token[at..].starts_with("://"),
        mark => joins(at, mark == b'@'),
    })
}

/// A test of the text around a word. It is remembered for the later words of the same stretch, so
/// that a very long one is read once.
#[derive(Default)]
pub(super) struct Around {
    end: usize,
    verdict: bool,
}

impl Around {
    /// `word` is a part of `text`, after any that was tested before.
    #[inline]
    pub(super) fn test(
        &mut self,
        text: &str,
        word: &str,
        is_inside: impl Fn(char) -> bool + Copy,
        test: impl Fn(&str) -> bool,
    ) -> bool {
        let at = word.as_ptr().addr() - text.as_ptr().addr();
        if at >= self.end {
            let start = text[..at].trim_end_matches(is_inside).len();
            self.end = text.len() - text[at + word.len()..].trim_start_matches(is_inside).len();
            self.verdict = test(text[start..self.end].trim_matches(|c: char| !c.is_alphanumeric()));
        }
        self.verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_those_of_the_unicode_library() {
        let parts = [
            "a", "Word", "7", " ", " ", " ", "\n", "-", "'", "’", "é", "e\u{301}", "—", "語", "(",
            "`", "@",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 0..3000 {
            let among = rng.usize(1..=parts.len());
            let text: String = (0..len % 200).map(|_| parts[rng.usize(..among)]).collect();
            let words = split(&text, edges(&text).as_chunks().0);
            assert_eq!(words, text.unicode_words().collect::<Vec<_>>(), "{text:?}");
        }
    }
}
