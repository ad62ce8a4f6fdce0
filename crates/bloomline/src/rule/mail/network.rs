//! IP addresses and ranges. Each is stored as [`MARK`], the prefix length, and the octets.

use std::hint::select_unpredictable;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use crate::KeyRef;
use crate::rule::{Entry, Level, Levels};

/// No UTF-8 has this byte.
const MARK: u8 = 0xff;
/// Levels below this count a domain's labels; the rest are prefix lengths.
const FIRST_V4_LEVEL: Level = 128;
const FIRST_V6_LEVEL: Level = FIRST_V4_LEVEL + 32;

/// An address, with an optional prefix length or mask. IPv4 mapped into IPv6 is plain IPv4.
pub(super) fn parse(text: &[u8]) -> Option<IpNet> {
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
#[inline]
pub(super) fn v4(text: &[u8]) -> Option<Ipv4Addr> {
    if !(7..=15).contains(&text.len()) {
        return None;
    }
    let (mut bits, mut octet, mut digits, mut dots, mut is_bad) = (0, 0u32, 0, 0, false);
    for &byte in text {
        let (digit, is_dot) = (u32::from(byte.wrapping_sub(b'0')), byte == b'.');
        bits = select_unpredictable(is_dot, bits << 8 | octet, bits);
        is_bad |= select_unpredictable(is_dot, digits == 0, digit > 9);
        octet = select_unpredictable(is_dot, 0, octet.wrapping_mul(10).wrapping_add(digit));
        digits = select_unpredictable(is_dot, 0, digits + 1);
        is_bad |= (octet > 255) | (digits > 3);
        dots += u32::from(is_dot);
    }
    (!is_bad && dots == 3 && digits > 0).then(|| Ipv4Addr::from(bits << 8 | octet))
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
            // One store, which the hash can read back at once.
            let first = u64::from(network.addr().to_bits()) & !0 << (32 - prefix);
            let stored = u64::from(MARK) << 56 | u64::from(prefix) << 48 | first << 16;
            take(&stored.to_be_bytes()[..6], level(FIRST_V4_LEVEL))
        }
        IpNet::V6(network) => {
            let mut stored = [MARK; 18];
            stored[1] = prefix;
            stored[2..].copy_from_slice(&network.network().octets());
            take(&stored, level(FIRST_V6_LEVEL))
        }
    }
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
