//! IP addresses and ranges. Each is stored as [`MARK`], the prefix length, and the octets.

use std::net::{IpAddr, Ipv4Addr};

use fearless_simd::prelude::*;
use ipnet::IpNet;

use crate::KeyRef;
use crate::batch::hash_all;
use crate::hash::hash;
use crate::rule::scan::{masks, with_baseline, within};
use crate::rule::{Class, Entry, Level, Levels};

/// No UTF-8 has this byte.
const MARK: u8 = 0xff;
const V4_BYTES: usize = 6;
/// Levels below this count a domain's labels; the rest are prefix lengths.
const FIRST_V4_LEVEL: Level = 128;
const FIRST_V6_LEVEL: Level = FIRST_V4_LEVEL + 32;

/// An address, with an optional prefix length or mask. IPv4 mapped into IPv6 is plain IPv4.
pub(super) fn parse(text: &[u8]) -> Option<IpNet> {
    // The longest is an IPv6 address and a mask, both written in full.
    if text.len() > 2 * "0000:0000:0000:0000:0000:ffff:255.255.255.255/".len() {
        return None;
    }
    let network = match text.iter().position(|&byte| byte == b'/') {
        None => IpNet::from(address(text)?),
        Some(slash) => match (address(&text[..slash])?, &text[slash + 1..]) {
            (first, mask) if mask.len() > 3 => IpNet::with_netmask(first, address(mask)?).ok()?,
            (first, prefix) => IpNet::new(first, decimal(prefix)?).ok()?,
        },
    };
    match (network.addr(), network.addr().to_canonical()) {
        (IpAddr::V6(_), v4 @ IpAddr::V4(_)) if network.prefix_len() >= 96 => {
            IpNet::new(v4, network.prefix_len() - 96).ok()
        }
        _ => Some(network),
    }
}

fn address(text: &[u8]) -> Option<IpAddr> {
    v4(text).map(IpAddr::V4).or_else(|| str::from_utf8(text).ok()?.parse().ok().map(IpAddr::V6))
}

/// Unlike the standard library, this takes leading zeros. Lists pad with them, and RFC 5321 reads
/// them as decimal. The octets' lengths are unpredictable, so nothing here branches on them.
#[inline(always)]
pub(super) fn v4(text: &[u8]) -> Option<Ipv4Addr> {
    if !(7..=15).contains(&text.len()) {
        return None;
    }
    let [digits, dots] = with_baseline!(simd => digits_and_dots(simd, text));
    let mut ends = dots | 1 << text.len();
    let is_valid = (ends == digits << 1 & !digits)
        & (digits | dots == (1 << text.len()) - 1)
        & (digits & digits >> 1 & digits >> 2 & digits >> 3 == 0)
        & (dots.count_ones() == 3);
    if !is_valid {
        return None;
    }
    let (mut bits, mut all, mut start) = (0, 0, 0);
    for _ in 0..4 {
        let end = ends.trailing_zeros() as usize;
        let from = start.min(text.len() - 4);
        let four = u32::from_le_bytes(*text[from..].first_chunk()?) >> (8 * (start - from));
        // Hundreds, tens and units, a byte each.
        let digits = four << (32 - 8 * (end - start)) >> 8 & 0x0f_0f0f;
        let octet = (digits & 0xff) * 100 + ((digits >> 8).wrapping_mul(0x0a01) >> 8 & 0xff);
        (bits, all, start, ends) = (bits << 8 | octet, all | octet, end + 1, ends & (ends - 1));
    }
    (all < 256).then(|| Ipv4Addr::from(bits))
}

#[inline(always)]
fn digits_and_dots<S: Simd>(simd: S, text: &[u8]) -> [u64; 2] {
    masks(
        simd,
        text,
        #[inline(always)]
        |run| [within(run, b'0', b'9'), run.simd_eq(b'.')],
    )
}

fn decimal(digits: &[u8]) -> Option<u8> {
    let add = |sum: u32, &digit: &u8| Some(10 * sum + char::from(digit).to_digit(10)?);
    (1..=3).contains(&digits.len()).then_some(())?;
    digits.iter().try_fold(0, add)?.try_into().ok()
}

/// Lends the network's entry. A single IP address is no group, however it was written.
#[inline(always)]
pub(super) fn with_entry<T>(network: IpNet, take: impl FnOnce(&[u8], Option<Level>) -> T) -> T {
    let prefix = network.prefix_len();
    let level = |first| (prefix < network.max_prefix_len()).then(|| first + Level::from(prefix));
    match network {
        IpNet::V4(network) => {
            take(&v4_entry(network.addr().to_bits(), prefix)[..V4_BYTES], level(FIRST_V4_LEVEL))
        }
        IpNet::V6(network) => {
            let mut stored = [MARK; 18];
            stored[1] = prefix;
            stored[2..].copy_from_slice(&network.network().octets());
            take(&stored, level(FIRST_V6_LEVEL))
        }
    }
}

/// The entry is the first [`V4_BYTES`]. They are one store, which the hash can read back at once.
#[inline(always)]
fn v4_entry(address: u32, prefix: u8) -> [u8; 8] {
    let first = address & (!0u64 << (32 - prefix)) as u32;
    (u64::from(MARK) | u64::from(prefix) << 8 | u64::from(first.swap_bytes()) << 16).to_le_bytes()
}

/// The prefix lengths at which an IPv4 address has an entry of this class to probe.
pub(in crate::rule) fn v4_prefixes(class: Class, levels: &Levels) -> impl Iterator<Item = u8> {
    (0..=32).filter(move |&prefix| match class {
        Class::Key => prefix == 32,
        Class::Group => prefix < 32 && levels.contains(FIRST_V4_LEVEL + Level::from(prefix)),
    })
}

/// The hash of each address's entry at one prefix length.
pub(in crate::rule) fn v4_hashes(addresses: &[u32], prefix: u8, seed: u64) -> Vec<u64> {
    hash_all(
        addresses,
        #[inline(always)]
        move |&address| hash(KeyRef::Bytes(&v4_entry(address, prefix)[..V4_BYTES]), seed),
    )
}

/// Visits the network's own entry and the ranges around it.
#[inline(always)]
pub(super) fn visit(network: IpNet, levels: &Levels, mut visit: impl FnMut(Entry<'_>)) {
    with_entry(network, |stored, level| {
        if level.is_none_or(|level| levels.contains(level)) {
            visit(Entry { key: KeyRef::Bytes(stored), level });
        }
    });
    visit_ranges(network, levels, visit);
}

/// Visits each wider range whose prefix length is in use.
#[inline(always)]
pub(super) fn visit_ranges(network: IpNet, levels: &Levels, mut visit: impl FnMut(Entry<'_>)) {
    let first = if network.addr().is_ipv4() { FIRST_V4_LEVEL } else { FIRST_V6_LEVEL };
    for level in levels.among(first..first + Level::from(network.prefix_len())) {
        with_entry(IpNet::new_assert(network.addr(), (level - first) as u8), |stored, level| {
            visit(Entry { key: KeyRef::Bytes(stored), level });
        });
    }
}

/// The text of a stored entry, if it is a network.
pub(super) fn spell(stored: &[u8]) -> Option<String> {
    let (address, prefix, max_prefix) = match *stored {
        [MARK, prefix, a, b, c, d] => (IpAddr::from([a, b, c, d]), prefix, 32),
        [MARK, prefix, ref octets @ ..] => (<[u8; 16]>::try_from(octets).ok()?.into(), prefix, 128),
        _ => return None,
    };
    Some(if prefix == max_prefix { address.to_string() } else { format!("{address}/{prefix}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ipv4_is_four_decimal_octets() {
        let mut valid = 0;
        for text in crate::rule::jumbles("1.|25|.|0|255.|6|:|/", 9).take(200_000) {
            let octets: Option<Vec<u8>> =
                text.split('.').map(|part| decimal(part.as_bytes())).collect();
            let expected = octets.and_then(|octets| <[u8; 4]>::try_from(octets).ok());
            assert_eq!(v4(text.as_bytes()), expected.map(Ipv4Addr::from), "{text:?}");
            valid += usize::from(expected.is_some());
        }
        assert!(valid > 500, "only {valid} were addresses");
    }
}
