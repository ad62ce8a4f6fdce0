//! The `mail` rule, alone and with each other feature.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::{Duration, SystemTime};

use bloomline::{Builder, Filter, KeyRule, Layout, SharedFilter, View};

use super::{assert_normal_forms, assert_refused, empty};
use crate::support::*;

const LIST: [&str; 6] = [
    "bob@example.org",
    "spam.example",
    "@invalid",
    "192.0.2.0/24",
    "198.51.100.7",
    "2001:db8:1::/48",
];
const CAUGHT: [&str; 10] = [
    "Bob <BOB@Example.ORG>",
    "ann@spam.example",
    "ann@a.b.SPAM.example.",
    "mx.spam.example",
    "ann@x.invalid",
    "192.0.2.255",
    "192.0.2.128/25",
    "ann@[192.0.2.9]",
    "::ffff:198.51.100.7",
    "2001:DB8:1:2::3",
];
const PASSED: [&str; 10] = [
    "ann@example.org",
    "bob@mail.example.org",
    "example.org",
    "ann@nospam.example",
    "spam.example@example.org",
    "spam.example.org",
    "192.0.3.0",
    "192.0.2.0/23",
    "2001:db8:2::1",
    "not an address",
];

fn mail() -> Builder {
    Filter::builder().keys(KeyRule::Mail).rate(1e-6)
}

/// One at a time and in a batch.
#[track_caller]
fn assert_answers(filter: &Filter, caught: &[&str], passed: &[&str]) {
    for (keys, expected) in [(caught, true), (passed, false)] {
        for (key, answer) in keys.iter().zip(answers(filter, keys)) {
            assert_eq!((answer, filter.contains(key)), (expected, expected), "{key:?}");
        }
    }
}

#[test]
fn what_lists_and_headers_hold_has_these_normal_forms() {
    let bob = [
        " Bob@Example.ORG. ",
        "<bob@example.org>",
        "\"Doe, Bob <x@y>\" <bob@example.org>",
        "Team #1 <bob@example.org>",
        "bob@example.org <bob@example.org> (work)",
        "bob@example.org (Bob (home))",
        "bob@example.org\t# reported twice",
        "\"Bob\"@example.org",
        "MAILTO:b%6Fb@example.org?subject=Hi",
        "Ｂob@ｅxample。org",
    ];
    let domain = [
        "Example.ORG",
        "@example.org",
        "*@example.org",
        ".example.org",
        "*.example.org",
        "*@*.example.org",
        "example.org. # why",
    ];
    let ip = ["192.000.002.010", "[192.0.2.10]", "192.0.2.10/32", "::FFFF:192.0.2.10"];
    let range =
        ["192.0.2.7/24", "192.0.2.0/255.255.255.0", "192.0.2.0/24 ; SBL1", "::ffff:192.0.2.0/120"];
    let forms: [(&[&str], &str); 4] = [
        (&bob, "bob@example.org"),
        (&domain, "example.org"),
        (&ip, "192.0.2.10"),
        (&range, "192.0.2.0/24"),
    ];
    for (keys, normal) in forms {
        keys.iter().for_each(|key| assert_normal_forms(KeyRule::Mail, &[(key, normal)]));
    }
    let others = [
        ("B.o.b+Tag#1@example.org", "b.o.b+tag#1@example.org"),
        ("\"Bob Doe\"@example.org", "\"bob doe\"@example.org"),
        ("\"#Bob\"@example.org", "\"#bob\"@example.org"),
        ("JOSÉ@Bücher.example", "josé@xn--bcher-kva.example"),
        ("bob@192.0.2.1", "bob@[192.0.2.1]"),
        ("bob@[IPv6:2001:DB8:0::1]", "bob@[ipv6:2001:db8::1]"),
        ("2001:0DB8::1/32", "2001:db8::/32"),
        ("*.invalid", "@invalid"),
    ];
    assert_normal_forms(KeyRule::Mail, &others);
    assert!(mail().build_from(&LIST).unwrap().contains(b"Ren\xe9 <bob@example.org>"));
}

#[test]
fn what_could_be_misread_is_refused() {
    let unknown = [
        "",
        "<>",
        "bob@",
        "bob@a..example",
        "bob@*.example",
        "192.0.2",
        "192.0.2.256",
        "192.0.2.0/33",
        "192.0.2.1-9",
        "192.0.2.*",
        "0.0.0.0 spam.example",
        "https://spam.example/",
    ];
    assert_refused(KeyRule::Mail, "not an address", &unknown);
    assert_refused(KeyRule::Mail, "one word", &["email", "email # heading"]);
    assert_refused(
        KeyRule::Mail,
        "separator",
        &["a@example.org,b@example.org", "Bob bob@example.org"],
    );
    assert_refused(
        KeyRule::Mail,
        "more than one",
        &["A <a@example.org>, B <b@example.org>", "a@example.org, B <b@example.org>"],
    );
    assert_refused(KeyRule::Mail, "quoted part", &["\"a;b\"@example.org"]);
    assert_refused(KeyRule::Mail, "a comment", &["spam.example # from <ann@example.org>"]);
}

#[test]
fn a_senders_name_does_not_hide_the_address() {
    let senders = [
        "ann@example.org <x@spam.example>",
        "example.org #1 <x@spam.example> (ann)",
        r#""a;b"@spam.example"#,
        r#""a\"b"@spam.example"#,
        r#""a #b"@spam.example"#,
    ];
    assert_answers(
        &mail().build_from(&LIST).unwrap(),
        &senders,
        &["spam.example <ann@example.org>"],
    );
}

#[test]
fn a_query_matches_its_entry_a_domain_above_or_a_range_around() {
    for &layout in Layout::ALL {
        let filter = mail().layout(layout).build_from(&LIST).unwrap();
        assert_answers(&Filter::from_bytes(&filter.to_bytes()).unwrap(), &CAUGHT, &PASSED);
    }
    let everything = mail().build_from(&["0.0.0.0/0", "::/127"]).unwrap();
    assert_answers(&everything, &["203.0.113.1", "::1"], &["::2"]);
}

/// This pins the stored form of networks, which the allow-list does not show.
#[test]
fn a_saved_filter_answers_as_it_did() {
    let saved = Filter::from_bytes(include_bytes!("../../golden/v1-mail.bloom")).unwrap();
    assert_answers(&saved, &CAUGHT, &PASSED);
}

#[test]
fn the_rate_is_per_query_however_many_groups_are_probed() {
    let v6 = |n: u32| Ipv6Addr::from(u128::from(n) << 96 | 0x5555_5555_5555);
    let mut list: Vec<String> = (0..20_000).map(|n| format!("user{n}@example.org")).collect();
    list.extend((0..5000).map(|n| format!("{}d{n}.example", "a.".repeat(n % 6))));
    list.extend((0..5000).map(|n| format!("{}/{}", Ipv4Addr::from(10 << 24 | n << 8), 8 + n % 25)));
    list.extend((0..5000).map(|n| format!("{}/{}", v6(1 << 31 | n), 1 + n % 128)));
    let strangers: [(usize, &dyn Fn(u32) -> String); 3] = [
        (200_000, &|n| format!("ann@a.b.c.d.e.s{n}.example")),
        (100_000, &|n| Ipv4Addr::from(11 << 24 | n).to_string()),
        (30_000, &|n| v6(n).to_string()),
    ];
    let filter = mail().rate(0.001).build_from(&list).unwrap();
    assert_eq!(hits(&filter, &list), list.len());
    for (len, stranger) in strangers {
        let keys: Vec<String> = (0..len as u32).map(stranger).collect();
        assert_few(hits(&filter, &keys), len, 0.001, &keys[0]);
    }
    // Even at a loose rate, no domain is blocked by mistake.
    let domains: Vec<String> = (0..200_000).map(|n| format!("a.s{n}.example")).collect();
    assert_eq!(hits(&mail().rate(0.5).build_from(&list).unwrap(), &domains), 0);
}

#[test]
fn the_allow_list_takes_domains_and_ranges_and_is_asked_first() {
    let mut filter = mail().build_from(&LIST).unwrap();
    for entry in
        ["ann@spam.example", "*.good.spam.example", "example.org", "192.0.2.16/28", "2001:db8:1::1"]
    {
        assert!(filter.allow(entry));
    }
    let allowed = [
        "Ann <ANN@spam.example>",
        "x@a.good.spam.example",
        "bob@example.org",
        "192.0.2.31",
        "2001:db8:1::1",
    ];
    let mut filter = Filter::from_bytes(&filter.to_bytes()).unwrap();
    assert_answers(&filter, &["eve@spam.example", "192.0.2.32", "2001:db8:1::2"], &allowed);
    assert!(filter.disallow("@example.org") && filter.contains("bob@example.org"));
}

#[test]
fn keys_that_share_a_domain_or_a_range_keep_their_own_answers_in_a_batch() {
    let domain = |n: u32| format!("{}d{}.example", "mail-hub.".repeat(n as usize % 3), n / 3);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut key = |kind| match (kind, rng.u32(..600), rng.u32(..4)) {
        (0, n, name) => format!("{}b{name}@{}", ["", "Mr.Bo"][n as usize % 2], domain(n)),
        (1, n, _) => domain(n),
        (2, n, host) => Ipv4Addr::from(n << 20 | host << 7).to_string(),
        (_, n, wider) => format!("{}/{}", Ipv4Addr::from(n << 20), 31 - 6 * wider),
    };
    let list: Vec<String> = (0..600).map(|n| key([0, 0, 0, 1, 2, 3][n % 6])).collect();
    let mut filter = mail().seed(7).build_from(&list).unwrap();
    for (n, listed) in list.iter().enumerate().take(200) {
        _ = if n % 5 < 3 { filter.allow(key(n % 4)) } else { filter.remove(listed) };
    }
    let keys: Vec<String> = (0..10_000).map(|n| key(n % 4)).collect();
    let singly: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
    assert!((1000..9000).contains(&hits(&filter, &keys)));
    assert!(answers(&filter, &keys) == singly);
}

#[test]
fn an_address_outlives_the_removal_of_its_domain_and_a_rebuild() {
    let mut filter = mail().build_from(&LIST).unwrap();
    assert!(filter.insert("ann@spam.example").unwrap() && filter.insert("192.0.2.1").unwrap());
    assert!(!filter.remove("eve@spam.example") && filter.contains("eve@spam.example"));
    assert!(filter.remove("*@spam.example") && filter.remove("192.0.2.0/24"));
    let (kept, freed) = (["ann@spam.example", "192.0.2.1"], ["eve@spam.example", "192.0.2.2"]);
    assert_answers(&filter, &kept, &freed);

    filter.allow("a.b.c.invalid");
    filter.rebuild(&[&LIST[..], &kept].concat()).unwrap();
    assert_answers(&filter, &kept, &freed);
    assert_answers(&filter, &["x@b.c.invalid"], &["x@a.b.c.invalid"]);
    assert!(filter.insert("spam.example").unwrap() && filter.contains("ida@spam.example"));
}

#[test]
fn domains_and_ranges_expire_with_their_window() {
    let at = |seconds| move || SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let mut filter = mail().window(Duration::from_secs(100)).clock(at(0)).build().unwrap();
    filter.insert_many(&LIST).unwrap();
    filter.set_clock(at(100));
    assert!(!filter.insert("spam.example").unwrap());
    assert_answers(&filter, &CAUGHT, &PASSED);
    filter.set_clock(at(150));
    assert_answers(
        &filter,
        &["ann@spam.example"],
        &["bob@example.org", "192.0.2.1", "a@x.invalid"],
    );
}

#[test]
fn a_union_has_the_groups_of_both() {
    let [one, other] =
        [&LIST[..1], &LIST[1..]].map(|list| mail().capacity(100).build_from(list).unwrap());
    assert_answers(&one.union(&other).unwrap(), &CAUGHT, &PASSED);
    assert_answers(&other.union(&one).unwrap(), &CAUGHT, &PASSED);
    assert!(refusal(one.intersection(&other)).contains("domains or ranges"));
}

#[test]
fn views_and_shared_filters_answer_alike() {
    let shared = SharedFilter::new(mail().build().unwrap());
    assert!(LIST.iter().all(|entry| shared.insert(entry).unwrap()));
    assert!(shared.allow("good.spam.example") && shared.insert("late@example.org").unwrap());
    assert!(shared.contains("Late@example.org"));
    let directory = tempfile::tempdir().unwrap();
    shared.save(directory.path().join("f")).unwrap();
    let view = View::open(directory.path().join("f")).unwrap();
    for key in CAUGHT.iter().chain(&PASSED).chain(&["a@good.spam.example"]) {
        let expected = CAUGHT.contains(key);
        assert_eq!(
            (shared.contains(key), view.contains(key).unwrap()),
            (expected, expected),
            "{key}"
        );
    }
}

#[test]
fn a_counting_filter_decrements_the_very_entry() {
    let mut filter = mail().layout(Layout::Counting).capacity(100).build_from(&LIST).unwrap();
    filter.insert("@spam.example").unwrap();
    assert!(!filter.decrement("ann@spam.example").unwrap());
    assert!(filter.decrement("spam.example").unwrap() && filter.contains("ann@spam.example"));
    assert!(filter.decrement("spam.example").unwrap() && !filter.contains("ann@spam.example"));
}

#[test]
fn dedupe_compares_entries_and_takes_the_invalid_as_they_are() {
    let keys = [
        "spam.example",
        "ann@spam.example",
        "@SPAM.example",
        "Ann <ann@spam.example>",
        "n/a",
        "N/A",
        "n/a",
    ];
    let (mut filter, mut new) = (empty(KeyRule::Mail), [false; 7]);
    filter.dedupe_hashed(&filter.hasher().hash_leniently(&keys), &mut new).unwrap();
    assert_eq!(new, [true, true, false, false, true, true, false]);
    assert!(!filter.contains("n/a"));
}
