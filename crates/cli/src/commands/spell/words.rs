//! The words of prose, and which of them are not meant for a dictionary.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use unicode_segmentation::UnicodeSegmentation;

/// Unicode's words (UAX 29), also parted at the `.`, `:` and `_` that those may hold.
pub(super) fn split(text: &str) -> Vec<&str> {
    let mut words = Vec::with_capacity(text.len() / 4);
    dispatch!(Level::new(), simd => split_with(simd, text, &mut words));
    words
}

/// Finds runs of ASCII letters and digits, apostrophes and other scripts. A run of the first two
/// alone is a word as it stands.
#[inline(always)]
fn split_with<'a, S: Simd>(simd: S, text: &'a str, words: &mut Vec<&'a str>) {
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    // `unusual_end` is past the last apostrophe or other script in earlier blocks.
    let (mut start, mut was_inside, mut unusual_end) = (0, 0, 0);
    for (block, offset) in blocks.iter().chain([&last]).zip((0..).step_by(64)) {
        let block = u8x64::from_slice(simd, block);
        let plain = ((block | 0x20) - b'a').simd_lt(26) | (block - b'0').simd_lt(10);
        let unusual = (block.simd_ge(0x80) | block.simd_eq(b'\'')).to_bitmask();
        let inside = plain.to_bitmask() | unusual;
        let before = inside << 1 | was_inside;
        let (mut starts, mut ends) = (inside & !before, before & !inside);
        let unusual_end_in = |bits: u64, earlier| match bits {
            0 => earlier,
            _ => offset + 64 - bits.leading_zeros() as usize,
        };
        let mut is_open = was_inside != 0;
        while ends != 0 {
            if !std::mem::take(&mut is_open) {
                start = offset + starts.trailing_zeros() as usize;
                starts &= starts - 1;
            }
            let run = &text[start..offset + ends.trailing_zeros() as usize];
            match unusual_end_in(unusual & (ends ^ (ends - 1)), unusual_end) > start {
                true => words.extend(run.unicode_words()),
                false => words.push(run),
            }
            ends &= ends - 1;
        }
        if starts != 0 {
            start = offset + starts.trailing_zeros() as usize;
        }
        (was_inside, unusual_end) = (inside >> 63, unusual_end_in(unusual, unusual_end));
    }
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
    !c.is_whitespace() && !"()<>[]\"“”—".contains(c)
}

pub(super) fn is_in_compound(c: char) -> bool {
    c.is_alphanumeric() || "-'’".contains(c)
}

/// Whether a token is a URL, an address, or the name of a host or a file. A capitalised word after
/// a dot is a sentence that lacks its space.
pub(super) fn is_locator(token: &str) -> bool {
    let joins = |(at, mark): (usize, &str)| {
        let mut after = token[at + 1..].chars();
        let first = after.next().filter(|c| c.is_alphanumeric());
        let starts_sentence =
            first.is_some_and(char::is_uppercase) && after.next().is_some_and(char::is_lowercase);
        first.is_some()
            && (mark == "@" || token[..at].ends_with(char::is_alphanumeric) && !starts_sentence)
    };
    token.contains("://") || token.match_indices(['.', '@']).any(joins)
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
    pub(super) fn test(
        &mut self,
        text: &str,
        word: &str,
        is_inside: fn(char) -> bool,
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
            assert_eq!(split(&text), text.unicode_words().collect::<Vec<_>>(), "{text:?}");
        }
    }
}
