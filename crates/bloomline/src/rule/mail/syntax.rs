//! What blocklists and mail headers write, read in full.

use std::borrow::Cow;
use std::net::IpAddr;

use idna::AsciiDenyList;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

use super::network;
use crate::rule::{Reason, idn, text};

const MAX_DOMAIN_BYTES: usize = 253;
const UNKNOWN: Reason = "it is not an address, a domain, an IP address or a CIDR range";

/// A key in its normal form.
pub(super) enum Parsed<'a> {
    /// `literal` is the IP address that stands in place of a domain.
    Address {
        text: Cow<'a, str>,
        literal: Option<IpNet>,
    },
    Domain(Cow<'a, str>),
    Network(IpNet),
}

/// What a key says, and a reason not to store it if a list may have meant something else by it.
pub(super) type Reading<'a> = (Parsed<'a>, Option<Reason>);

pub(super) fn in_full(key: &[u8]) -> Result<Reading<'_>, Reason> {
    if let Some(network) = network::parse(key) {
        return Ok((Parsed::Network(network), None));
    }
    // Old headers have names in Latin-1, which do not matter.
    read_cow(
        str::from_utf8(key).map_or_else(|_| String::from_utf8_lossy(key), Cow::from),
        commented,
    )
}

fn read_cow<'a>(
    text: Cow<'a, str>,
    read: fn(&str) -> Result<Reading<'_>, Reason>,
) -> Result<Reading<'a>, Reason> {
    let text = match text {
        Cow::Borrowed(text) => return read(text),
        Cow::Owned(text) => text,
    };
    let (parsed, doubt) = read(&text)?;
    let owned = match parsed {
        Parsed::Address { text, literal } => {
            Parsed::Address { text: text.into_owned().into(), literal }
        }
        Parsed::Domain(name) => Parsed::Domain(name.into_owned().into()),
        Parsed::Network(network) => Parsed::Network(network),
    };
    Ok((owned, doubt))
}

/// A space and then `#` or `;` start a comment, unless they are part of a name.
fn commented(text: &str) -> Result<Reading<'_>, Reason> {
    if !text.contains('#') && !text.contains(';') {
        return mailbox(text);
    }
    let mut marks = text.match_indices(['#', ';']).map(|(at, _)| &text[..at]);
    let head = marks.find(|head| head.ends_with(char::is_whitespace)).map(mailbox);
    match (head, mailbox(text)) {
        // Senders choose their names, so a lookup goes by the address.
        (Some(Ok((_, None))), Ok((whole, _))) => {
            Ok((whole, Some("it could be an entry and a comment, or a name and an <address>")))
        }
        (Some(Ok(head)), Err(_)) => Ok(head),
        (_, whole) => whole,
    }
}

/// Takes off what surrounds an address: `Name <...>`, `(Name)` and `mailto:`.
fn mailbox(text: &str) -> Result<Reading<'_>, Reason> {
    let mut text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if text.ends_with(')') {
        let tail = text.rfind('>').unwrap_or(0);
        text = text[..tail + text[tail..].find('(').ok_or(UNKNOWN)?].trim_end();
    }
    if let Some((name, address)) = text.strip_suffix('>').and_then(|text| text.rsplit_once('<')) {
        let has = |marks: &[char]| name.split('"').step_by(2).any(|bare| bare.contains(marks));
        if has(&['<']) || has(&['@']) && has(&[',', ';']) {
            return Err("it has more than one address");
        }
        text = address.trim();
    }
    match strip_prefix(text, "mailto:").and_then(|link| link.split('?').next()) {
        Some(link) => read_cow(percent_decode_str(link).decode_utf8_lossy(), bare),
        None => bare(text),
    }
}

fn bare(text: &str) -> Result<Reading<'_>, Reason> {
    let (written, host) = text.rsplit_once('@').unwrap_or(("", text));
    let local = local_part(written)?;
    let is_everyone = matches!(&*local, "" | "*");
    // A sender may choose such a name, so a lookup still goes on to its domain.
    let is_awkward =
        local.strip_prefix('"').is_some_and(|rest| rest.matches(['"', '#', ';']).count() > 1);
    let doubt = is_awkward.then_some("the quoted part before its @ has a quote, # or ; in it");

    let literal = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let literal = literal.map_or(host, |inner| strip_prefix(inner, "ipv6:").unwrap_or(inner));
    if let Some(network) = network::parse(literal.as_bytes()) {
        let text = match network.addr() {
            _ if is_everyone => return Ok((Parsed::Network(network), None)),
            _ if literal.contains('/') => return Err(UNKNOWN),
            IpAddr::V4(address) => format!("{local}@[{address}]"),
            IpAddr::V6(address) => format!("{local}@[ipv6:{address}]"),
        };
        return Ok((Parsed::Address { text: text.into(), literal: Some(network) }, doubt));
    }
    if is_everyone {
        let name = domain(host.strip_prefix("*.").or(host.strip_prefix('.')).unwrap_or(host))?;
        // A heading such as "email" would otherwise block a whole top-level domain.
        let is_word = !name.contains('.') && !text.contains('@') && !text.starts_with(['.', '*']);
        let doubt = is_word.then_some("it is one word; write a top-level domain as @name");
        return Ok((Parsed::Domain(name), doubt));
    }
    let name = domain(host)?;
    let is_normal = local == written && name == host;
    let text = if is_normal { text.into() } else { format!("{local}@{name}").into() };
    Ok((Parsed::Address { text, literal: None }, doubt))
}

/// Folded, and quoted only if it has to be.
fn local_part(written: &str) -> Result<Cow<'_, str>, Reason> {
    let is_plain =
        |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'+' | b'=');
    // Without an early exit it vectorises. Long bounce addresses end here.
    if written.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return Ok(written.into());
    }
    let local = text::fold(written);
    let needs_quotes = |c: char| match c {
        '@' | '<' | '>' | '(' | ')' | '[' | ']' | ',' | ';' | ':' | '\\' | '"' => true,
        _ => c.is_whitespace(),
    };
    if local.contains(char::REPLACEMENT_CHARACTER) {
        return Err("it is not UTF-8");
    }
    let quoted = local.strip_prefix('"').and_then(|local| local.strip_suffix('"'));
    match quoted {
        _ if local.contains(char::is_control) || local.is_empty() != written.is_empty() => {
            Err("the part before its @ has an invisible character in it")
        }
        Some(inner) if inner.contains(needs_quotes) || matches!(inner, "" | "*") => Ok(local),
        Some(inner) => Ok(inner.to_owned().into()),
        None if local.contains(needs_quotes) => {
            Err("the part before its @ has a space or a separator in it")
        }
        None => Ok(local),
    }
}

/// In its ASCII form, without a final dot.
fn domain(written: &str) -> Result<Cow<'_, str>, Reason> {
    let mut name = match idn::is_normal(written) {
        true => Cow::from(written),
        false => idna::domain_to_ascii_cow(written.as_bytes(), AsciiDenyList::URL)
            .map_err(|_| UNKNOWN)?,
    };
    if name.ends_with('.') {
        name.to_mut().pop();
    }
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    // A last label without a letter is a mistyped IP address, or a range such as 192.0.2.1-9.
    let has_letter = |label: &str| label.contains(|c: char| c.is_ascii_alphabetic());
    let is_valid = name.len() <= MAX_DOMAIN_BYTES
        && name.split('.').all(is_label)
        && name.rsplit('.').next().is_some_and(has_letter);
    if is_valid { Ok(name) } else { Err(UNKNOWN) }
}

fn strip_prefix<'a>(text: &'a str, any_case: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(any_case.len())?;
    start.eq_ignore_ascii_case(any_case).then_some(rest)
}
