//! The `text` and `word` rules.

use std::borrow::Cow;
use std::sync::LazyLock;

use fearless_simd::{prelude::*, u8x16};
use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::props::{ChangesWhenNfkcCasefolded, DefaultIgnorableCodePoint};
use icu_properties::{CodePointSetData, CodePointSetDataBorrowed};

use super::Reason;
use super::scan::{WIDTH, masks, with_baseline, within};

const APOSTROPHES: [char; 3] = ['\u{2018}', '\u{2019}', '\u{2bc}'];

#[inline]
pub(super) fn text<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    normalise(bytes, scratch, fold)
}

#[inline]
pub(super) fn word<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    normalise(bytes, scratch, |text| match fold(text) {
        folded if folded.contains(APOSTROPHES) => folded.replace(APOSTROPHES, "'").into(),
        folded => folded,
    })
}

#[inline(always)]
fn normalise<'a>(
    bytes: &'a [u8],
    scratch: &'a mut Vec<u8>,
    fold: fn(&str) -> Cow<'_, str>,
) -> Result<&'a [u8], Reason> {
    let [capitals, others] = with_baseline!(simd => classes(simd, bytes));
    let is_trimmed = |end: Option<&u8>| end.is_some_and(|&end| end > b' ');
    if others == 0 && is_trimmed(bytes.first()) && is_trimmed(bytes.last()) {
        return Ok(if capitals == 0 { bytes } else { lower_case(bytes, scratch) });
    }
    Ok(match fold(str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?.trim()) {
        Cow::Borrowed(normal) => normal.as_bytes(),
        Cow::Owned(folded) => {
            scratch.clear();
            scratch.extend_from_slice(folded.trim().as_bytes());
            scratch
        }
    })
}

/// Not zero if there are ASCII capitals, and if there are bytes outside ASCII.
#[inline(always)]
fn classes<S: Simd>(simd: S, bytes: &[u8]) -> [u64; 2] {
    let mut all = [0; 2];
    for part in bytes.chunks(WIDTH) {
        let found = masks(simd, part, |run| [within(run, b'A', b'Z'), within(run, 0x80, 0xff)]);
        all = [all[0] | found[0], all[1] | found[1]];
    }
    all
}

#[inline(always)]
pub(super) fn lower_case<'a>(ascii: &[u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    if scratch.len() < ascii.len() {
        scratch.resize(ascii.len(), 0);
    }
    let lower = &mut scratch[..ascii.len()];
    let Some(last) = ascii.len().checked_sub(16) else {
        lower.iter_mut().zip(ascii).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
        return lower;
    };
    // Whole vectors, which overlap where the key ends.
    for start in (0..last).step_by(16).chain([last]) {
        with_baseline!(simd => lower_run(simd, &ascii[start..][..16], &mut lower[start..][..16]));
    }
    lower
}

#[inline(always)]
fn lower_run<S: Simd>(simd: S, ascii: &[u8], lower: &mut [u8]) {
    let run = u8x16::from_slice(simd, ascii);
    within(run, b'A', b'Z').select(run | 0x20, run).store_slice(lower);
}

/// [`in_full`], spared where folding each letter alone is all that it would do.
pub(super) fn fold(text: &str) -> Cow<'_, str> {
    let folded = match text.find(|c| !is_stable(c)) {
        None => Some(Cow::from(text)),
        Some(first) => by_letter(text, first).map(Cow::from),
    };
    let is_composed = |text: &Cow<'_, str>| {
        text.is_ascii() || ComposingNormalizer::new_nfkc().is_normalized(text)
    };
    folded.filter(is_composed).unwrap_or_else(|| in_full(text).into())
}

/// Folds the letters from `first` on, unless one of them needs more than that.
fn by_letter(text: &str, first: usize) -> Option<String> {
    let mut folded = String::with_capacity(text.len());
    folded.push_str(&text[..first]);
    for c in text[first..].chars() {
        match c {
            _ if is_stable(c) => folded.push(c),
            'A'..='Z' => folded.push(c.to_ascii_lowercase()),
            'ß' => folded.push_str("ss"),
            // This mark folds to a letter, so the marks around it must be put in order first.
            '\u{345}' => return None,
            _ => folded.push(Some(CaseMapper::new().simple_fold(c)).filter(|&c| is_stable(c))?),
        }
    }
    Some(folded)
}

/// Whether a character is its own normal form. The library searches a list for that, which takes
/// several times as long as the rest of the rule, so the first plane is kept as a bitmap.
#[inline]
fn is_stable(c: char) -> bool {
    const CHANGES: CodePointSetDataBorrowed<'_> =
        CodePointSetData::new::<ChangesWhenNfkcCasefolded>();
    static FIRST_PLANE: LazyLock<[u64; 1024]> = LazyLock::new(|| {
        let mut words = [0; 1024];
        let changing = CHANGES.iter_ranges().flatten().take_while(|&c| c <= 0xffff);
        changing.for_each(|c| words[c as usize / 64] |= 1 << (c % 64));
        words
    });
    match FIRST_PLANE.get(c as usize / 64) {
        Some(word) => word >> (c as u32 % 64) & 1 == 0,
        None => !CHANGES.contains(c),
    }
}

/// Unicode's compatibility caseless match, composed, without the default-ignorable characters.
/// It folds twice because decomposing can bring out new capitals, as in ™.
fn in_full(text: &str) -> String {
    let (case, ignorable) =
        (CaseMapper::new(), CodePointSetData::new::<DefaultIgnorableCodePoint>());
    let visible = text.replace(|c: char| !c.is_ascii() && ignorable.contains(c), "");
    let decomposed = DecomposingNormalizer::new_nfd().normalize(&visible);
    let folded = case.fold_string(&decomposed);
    let compatible = DecomposingNormalizer::new_nfkd().normalize(&folded);
    ComposingNormalizer::new_nfkc().normalize(&case.fold_string(&compatible)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::jumbles;

    #[test]
    fn the_fast_paths_agree_with_the_libraries_and_a_normal_form_stays() {
        let parts = "a|plain words|Z|@|[| |\t|\x0b|\0|é|É|’|ß|ŉ|\u{301}|\u{323}|\u{345}|ǰ|Σ|ς|™|´|\
                     \u{a0}|\u{ad}|\u{feff}|\u{34f}|İ|\u{1100}|\u{1161}|가|ᾳ|ᾼ|\u{31b}|Я|Й|я|Ϊ|ẞ|J|\u{30c}|K";
        let characters = ('\0'..'\u{20000}').chain('\u{e0000}'..'\u{e0200}').map(String::from);
        let marked =
            ('A'..'\u{2200}').flat_map(|c| ['\u{301}', '\u{31b}'].map(|mark| format!("{c}{mark}")));
        let keys = jumbles(parts, 24).take(30_000).chain(jumbles(parts, 4).take(30_000));
        let (mut first, mut second) = (Vec::new(), Vec::new());
        for key in keys.chain(characters).chain(marked) {
            let expected = in_full(key.trim());
            let normal = text(key.as_bytes(), &mut first).unwrap();
            assert_eq!(normal, expected.trim().as_bytes(), "{key:?}");
            assert_eq!(text(normal, &mut second), Ok(normal), "{key:?}");

            let normal = word(key.as_bytes(), &mut first).unwrap();
            assert_eq!(normal, expected.trim().replace(APOSTROPHES, "'").as_bytes(), "{key:?}");
            assert_eq!(word(normal, &mut second), Ok(normal), "{key:?}");
        }
    }
}
