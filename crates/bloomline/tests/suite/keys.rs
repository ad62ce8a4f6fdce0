//! What counts as the same key.

use std::borrow::Cow;
use std::sync::Arc;

use bloomline::{Error, Filter, KeyRule};

use crate::support::*;

#[test]
fn any_bytes_are_a_key() {
    let keys: [&[u8]; 6] = [b"", b"\n", b"a\nb", b"\0", b"\0\0", b"\xff"];
    let mut filter = Filter::new(100, 1e-9).unwrap();
    for (added, key) in keys.iter().enumerate() {
        assert_eq!(hits(&filter, &keys), added);
        assert!(filter.insert(key).unwrap() && filter.contains(key));
    }
}

#[test]
fn text_is_its_bytes_however_it_is_held() {
    let filter = Filter::builder().build_from(&["é"]).unwrap();
    assert!(filter.contains(b"\xc3\xa9") && filter.contains(vec![0xc3u8, 0xa9]));
    assert!(
        filter.contains(String::from("é"))
            && filter.contains(Cow::from("é"))
            && filter.contains(Arc::<str>::from("é"))
    );
}

#[test]
fn an_integer_is_the_same_at_every_width_and_is_not_its_text() {
    let filter = Filter::builder().rate(1e-9).build_from(&[42i16, -1]).unwrap();
    assert!(
        filter.contains(42u8)
            && filter.contains(42usize)
            && filter.contains(-1i8)
            && filter.contains(-1i64)
    );
    assert!(!filter.contains("42") && !filter.contains(42u64.to_le_bytes()));
    assert!(!filter.contains(-2) && !filter.contains(u32::MAX));
}

#[test]
fn another_seed_has_other_false_positives() {
    let strangers = ints(STRANGERS..STRANGERS + 100_000);
    let [one, other] = [0, 1].map(|seed| {
        answers(&Filter::builder().seed(seed).build_from(&ints(0..10_000)).unwrap(), &strangers)
    });
    assert_few(
        one.iter().zip(other).filter(|&(&one, other)| one && other).count(),
        strangers.len(),
        1e-4,
        "both",
    );
}

#[test]
fn a_refused_key_is_named_and_those_before_it_are_added() {
    let mut keys: Vec<String> = (0..5000).map(|n| n.to_string()).collect();
    keys[4321] = "four".into();
    let mut filter = Filter::builder().keys(KeyRule::Int).build().unwrap();
    assert!(matches!(filter.insert_many(&keys), Err(Error::InvalidKey { index: 4321, .. })));
    assert_holds(&filter, 0..4321);
    assert!(!filter.contains("four"));
}

#[test]
fn keys_hashed_for_another_filter_are_refused() {
    let hashed = Filter::builder().seed(1).build().unwrap().hasher().hash(&["a"]).unwrap();
    assert!(
        refusal(Filter::new(10, 0.01).unwrap().insert_hashed(&hashed, &mut [false]))
            .contains("seed")
    );
}
