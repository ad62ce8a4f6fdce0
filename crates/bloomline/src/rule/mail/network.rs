//! IP addresses and ranges. Each is stored as [`MARK`], the prefix length, and the octets.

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

/// Unlike the standard library, this takes leading zeros. Lists pad with them, and RFC 5321 reads
/// them as decimal.
fn address(text: &[u8]) -> Option<IpAddr> {
    let mut parts = text.split(|&byte| byte == b'.');
    let mut octet = || decimal(parts.next()?);
    match (|| Some(Ipv4Addr::new(octet()?, octet()?, octet()?, octet()?)))() {
        Some(v4) => parts.next().is_none().then_some(v4.into()),
        None => str::from_utf8(text).ok()?.parse().ok().map(IpAddr::V6),
    }
}

fn decimal(digits: &[u8]) -> Option<u8> {
    let add = |sum: u32, &digit: &u8| Some(10 * sum + char::from(digit).to_digit(10)?);
    (1..=3).contains(&digits.len()).then_some(())?;
    digits.iter().try_fold(0, add)?.try_into().ok()
}

fn first_level(network: IpNet) -> Level {
    if network.addr().is_ipv4() { FIRST_V4_LEVEL } else { FIRST_V6_LEVEL }
}

/// Lends the network's entry. A single IP address is no group, however it was written.
#[inline]
pub(super) fn with_entry<T>(network: IpNet, take: impl FnOnce(&[u8], Option<Level>) -> T) -> T {
    let prefix = network.prefix_len();
    let level =
        (prefix < network.max_prefix_len()).then(|| first_level(network) + Level::from(prefix));
    let mut stored = [0; 18];
    stored[..2].copy_from_slice(&[MARK, prefix]);
    match network.network() {
        IpAddr::V4(first) => stored[2..6].copy_from_slice(&first.octets()),
        IpAddr::V6(first) => stored[2..].copy_from_slice(&first.octets()),
    }
    take(&stored[..2 + usize::from(network.max_prefix_len() / 8)], level)
}

/// Visits each wider range whose prefix length is in use.
pub(super) fn visit_ranges(network: IpNet, levels: &Levels, mut visit: impl FnMut(Entry<'_>)) {
    let first = first_level(network);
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
