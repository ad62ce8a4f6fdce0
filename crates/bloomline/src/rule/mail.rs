//! The `mail` rule: addresses, and the domains and IP ranges that stand for many of them.
//!
//! An address or a domain is stored as lower-case text, with the domain in its ASCII form. An IP
//! address or a range is stored as [`NETWORK`], the prefix length, and the octets.

use std::net::IpAddr;

use idna::AsciiDenyList;
use ipnet::IpNet;

use super::{Entry, Level, Levels, Reason, text};
use crate::KeyRef;

/// Starts the stored form of a network. No UTF-8 has this byte.
const NETWORK: u8 = 0xff;
/// Levels below this count a domain's labels; the rest are prefix lengths.
const FIRST_V4_LEVEL: Level = 128;
const FIRST_V6_LEVEL: Level = FIRST_V4_LEVEL + 32;

const MAX_DOMAIN_BYTES: usize = 253;

enum Parsed<'a> {
    Address {
        text: &'a [u8],
        domain: &'a [u8],
    },
    /// `is_bare` if it was written as one word, with no `@` or dot to show that it is a domain.
    Domain {
        name: &'a [u8],
        is_bare: bool,
    },
}

pub(super) fn entry<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<Entry<'a>, Reason> {
    if let Some(network) = parse_network(bytes.trim_ascii()) {
        return Ok(network_entry(network, scratch));
    }
    match parse_name(bytes, scratch)? {
        Parsed::Address { text, .. } => Ok(Entry::key(KeyRef::Bytes(text))),
        // A heading such as "email" would otherwise block a whole top-level domain.
        Parsed::Domain { is_bare: true, .. } => {
            Err("it is one word; write a top-level domain as @name")
        }
        Parsed::Domain { name, .. } => Ok(domain_entry(name, labels(name))),
    }
}

pub(super) fn matches(
    bytes: &[u8],
    levels: &Levels,
    scratch: &mut Vec<u8>,
    mut visit: impl FnMut(Entry<'_>),
) {
    if let Some(network) = parse_network(bytes.trim_ascii()) {
        for network in std::iter::successors(Some(network), IpNet::supernet) {
            if network_level(network).is_none_or(|level| levels.contains(level)) {
                visit(network_entry(network, scratch));
            }
        }
        return;
    }
    let domain = match parse_name(bytes, scratch) {
        Ok(Parsed::Address { text, domain }) => {
            visit(Entry::key(KeyRef::Bytes(text)));
            domain
        }
        Ok(Parsed::Domain { name, .. }) => name,
        _ => return,
    };
    let starts = (0..domain.len()).rev().filter(|&at| at == 0 || domain[at - 1] == b'.');
    for (start, level) in starts.zip(1..).filter(|&(_, level)| levels.contains(level)) {
        visit(domain_entry(&domain[start..], level));
    }
}

/// The text of a stored entry.
pub(super) fn spell(stored: &[u8]) -> Vec<u8> {
    let (address, prefix, max_prefix) = match *stored {
        [NETWORK, prefix, a, b, c, d] => (IpAddr::from([a, b, c, d]), prefix, 32),
        [NETWORK, prefix, ref octets @ ..] => {
            (IpAddr::from(<[u8; 16]>::try_from(octets).unwrap_or_default()), prefix, 128)
        }
        _ if stored.iter().any(|byte| b"@.".contains(byte)) => return stored.to_vec(),
        _ => return [b"@", stored].concat(),
    };
    if prefix == max_prefix { address.to_string() } else { format!("{address}/{prefix}") }
        .into_bytes()
}

fn labels(domain: &[u8]) -> Level {
    1 + domain.iter().filter(|&&byte| byte == b'.').count() as Level
}

fn domain_entry(name: &[u8], level: Level) -> Entry<'_> {
    Entry { key: KeyRef::Bytes(name), level: Some(level) }
}

/// A single IP address is no group, however it was written.
fn network_level(network: IpNet) -> Option<Level> {
    let first = if network.addr().is_ipv4() { FIRST_V4_LEVEL } else { FIRST_V6_LEVEL };
    (network.prefix_len() < network.max_prefix_len())
        .then(|| first + Level::from(network.prefix_len()))
}

fn network_entry(network: IpNet, scratch: &mut Vec<u8>) -> Entry<'_> {
    scratch.clear();
    scratch.extend([NETWORK, network.prefix_len()]);
    match network.network() {
        IpAddr::V4(address) => scratch.extend(address.octets()),
        IpAddr::V6(address) => scratch.extend(address.octets()),
    }
    Entry { key: KeyRef::Bytes(scratch), level: network_level(network) }
}

/// An IPv4 address or range mapped into IPv6 is the IPv4 one.
fn parse_network(bytes: &[u8]) -> Option<IpNet> {
    if !bytes.iter().all(|byte| byte.is_ascii_hexdigit() || b".:/".contains(byte)) {
        return None;
    }
    let text = str::from_utf8(bytes).ok()?;
    let network = text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse()).ok()?;
    match (network.addr(), network.addr().to_canonical()) {
        (IpAddr::V6(_), v4 @ IpAddr::V4(_)) if network.prefix_len() >= 96 => {
            IpNet::new(v4, network.prefix_len() - 96).ok()
        }
        _ => Some(network),
    }
}

fn parse_name<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<Parsed<'a>, Reason> {
    let mut text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?.trim();
    if let Some((_name, address)) = text.strip_suffix('>').and_then(|text| text.rsplit_once('<')) {
        text = address.trim();
    }
    let (local, domain) = text.rsplit_once('@').unwrap_or(("", text));
    let domain =
        idna::domain_to_ascii_cow(domain.as_bytes(), AsciiDenyList::URL).map_err(|_| NO_DOMAIN)?;
    let domain = domain.strip_suffix('.').unwrap_or(&domain);
    check_domain(domain.as_bytes())?;

    scratch.clear();
    if matches!(local, "" | "*") {
        scratch.extend_from_slice(domain.as_bytes());
        return Ok(Parsed::Domain { name: scratch, is_bare: !text.contains(['@', '.']) });
    }
    let is_quoted = local.len() >= 2 && local.starts_with('"') && local.ends_with('"');
    if !is_quoted
        && local.contains(|c: char| c.is_whitespace() || c.is_control() || "@<>,;:\"".contains(c))
    {
        return Err("the part before its @ has a space or a separator in it");
    }
    scratch.extend_from_slice(text::fold(local).as_bytes());
    scratch.push(b'@');
    scratch.extend_from_slice(domain.as_bytes());
    Ok(Parsed::Address { text: scratch, domain: &scratch[scratch.len() - domain.len()..] })
}

const NO_DOMAIN: Reason = "it is not an address, a domain, an IP address or a CIDR range";

/// A last label of digits alone is a mistyped IP address.
fn check_domain(name: &[u8]) -> Result<(), Reason> {
    let is_label = |label: &[u8]| {
        !label.is_empty()
            && label.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
    };
    let mut labels = name.rsplit(|&byte| byte == b'.');
    let ends_in_number =
        labels.clone().next().is_some_and(|last| last.iter().all(u8::is_ascii_digit));
    if name.len() <= MAX_DOMAIN_BYTES && !ends_in_number && labels.all(is_label) {
        Ok(())
    } else {
        Err(NO_DOMAIN)
    }
}
