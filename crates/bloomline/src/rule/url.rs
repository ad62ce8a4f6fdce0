//! The `url` rule.

use std::net::Ipv4Addr;

use fearless_simd::prelude::*;
use percent_encoding::percent_encode_byte;
use url::{Position, Url};

use super::scan::{WIDTH, masks, with_baseline, within};
use super::{Reason, idn};

#[inline]
pub(super) fn normalise<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    match with_baseline!(simd => normal_len(simd, bytes)) {
        Some(len) => Ok(&bytes[..len]),
        None if !bytes.is_ascii() && escaping_suffices(bytes, scratch) => Ok(scratch),
        None => in_full(bytes, scratch),
    }
}

/// Whether the URL is normal once its bytes outside ASCII are escaped, as a link to a page in
/// another script often is. If so, `scratch` has that form.
fn escaping_suffices(bytes: &[u8], scratch: &mut Vec<u8>) -> bool {
    scratch.clear();
    scratch.reserve(3 * bytes.len());
    for &byte in bytes {
        match byte.is_ascii() {
            true => scratch.push(byte),
            false => scratch.extend_from_slice(percent_encode_byte(byte).as_bytes()),
        }
    }
    let len = with_baseline!(simd => normal_len(simd, scratch));
    len.inspect(|&len| scratch.truncate(len)).is_some() && str::from_utf8(bytes).is_ok()
}

fn in_full<'a>(bytes: &[u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    const NO_SCHEME: Reason = "it has no scheme, such as https://";
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
    let url = Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => NO_SCHEME,
        url::ParseError::InvalidPort => "its port is not a number up to 65535",
        _ => "its host is missing or malformed",
    })?;
    // The standard reads example.org:8080/a as having the scheme "example.org".
    if url.cannot_be_a_base() && (url.scheme().contains('.') || url.scheme() == "localhost") {
        return Err(NO_SCHEME);
    }
    // The library reads some of its own spellings of a drive, such as file://a/e|, as others.
    if url.scheme() == "file" && Url::parse(url.as_str()).ok().as_ref() != Some(&url) {
        return Err("its path may or may not start with a drive");
    }
    scratch.clear();
    scratch.extend_from_slice(url[..Position::AfterQuery].trim_ascii_end().as_bytes());
    Ok(scratch)
}

/// The length before the fragment, if that much is plainly a normal http or https URL.
#[inline(always)]
fn normal_len<S: Simd>(simd: S, url: &[u8]) -> Option<usize> {
    let (rest, default_port) = match url.strip_prefix(b"https://") {
        Some(rest) => (rest, "443"),
        None => (url.strip_prefix(b"http://")?, "80"),
    };
    let [name, hyphens, dots, slashes] = masks(simd, rest, |run| {
        let name = within(run, b'a', b'z') | within(run, b'0', b'9') | within(run, b'-', b'.');
        [name, run.simd_eq(b'-'), run.simd_eq(b'.'), run.simd_eq(b'/')]
    });
    let host_len = match slashes {
        0 => rest.iter().position(|&byte| byte == b'/')?,
        _ => slashes.trailing_zeros() as usize,
    };
    // Two hyphens may be Punycode, and a last label that starts with a digit may be a number.
    let host = &rest[..host_len];
    let last_label = WIDTH - (dots & slashes.wrapping_sub(1) & !slashes).leading_zeros() as usize;
    let is_plain = name.trailing_ones() as usize == host_len
        && (hyphens & hyphens >> 1).trailing_zeros() as usize >= host_len
        && host.get(last_label).is_some_and(u8::is_ascii_lowercase);
    if !is_plain && !is_normal_authority(str::from_utf8(host).ok()?, default_port) {
        return None;
    }

    let path_start = url.len() - rest.len() + host_len;
    let (mut start, mut after_slash) = (path_start, 0);
    while start < url.len() {
        let [odd, slashes, dots] = masks(simd, &url[start..], |run| {
            let plain = within(run, b'$', b'&')
                | within(run, b'(', b';')
                | within(run, b'?', b'Z')
                | within(run, b'a', b'z')
                | run.simd_eq(b'=')
                | run.simd_eq(b'_');
            [!plain, run.simd_eq(b'/'), run.simd_eq(b'.') | run.simd_eq(b'%')]
        });
        let first = |bits: u64| start + bits.trailing_zeros() as usize;
        let mut dotted = dots & (slashes << 1 | after_slash);
        // Of the escapes, only %2e is a dot.
        while dotted != 0 && !matches!(url[first(dotted)..], [b'.', ..] | [_, b'2', ..]) {
            dotted &= dotted - 1;
        }
        if odd | dotted != 0 {
            let at = first(odd | dotted);
            return match url[at] {
                b'#' => str::from_utf8(&url[at..]).is_ok().then_some(at),
                0x80.. => None,
                _ => Some(path_start + normal_path_len(&url[path_start..])?),
            };
        }
        (start, after_slash) = (start + WIDTH, slashes >> 63);
    }
    Some(url.len())
}

fn is_normal_authority(authority: &str, default_port: &str) -> bool {
    let (host, port) = authority.split_once(':').unwrap_or((authority, "1"));
    let is_normal_port = port.starts_with(|c| matches!(c, '1'..='9'))
        && port != default_port
        && port.parse::<u16>().is_ok();
    let last_label = host.rsplit('.').find(|label| !label.is_empty()).unwrap_or_default();
    is_normal_port
        && match last_label.starts_with(|c: char| c.is_ascii_lowercase()) {
            true => idn::is_normal(host),
            false => host.parse::<Ipv4Addr>().is_ok(),
        }
}

/// As [`normal_len`], for what follows the host.
fn normal_path_len(rest: &[u8]) -> Option<usize> {
    let (mut in_query, mut segment) = (false, 0);
    for (at, &byte) in rest.iter().chain(b"#").enumerate() {
        if !in_query && matches!(byte, b'/' | b'?' | b'#') {
            if is_dots(&rest[segment..at]) {
                return None;
            }
            (in_query, segment) = (byte == b'?', at + 1);
        }
        match byte {
            b'#' => return str::from_utf8(&rest[at..]).is_ok().then_some(at),
            b'\'' if in_query => return None,
            b'\\' | b'^' | b'`' | b'{' | b'|' | b'}' if !in_query => return None,
            ..=b' ' | b'"' | b'<' | b'>' | 0x7f.. => return None,
            _ => {}
        }
    }
    None
}

/// Whether a path segment is `.` or `..`, either of which may be percent-encoded.
fn is_dots(segment: &[u8]) -> bool {
    let spellings = [".", "..", "%2e", ".%2e", "%2e.", "%2e%2e"];
    matches!(segment, [b'.' | b'%', ..])
        && spellings.iter().any(|dots| segment.eq_ignore_ascii_case(dots.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::jumbles;

    #[test]
    fn the_fast_path_agrees_with_the_library_and_a_normal_form_stays() {
        let hosts = "example|.org|.|a|de|a-rather-long-label|-|1|0x|f|192.0.2.1|:80|:443|:8|0|\
                     xn--|xn--bcher-kva.|_|A|@|:|%41|é|[::1]|\\|?|#| ";
        let paths =
            "/|page|a-longer-part-of-a-path|.html|.|%2e|%2E|?|=|&|#|%|%20|A|~|'|\\| |\t|é|Я|\u{a0}";
        let ascii = (0..128u8).flat_map(|byte| {
            ["a_b.org/", "a.org/_", "a.org/?_", "a.org/#_"]
                .map(|rest| format!("http://{}x", rest.replace('_', &char::from(byte).to_string())))
        });
        let schemes = ["https://", "http://", "https://", "http://", "HTTP://", "data:", "ftp://"];
        let urls = jumbles(hosts, 5).zip(jumbles(paths, 16).skip(1)).zip(schemes.iter().cycle());
        let urls = urls.map(|((host, path), scheme)| format!("{scheme}{host}/{path}"));
        let (mut first, mut second, mut fast) = (Vec::new(), Vec::new(), 0);
        for url in urls.take(200_000).chain(ascii) {
            let normal = normalise(url.as_bytes(), &mut first);
            assert_eq!(normal, in_full(url.as_bytes(), &mut second), "{url:?}");
            let Ok(normal) = normal else { continue };
            assert_eq!(normalise(normal, &mut second), Ok(normal), "{url:?}");
            fast += usize::from(normal.as_ptr() == url.as_ptr());
        }
        assert!(fast > 30_000, "only {fast} took the fast path");
    }

    #[test]
    fn other_scripts_are_escaped_and_stray_bytes_refused() {
        let scratch = &mut Vec::new();
        let normal = normalise("http://a.org/é?ü#ß".as_bytes(), scratch);
        assert_eq!(normal, Ok(&b"http://a.org/%C3%A9?%C3%BC"[..]));
        assert_eq!(normalise(b"http://a.org/\xe9", scratch), Err("it is not UTF-8"));
    }

    #[test]
    fn a_file_url_without_one_normal_form_is_refused() {
        assert!(normalise(b"file://a8///e|", &mut Vec::new()).is_err());
        assert_eq!(normalise(b"FILE:///e:/a", &mut Vec::new()), Ok(&b"file:///e:/a"[..]));
    }
}
