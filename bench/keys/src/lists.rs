//! Lines as users have them, each made from its number.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr};

use harness::keys::{address, integer, url};

pub(crate) type Writer = fn(u64, &mut Vec<u8>);

pub(crate) const MEMBERS: u64 = 1_000_000;
pub(crate) const GROUPS: u64 = 100_000;

/// Queries that match no entry of [`blocklist`].
pub(crate) const STRANGERS: [(&str, &str, Writer); 4] = [
    ("An address under a domain of five labels", "addresses", |n, out| {
        write!(out, "ann@a.b.c.s{n}.example").unwrap();
    }),
    ("A domain of five labels", "domains", |n, out| write!(out, "a.b.c.s{n}.example").unwrap()),
    ("An IPv4 address", "v4", ip),
    ("An IPv6 address", "v6", |n, out| write!(out, "{}", v6(n)).unwrap()),
];

fn v6(number: u64) -> Ipv6Addr {
    Ipv6Addr::from(u128::from(integer(number) >> 1) << 64 | u128::from(number))
}

/// Addresses, then domains of two to four labels and ranges. No query falls in a group.
pub(crate) fn blocklist(number: u64, out: &mut Vec<u8>) {
    let random = integer(number);
    match number % 10 {
        _ if number < MEMBERS => address(number, out),
        0 => range(number, out),
        1 => write!(out, "{}/{}", v6(number) | Ipv6Addr::from(1 << 127), 32 + random % 33).unwrap(),
        _ => write!(out, "{}d{number}.example", "mx.".repeat(random as usize % 3)).unwrap(),
    }
}

/// From /16 to /24, in the upper half of the space.
fn range(number: u64, out: &mut Vec<u8>) {
    let random = integer(number);
    write!(out, "{}/{}", Ipv4Addr::from(random as u32 | 1 << 31), 16 + (random >> 32) % 9).unwrap();
}

/// Distinct, scattered, and in the lower half of the space.
pub(crate) fn ip(number: u64, out: &mut Vec<u8>) {
    write!(out, "{}", Ipv4Addr::from((number as u32).wrapping_mul(0x9e37_79b1) << 1 >> 1)).unwrap();
}

pub(crate) fn ip_blocklist(number: u64, out: &mut Vec<u8>) {
    if number < MEMBERS { ip(number, out) } else { range(number, out) }
}

/// An address at one of a million domains, so that a batch seldom has one twice.
pub(crate) fn scattered(number: u64, out: &mut Vec<u8>) {
    address(number, out);
    out.truncate(out.iter().rposition(|&byte| byte == b'@').unwrap());
    write!(out, "@s{}.com", integer(!number) % 1_000_000).unwrap();
}

pub(crate) fn scattered_blocklist(number: u64, out: &mut Vec<u8>) {
    if number < MEMBERS { scattered(number, out) } else { blocklist(number, out) }
}

/// Of a hundred, 20 have a capital, 19 a name and one a name outside ASCII.
pub(crate) fn sender(number: u64, out: &mut Vec<u8>) {
    let (start, kind) = (out.len(), integer(!number) % 100);
    let name = match kind {
        0 => "José Núñez <",
        1..20 => "Ann Lee <",
        _ => "",
    };
    out.extend(name.bytes());
    address(number, out);
    match kind {
        0..20 => out.push(b'>'),
        20..40 => out[start].make_ascii_uppercase(),
        _ => {}
    }
}

/// Of a hundred, 10 have a fragment, 3 a capital in the host and 2 a dot segment.
pub(crate) fn link(number: u64, out: &mut Vec<u8>) {
    let host = out.len() + "https://".len();
    url(number, out);
    match integer(!number) % 100 {
        0..10 => out.extend(b"#section-2"),
        10..13 => out[host].make_ascii_uppercase(),
        13..15 => {
            let last = out.iter().rposition(|&byte| byte == b'/').unwrap();
            out.splice(last..last, *b"/old/..");
        }
        _ => {}
    }
}

fn record(number: u64, [before, between, after]: [&str; 3], out: &mut Vec<u8>) {
    write!(out, "{before}{number}{between}").unwrap();
    address(number, out);
    out.extend(after.bytes());
}

pub(crate) fn csv(number: u64, out: &mut Vec<u8>) {
    record(number, ["", ",", ",Portugal"], out);
}

pub(crate) fn quoted_csv(number: u64, out: &mut Vec<u8>) {
    record(number, ["\"", "\",\"", "\",\"Portugal\""], out);
}

pub(crate) fn json(number: u64, out: &mut Vec<u8>) {
    record(number, [r#"{"id":"#, r#","email":""#, r#"","country":"Portugal"}"#], out);
}
