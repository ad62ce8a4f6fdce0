//! The key rules. Their normal forms are part of the file format, so each is pinned here.

#[cfg(feature = "mail")]
mod mail;

use bloomline::{Filter, KeyRef, KeyRule};

use crate::support::*;

fn empty(rule: KeyRule) -> Filter {
    Filter::builder().keys(rule).capacity(1000).rate(1e-9).build().unwrap()
}

/// The allow-list shows a key's normal form, which must itself be normal.
#[cfg(any(feature = "text", feature = "url"))]
#[track_caller]
fn assert_normal_forms(rule: KeyRule, cases: &[(&str, &str)]) {
    for &(key, normal) in cases {
        let mut filter = empty(rule);
        assert_eq!(filter.insert(key).ok(), Some(true), "{key:?}");
        assert!(filter.contains(normal) && !filter.insert(normal).unwrap(), "{key:?}");
        assert_eq!(answers(&filter, &[key, normal]), [true, true], "{key:?}");
        filter.allow(key);
        assert_eq!(filter.allowed(), [KeyRef::Bytes(normal.as_bytes())], "{key:?}");
    }
}

#[track_caller]
fn assert_refused(rule: KeyRule, cause: &str, keys: &[&str]) {
    for key in keys {
        let message = empty(rule).insert(key).expect_err(key).to_string();
        assert!(message.contains(cause), "{key:?}: {message}");
    }
}

#[test]
fn int_is_the_integer_that_the_text_spells() {
    let cases = [
        ("42", 42),
        (" +0042\t", 42),
        ("-0", 0),
        ("-1", u64::MAX),
        ("18446744073709551615", u64::MAX),
        ("-9223372036854775808", 1 << 63),
    ];
    for (key, int) in cases {
        let mut filter = empty(KeyRule::Int);
        filter.insert(key).unwrap();
        assert_eq!(answers(&filter, &[int, int.wrapping_add(1)]), [true, false], "{key:?}");
        filter.allow(key);
        assert_eq!(filter.allowed(), [KeyRef::Int(int)]);
    }
    let bad = ["", "-", "4 2", "4.0", "1e3", "1,000", "0x1f", "18446744073709551616", "٤٢"];
    assert_refused(KeyRule::Int, "decimal integer", &bad);
}

#[cfg(feature = "text")]
#[test]
fn text_and_word_have_these_normal_forms() {
    let both = [
        ("plain", "plain"),
        (" \tTwo  Words\u{a0}\r", "two  words"),
        (
            "A LINE OF MORE THAN SIXTY-FOUR BYTES, WHICH IS SCANNED IN TWO PARTS",
            "a line of more than sixty-four bytes, which is scanned in two parts",
        ),
        ("Cafe\u{301}", "caf\u{e9}"),
        ("CAF\u{c9}", "caf\u{e9}"),
        ("Straße", "strasse"),
        ("ΟΔΌΣ οδός", "οδόσ οδόσ"),
        ("İı", "i\u{307}ı"),
        ("ﬁ Ｗｉｄｅ™ ①", "fi widetm 1"),
        ("\u{feff}soft\u{ad}ware\u{200b}", "software"),
        ("\u{1100}\u{1161}", "가"),
        (" ", ""),
    ];
    assert_normal_forms(KeyRule::Text, &both);
    assert_normal_forms(KeyRule::Word, &both);
    assert_normal_forms(KeyRule::Text, &[("Don’t", "don’t")]);
    assert_normal_forms(KeyRule::Word, &[("Don’t ‘n’ donʼt", "don't 'n' don't")]);
    assert!(refusal(empty(KeyRule::Text).insert(b"caf\xe9")).contains("UTF-8"));
}

#[cfg(feature = "url")]
#[test]
fn url_has_these_normal_forms() {
    let cases = [
        (" HTTPS://Example.ORG:443/a/./b/../C?Q=1#top ", "https://example.org/a/C?Q=1"),
        ("http://example.org", "http://example.org/"),
        ("http://example.org:443/?", "http://example.org:443/?"),
        ("https://example.org./a//b/#", "https://example.org./a//b/"),
        ("https://example.org/?b=2&a=1", "https://example.org/?b=2&a=1"),
        ("https://example.org/%7e%7E~/a/%2E%2e/", "https://example.org/%7e%7E~/"),
        (
            "https://Bücher.example/é e?é 'e",
            "https://xn--bcher-kva.example/%C3%A9%20e?%C3%A9%20%27e",
        ),
        ("https://example.org\\a/^|[]{`}?^|[]{`}", "https://example.org/a/%5E|[]%7B%60%7D?^|[]{`}"),
        ("http://0xc0.0.2.01/", "http://192.0.2.1/"),
        ("http://[2001:DB8:0:0::1]:80/", "http://[2001:db8::1]/"),
        ("FTP://Ann@example.org:21/a", "ftp://Ann@example.org/a"),
        ("MAILTO:Ann@Example.org #x", "mailto:Ann@Example.org"),
    ];
    assert_normal_forms(KeyRule::Url, &cases);
    let relative = ["", "/a", "example.org/a", "example.org:8080/a", "localhost:3000"];
    assert_refused(KeyRule::Url, "no scheme", &relative);
    assert_refused(KeyRule::Url, "port", &["http://example.org:65536/"]);
    assert_refused(
        KeyRule::Url,
        "host",
        &["http://", "http://a b/", "http://xn--a/", "http://a.1/"],
    );
}

#[cfg(all(feature = "mail", feature = "url"))]
#[test]
fn a_key_that_is_normal_already_allocates_nothing() {
    let long = format!("{}@example.org", "a".repeat(80));
    let urls = [
        "https://example.org/a/b.html?c=d",
        "https://example.org/.well-known/a~b?c=[d]",
        "http://192.0.2.1:8080/%C3%A9#top",
        "https://xn--bcher-kva.example/",
    ];
    let mail = ["a+b@example.org", "example.org", "o'néill@xn--bcher-kva.example", &long];
    let cases: [(KeyRule, &[&str]); 5] = [
        (KeyRule::Int, &["42", "-1"]),
        (KeyRule::Text, &["word", &long, "café", "οδόσ", "日本語"]),
        (KeyRule::Word, &["don't", "naïve"]),
        (KeyRule::Url, &urls),
        (KeyRule::Mail, &mail),
    ];
    let allocations = |act: &mut dyn FnMut()| allocation_counter::measure(act).count_total;
    for (rule, keys) in cases {
        let mut filter = empty(rule);
        filter.insert_many(keys).unwrap();
        for key in keys {
            let mut ask = || assert!(filter.contains(key) && !filter.insert(key).unwrap());
            assert_eq!(allocations(&mut ask), 0, "{rule}: {key}");
        }
    }
    let ranges = Filter::builder()
        .keys(KeyRule::Mail)
        .build_from(&["192.0.2.0/24", "2001:db8::/32"])
        .unwrap();
    assert_eq!(
        allocations(&mut || assert!(
            ranges.contains("192.0.2.1") && ranges.contains("2001:db8::1")
        )),
        0
    );
    let text = empty(KeyRule::Text);
    assert_ne!(allocations(&mut || assert!(!text.contains("É"))), 0, "the counter counts");
}
