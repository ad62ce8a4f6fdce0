//! Unions and intersections.

use std::ops::Range;
use std::time::Duration;

use bloomline::{Builder, Error, Filter, KeyRule, Layout};

use crate::support::*;

fn part(layout: Layout, capacity: u64, keys: Range<u64>) -> Filter {
    builder(layout, 0.001).capacity(capacity).build_from(&ints(keys)).unwrap()
}

#[test]
fn a_merge_keeps_members_counts_and_the_rate() {
    for layout in WRITABLE {
        let (left, right) = (part(layout, 30_000, 0..20_000), part(layout, 30_000, 10_000..30_000));
        let mut union = left.union(&right).unwrap();
        assert_holds(&union, 0..30_000);
        assert!(union.len().abs_diff(30_000) < 300, "{}", union.len());
        let _ = union.insert_many(&ints(30_000..90_000));
        assert_rate(&union, 300_000);

        let both = left.intersection(&right).unwrap();
        assert_holds(&both, 10_000..20_000);
        assert_few(hits(&both, &ints(0..10_000)), 10_000, 0.001, layout);
    }
}

#[test]
fn a_union_of_counting_filters_can_be_decremented_once_for_each_add() {
    let mut union =
        part(Layout::Counting, 300, 0..200).union(&part(Layout::Counting, 300, 100..300)).unwrap();
    assert!((0..200).all(|key| union.decrement(key).unwrap()));
    assert_holds(&union, 100..300);
    assert!((100..300).all(|key| union.decrement(key).unwrap()) && union.is_empty());
}

#[test]
fn a_union_keeps_a_removal_only_if_no_other_input_holds_the_key() {
    let (mut left, mut right) =
        (part(Layout::Blocked, 1000, 0..3), part(Layout::Blocked, 1000, 1..4));
    assert!([0, 1, 2].iter().all(|key| left.remove(key)) && right.remove(2));
    for (one, other) in [(&left, &right), (&right, &left)] {
        assert_eq!(answers(&one.union(other).unwrap(), &[0, 1, 2, 3]), [false, true, false, true]);
        assert_eq!(hits(&one.intersection(other).unwrap(), &[0, 1, 2, 3]), 0);
    }
}

#[test]
fn an_overfull_union_names_a_capacity_that_works() {
    for layout in WRITABLE {
        let union =
            |capacity| part(layout, capacity, 0..5000).union(&part(layout, capacity, 4000..9000));
        let Err(Error::UnionTooLarge { needed, .. }) = union(5000) else {
            panic!("{layout} took 9,000 keys")
        };
        assert!(needed < 10_000 && union(needed).is_ok(), "{needed}");
    }
}

#[test]
fn unlike_filters_are_refused_with_the_field_named() {
    let base = || Filter::builder().capacity(100);
    let filter = base().build().unwrap();
    let refused = |other: Builder| refusal(filter.union(&other.build().unwrap()));
    assert!(refused(base().seed(1)).contains("seed: 0 against 1"));
    assert!(refused(base().capacity(101)).contains("capacity: 100 against 101"));
    assert!(refused(base().rate(0.02)).contains("rate: 0.01 against 0.02"));
    assert!(refused(base().keys(KeyRule::Int)).contains("key rule: exact against int"));
    assert!(refused(base().layout(Layout::Classic)).contains("layout: blocked against classic"));
    assert!(refused(base().fixed(true)).contains("growth"));
    assert!(refused(base().window(Duration::from_secs(1))).contains("window"));
    assert!(
        refusal(filter.union(&base().build_from(&ints(0..200)).unwrap())).contains("one layer")
    );
    let mut listed = filter.clone();
    listed.allow("boss");
    assert!(refusal(filter.union(&listed)).contains("allow-list"));
}
