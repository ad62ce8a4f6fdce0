//! The `text` and `word` rules.

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};

use super::Reason;

#[inline]
pub(super) fn text<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    normalise(bytes, scratch, fold)
}

#[inline]
pub(super) fn word<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    normalise(bytes, scratch, |text| fold(text).replace(['\u{2018}', '\u{2019}', '\u{2bc}'], "'"))
}

#[inline]
fn normalise<'a>(
    bytes: &'a [u8],
    scratch: &'a mut Vec<u8>,
    fold: fn(&str) -> String,
) -> Result<&'a [u8], Reason> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?.trim();
    if text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Ok(text.as_bytes());
    }
    scratch.clear();
    if text.is_ascii() {
        scratch.extend(text.bytes().map(|byte| byte.to_ascii_lowercase()));
    } else {
        scratch.extend_from_slice(fold(text).trim().as_bytes());
    }
    Ok(scratch)
}

/// Unicode's compatibility caseless match, composed. It folds twice because decomposing can bring
/// out new capitals, as in ™.
pub(super) fn fold(text: &str) -> String {
    let case = CaseMapper::new();
    let decomposed = DecomposingNormalizer::new_nfd().normalize(text);
    let folded = case.fold_string(&decomposed);
    let compatible = DecomposingNormalizer::new_nfkd().normalize(&folded);
    ComposingNormalizer::new_nfkc().normalize(&case.fold_string(&compatible)).into_owned()
}
