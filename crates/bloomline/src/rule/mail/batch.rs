//! Lookups of many keys, which can share the work on their domains and ranges.

use super::plain::Plain;
use super::{matches_in_full, network, visit_domains};
use crate::hash::GOLDEN;
use crate::rule::Entry;
use crate::rule::matches::{Matches, Place};
use crate::simd::{Isa, dispatch};
use crate::{Key, KeyRef};

const SLOT_BITS: u32 = 8;

/// Recent short domains, with the first key that had each. Most mail comes from a few providers.
struct Recent([(u128, Place); 1 << SLOT_BITS]);

impl Recent {
    /// An earlier key with the same domain. If there is none, this key is noted.
    #[inline(always)]
    fn earlier(&mut self, plain: &Plain<'_>, at: Place) -> Option<Place> {
        let domain = plain.packed_domain()?;
        let folded = (domain >> 64) as u64 ^ domain as u64;
        let slot = &mut self.0[(folded.wrapping_mul(GOLDEN) >> (64 - SLOT_BITS)) as usize];
        if slot.0 == domain {
            return Some(slot.1);
        }
        *slot = (domain, at);
        None
    }
}

pub(in crate::rule) fn gather<K: Key>(keys: &[K], matches: &mut Matches<'_>) {
    dispatch!(Isa::chosen(), _ => {
        let (mut recent, mut scratch) = (Recent([(0, 0); 1 << SLOT_BITS]), Vec::new());
        for (at, key) in keys.iter().enumerate() {
            if let KeyRef::Bytes(bytes) = key.as_key() {
                gather_one(bytes, at as Place, &mut recent, &mut scratch, matches);
            }
        }
    });
}

#[inline(always)]
fn gather_one(
    bytes: &[u8],
    at: Place,
    recent: &mut Recent,
    scratch: &mut Vec<u8>,
    matches: &mut Matches<'_>,
) {
    let levels = matches.levels;
    let Some(plain) = Plain::parse(bytes) else {
        return match network::v4(bytes) {
            Some(address) => matches.ipv4.push(at, address.to_bits()),
            None => matches_in_full(bytes, levels, |entry| matches.push(at, entry)),
        };
    };
    let text = plain.normal(scratch);
    if plain.is_address {
        matches.push(at, Entry::key(KeyRef::Bytes(text)));
    }
    match recent.earlier(&plain, at) {
        Some(earlier) => matches.repeats.push([at, earlier]),
        None => visit_domains(
            text,
            plain.label_starts(),
            levels,
            #[inline(always)]
            |entry| matches.push(at, entry),
        ),
    }
}
