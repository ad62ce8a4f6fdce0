//! The fast path: short ASCII addresses and domains, which need at most their capitals lowered.

use fearless_simd::prelude::*;

use crate::rule::scan::{WIDTH, masks, with_baseline, within};
use crate::rule::text::lower_case;

pub(super) struct Plain<'a> {
    text: &'a [u8],
    has_capitals: bool,
    pub(super) is_address: bool,
    /// A bit for the first byte of each of the domain's labels.
    pub(super) labels: u64,
}

impl<'a> Plain<'a> {
    #[inline(always)]
    pub(super) fn parse(key: &'a [u8]) -> Option<Self> {
        with_baseline!(simd => Self::parse_with(simd, key))
    }

    #[inline(always)]
    fn parse_with<S: Simd>(simd: S, key: &'a [u8]) -> Option<Self> {
        let text = if key.ends_with(b">") { in_brackets(simd, key)? } else { key };
        // An IP address ends in a digit or has a colon.
        if text.len() > WIDTH || !text.last()?.is_ascii_alphabetic() {
            return None;
        }
        let [others, capitals, ats, dots, hyphens, pluses] = masks(
            simd,
            text,
            #[inline(always)]
            |run| {
                let (at, plus) = (run.simd_eq(b'@'), run.simd_eq(b'+'));
                let letter = within(run | 0x20, b'a', b'z') | run.simd_eq(b'_');
                let known = letter | within(run, b'0', b'9') | within(run, b'-', b'.') | at | plus;
                [!known, within(run, b'A', b'Z'), at, run.simd_eq(b'.'), run.simd_eq(b'-'), plus]
            },
        );
        let start = if ats == 0 { 1 } else { ats << 1 };
        let domain = start.wrapping_neg();
        let labels = start | (dots & domain) << 1;
        // Two hyphens may be Punycode.
        let faults = others
            | ats & (ats.wrapping_sub(1) | 1)
            | labels & dots
            | domain & (pluses | hyphens & hyphens >> 1);
        let plain = Self { text, has_capitals: capitals != 0, is_address: ats != 0, labels };
        (faults == 0 && ats | dots != 0).then_some(plain)
    }

    /// Where the domain's labels start, from the last.
    #[inline(always)]
    pub(super) fn label_starts(&self) -> impl Iterator<Item = usize> {
        let mut labels = self.labels;
        std::iter::from_fn(move || {
            let last = labels.checked_ilog2()?;
            labels ^= 1 << last;
            Some(last as usize)
        })
    }

    /// The domain's bytes as written, none of which is zero, if one load can take them all.
    #[inline(always)]
    pub(super) fn packed_domain(&self) -> Option<u128> {
        let before = (self.labels.trailing_zeros() as usize + 16).checked_sub(self.text.len())?;
        Some(u128::from_le_bytes(*self.text.last_chunk()?) >> (8 * before))
    }

    #[inline(always)]
    pub(super) fn normal(&self, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.has_capitals { lower_case(self.text, scratch) } else { self.text }
    }
}

/// The address of `Name <address>`, if the name can be nothing but a name.
#[inline(always)]
fn in_brackets<S: Simd>(simd: S, key: &[u8]) -> Option<&[u8]> {
    let [opens, marks] = masks(
        simd,
        key,
        #[inline(always)]
        |run| [run.simd_eq(b'<'), run.simd_eq(b'@') | run.simd_eq(b'#') | run.simd_eq(b';')],
    );
    (opens.trailing_zeros() < marks.trailing_zeros())
        .then(|| &key[opens.trailing_zeros() as usize + 1..key.len() - 1])
}
