//! The `mail` rule: addresses, and the domains and IP ranges that stand for many of them.
//!
//! An address or a domain is stored as lower-case text, with the domain in its ASCII form.

mod batch;
mod network;
mod plain;
mod syntax;

use std::borrow::Cow;

use ipnet::IpNet;

pub(super) use self::batch::gather;
pub(super) use self::network::{v4_hashes, v4_prefixes};
use self::plain::Plain;
use self::syntax::Parsed;
use super::{Entry, Level, Levels, Reason};
use crate::KeyRef;

#[inline]
pub(super) fn entry<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<Entry<'a>, Reason> {
    let Some(plain) = Plain::parse(bytes) else { return entry_in_full(bytes, scratch) };
    let level = (!plain.is_address).then(|| plain.labels.count_ones() as Level);
    Ok(Entry { key: KeyRef::Bytes(plain.normal(scratch)), level })
}

#[inline(always)]
pub(super) fn matches(
    bytes: &[u8],
    levels: &Levels,
    scratch: &mut Vec<u8>,
    mut visit: impl FnMut(Entry<'_>),
) {
    let Some(plain) = Plain::parse(bytes) else { return matches_in_full(bytes, levels, visit) };
    let text = plain.normal(scratch);
    if plain.is_address {
        visit(Entry::key(KeyRef::Bytes(text)));
    }
    visit_domains(text, plain.label_starts(), levels, visit);
}

/// The text of a stored entry.
pub(super) fn spell(stored: &[u8]) -> Vec<u8> {
    match network::spell(stored) {
        Some(text) => text.into_bytes(),
        // A list would take it for a comment.
        None if stored.starts_with(b"#") => {
            let (local, host) = stored.split_at(stored.iter().take_while(|&&b| b != b'@').count());
            [b"\"", local, b"\"", host].concat()
        }
        None if stored.iter().any(|byte| b"@.".contains(byte)) => stored.to_vec(),
        None => [b"@", stored].concat(),
    }
}

fn entry_in_full<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<Entry<'a>, Reason> {
    let mut keep = |stored: &[u8], level| {
        scratch.clear();
        scratch.extend_from_slice(stored);
        level
    };
    let (text, level) = match syntax::in_full(bytes)? {
        (_, Some(doubt)) => return Err(doubt),
        (Parsed::Address { text, .. }, _) => (text, None),
        (Parsed::Domain(name), _) => {
            let labels = name.split('.').count() as Level;
            (name, Some(labels))
        }
        (Parsed::Network(network), _) => {
            let level = network::with_entry(network, keep);
            return Ok(Entry { key: KeyRef::Bytes(scratch), level });
        }
    };
    let stored = match text {
        Cow::Borrowed(text) => text.as_bytes(),
        Cow::Owned(text) => {
            keep(text.as_bytes(), level);
            scratch
        }
    };
    Ok(Entry { key: KeyRef::Bytes(stored), level })
}

#[inline(never)]
fn matches_in_full(bytes: &[u8], levels: &Levels, mut visit: impl FnMut(Entry<'_>)) {
    if let Some(address) = network::v4(bytes) {
        return network::visit(IpNet::V4(address.into()), levels, visit);
    }
    let Ok((parsed, _)) = syntax::in_full(bytes) else { return };
    let domain = match &parsed {
        Parsed::Network(network) => return network::visit(*network, levels, visit),
        Parsed::Address { text, literal } => {
            visit(Entry::key(KeyRef::Bytes(text.as_bytes())));
            match literal {
                // Not the IP address's own entry: a second probe of keys would double the rate.
                Some(network) => return network::visit_ranges(*network, levels, visit),
                None => text.rsplit('@').next().unwrap_or_default().as_bytes(),
            }
        }
        Parsed::Domain(name) => name.as_bytes(),
    };
    let starts = (0..domain.len()).rev().filter(|&at| at == 0 || domain[at - 1] == b'.');
    visit_domains(domain, starts, levels, visit);
}

/// Visits the domains whose level is in use. `starts` are those of the labels, from the last.
#[inline(always)]
fn visit_domains(
    text: &[u8],
    starts: impl Iterator<Item = usize>,
    levels: &Levels,
    mut visit: impl FnMut(Entry<'_>),
) {
    for (start, level) in starts.zip(1..).filter(|&(_, level)| levels.contains(level)) {
        visit(Entry { key: KeyRef::Bytes(&text[start..]), level: Some(level) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::jumbles;

    fn keys() -> impl Iterator<Item = String> {
        let names =
            "bob|.|a-rather-long-part|X|+|_|7|-|é|*|\"|＠|＊|\u{301}|#|;| |(|)|<|mailto:|%40|@";
        let hosts = "example|.org|.|a-rather-long-label.|COM|7|-|_|xn--|xn--bcher-kva.|ü|。|*|+|\
                     192.0.2.1|/24|::|[|]| # why| (Bob)|>|@";
        let parts = jumbles(names, 4).zip(jumbles(hosts, 6).skip(1)).zip(0..200_000);
        parts.map(|((name, host), n)| match n % 5 {
            0 => host,
            1 => format!("{name} <bob@{host}>"),
            2 => format!("Bob <{name}@{host}>"),
            _ => format!("{name}@{host}"),
        })
    }

    #[test]
    fn the_fast_path_agrees_with_the_full_reading() {
        let (all, mut fast) = (Levels([!0; 5]), 0);
        for key in keys().filter(|key| Plain::parse(key.as_bytes()).is_some()) {
            let (bytes, mut first, mut second) = (key.as_bytes(), Vec::new(), Vec::new());
            assert_eq!(entry(bytes, &mut first), entry_in_full(bytes, &mut second), "{key:?}");
            let (mut found, mut expected) = (String::new(), String::new());
            matches(bytes, &all, &mut first, |entry| found += &format!("{entry:?}"));
            matches_in_full(bytes, &all, |entry| expected += &format!("{entry:?}"));
            assert_eq!(found, expected, "{key:?}");
            fast += 1;
        }
        assert!(fast > 10_000, "only {fast} took the fast path");
    }

    #[test]
    fn a_key_matches_its_own_entry_and_so_does_the_spelling_of_that() {
        let (all, mut first, mut second) = (Levels([!0; 5]), Vec::new(), Vec::new());
        for key in keys() {
            let Ok(own) = entry(key.as_bytes(), &mut first) else { continue };
            let KeyRef::Bytes(stored) = own.key else { unreachable!() };
            assert_eq!(entry(&spell(stored), &mut second), Ok(own), "{key:?}");
            let (mut is_found, mut keys_probed) = (false, 0);
            matches(key.as_bytes(), &all, &mut second, |entry| {
                is_found |= entry == own;
                keys_probed += u32::from(entry.level.is_none());
            });
            assert!(is_found && keys_probed <= 1, "{key:?}");
        }
    }
}
