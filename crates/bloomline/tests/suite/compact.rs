//! The compact layout.

use std::time::Duration;

use bloomline::{Builder, Error, Filter, Growth, Layout, View, sizing};

use crate::support::*;

fn compact(rate: f64) -> Builder {
    builder(Layout::Compact, rate)
}

#[test]
fn every_size_builds_with_repeats_and_is_no_larger_than_classic_plus_a_constant() {
    for keys in (0..=300).chain(11_400..=11_600) {
        let rate = [0.9, 0.5, 0.25, 0.01, 1e-3, 1e-9][keys as usize % 6];
        let list = [ints(0..keys), ints(0..keys / 2), ints(0..keys)].concat();
        let filter = compact(rate).build_from(&list).unwrap();
        assert_holds(&filter, 0..keys);
        assert_eq!(filter.len(), keys);
        let classic = sizing::bytes(Layout::Classic, Growth::Fixed, keys.max(1), rate).unwrap();
        assert!(filter.stats().bytes <= classic + 256, "{keys} keys at {rate}");
    }
}

#[test]
fn a_million_keys_take_the_documented_bits_and_what_was_planned() {
    // Just past a step in the number of shards, where they are smallest.
    let keys = 1_050_000;
    for (rate, columns, most) in [(0.01, 7, 7.4), (0.001, 10, 10.6)] {
        let filter = filled(Layout::Compact, keys, rate);
        let bits_per_key = filter.to_bytes().len() as f64 * 8.0 / keys as f64;
        assert!(bits_per_key <= most, "{bits_per_key} at {rate}");
        let planned = sizing::bytes(Layout::Compact, Growth::Grows, keys, rate).unwrap();
        assert!(filter.stats().bytes.abs_diff(planned) < planned / 2000);
        assert!((filter.stats().estimated_rate * f64::from(1 << columns) - 1.0).abs() < 1e-6);
        assert_holds(&filter, 0..keys);
        assert_rate(&filter, 3_000_000);
    }
}

#[test]
fn the_width_is_the_least_that_leaves_room_for_adds_and_colliding_hashes() {
    let columns = |keys, rate| {
        let filter = filled(Layout::Compact, keys, rate);
        assert_holds(&filter, 0..keys);
        -(filter.stats().estimated_rate - keys as f64 / 2f64.powi(64)).log2().round()
    };
    for (rate, expected) in [(0.99, 1.0), (0.5, 2.0), (0.008, 7.0), (0.0079, 8.0), (1e-9, 30.0)] {
        assert_eq!(columns(1000, rate), expected, "{rate}");
    }
    assert_eq!((columns(100, 1e-15), columns(10_000, 1e-15)), (50.0, 52.0));
    assert_eq!(columns(1, 1.2e-19), 64.0);
    for (keys, rate) in [(20_000, 1e-15), (1, 1e-19)] {
        assert!(matches!(compact(rate).build_from(&ints(0..keys)), Err(Error::TooStrict { .. })));
    }
    // Repeats do not count toward that limit.
    assert_eq!(compact(1e-15).build_from(&ints(0..13_000).repeat(3)).unwrap().len(), 13_000);
}

#[test]
fn one_key_repeated_millions_of_times_takes_one_small_shard() {
    let filter = compact(0.01).build_from(&vec![7; 2_000_000]).unwrap();
    assert!(filter.contains(7) && filter.len() == 1 && filter.stats().bytes <= 128);
}

#[test]
fn later_adds_start_small_and_keep_the_rate() {
    for rate in [0.6, 0.01, 1e-3, 1e-9] {
        let mut filter = filled(Layout::Compact, 100_000, rate);
        let solved = filter.stats().bytes;
        assert_eq!(filter.insert_many(&ints(0..100_000)).unwrap(), 0);
        assert_eq!(filter.stats().bytes, solved);
        filter.insert_many(&ints(100_000..100_020)).unwrap();
        assert!(filter.stats().layers == 2 && filter.stats().bytes < solved * 8 / 5, "{rate}");

        filter.insert_many(&ints(0..500_000)).unwrap();
        let mut filter = Filter::from_bytes(&filter.to_bytes()).unwrap();
        assert_holds(&filter, 0..500_000);
        assert_rate(&filter, 300_000);
        assert!(filter.needs_rebuild());
        filter.rebuild(&ints(0..500_000)).unwrap();
        assert!(filter.to_bytes() == filled(Layout::Compact, 500_000, rate).to_bytes());
    }
}

#[test]
fn a_given_capacity_still_solves_the_list() {
    let solved = filled(Layout::Compact, 5000, 0.01).stats().bytes;
    for (given, capacity) in [(10, 5000), (1_000_000_000, 1_000_000_000)] {
        let mut filter = compact(0.01).capacity(given).build_from(&ints(0..5000)).unwrap();
        assert_eq!((filter.stats().bytes, filter.capacity()), (solved, capacity));
        filter.insert_many(&ints(5000..5010)).unwrap();
        assert!(filter.stats().bytes < 2 * solved);
    }
}

#[test]
fn a_fixed_filter_takes_its_capacity_and_no_more() {
    let fixed = || compact(1e-9).fixed(true);
    let listed = |keys| fixed().capacity(3000).build_from(&ints(0..keys));
    let mut rebuilt = listed(1500).unwrap();
    rebuilt.rebuild(&ints(0..1000)).unwrap();
    let unsized_ = fixed().build_from(&ints(0..3000));
    for filter in [fixed().capacity(3000).build(), listed(1000), Ok(rebuilt), unsized_] {
        let mut filter = filter.unwrap();
        let refused = filter.insert_many(&ints(0..4000));
        assert!(matches!(refused, Err(Error::Full { capacity: 3000, index: 3000 })), "{refused:?}");
        let filter = Filter::from_bytes(&filter.to_bytes()).unwrap();
        assert_holds(&filter, 0..3000);
        assert_rate(&filter, 10_000);
    }
    assert!(matches!(listed(3001), Err(Error::Full { capacity: 3000, .. })));
}

#[test]
fn a_rebuild_changes_the_layout_to_and_from_compact() {
    let mut filter = filled(Layout::Blocked, 10_000, 0.01);
    filter.remove(0);
    for &layout in Layout::ALL.iter().flat_map(|other| [&Layout::Compact, other]) {
        let mut collector = filter.rebuilder().change_layout(layout).unwrap();
        collector.insert_many(&ints(0..10_000)).unwrap();
        filter = collector.finish().unwrap();
        assert_eq!(filter.stats().bytes < 9500, layout == Layout::Compact);
        assert!(filter.layout() == layout && !filter.contains(0));
        assert_holds(&filter, 1..10_000);
    }
    let mut collector = filter.rebuilder();
    collector.insert_many(&[1]).unwrap();
    assert!(refusal(collector.change_layout(Layout::Compact)).contains("before its first key"));

    let short = filled(Layout::Compact, 1000, 0.01).rebuild(&ints(0..499).repeat(3));
    assert!(matches!(short, Err(Error::ShortList { listed: 499, live: 1000 })));
}

#[test]
#[cfg(feature = "mail")]
fn mail_domains_are_solved_apart_from_addresses() {
    let list = ["A@example.org", "spam.example", "10.0.0.0/8"];
    let mut filter = compact(1e-6).keys(bloomline::KeyRule::Mail).build_from(&list).unwrap();
    assert_eq!((filter.len(), filter.stats().layers), (3, 2));
    filter.insert("late.example").unwrap();
    let filter = Filter::from_bytes(&filter.to_bytes()).unwrap();
    let asked =
        ["a@example.org", "x@mx.spam.example", "10.1.2.3", "x@late.example", "b@example.org"];
    assert_eq!(answers(&filter, &asked), [true, true, true, true, false]);
    assert!(filter.stats().estimated_rate <= 1e-6);
}

#[test]
fn a_view_checks_the_table_before_it_trusts_it() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut bytes = filled(Layout::Compact, 600_000, 0.01).to_bytes();
    // The table of 512 shards covers these bytes, and most windows lie in other segments.
    bytes[1000..4000].fill(0xff);
    std::fs::write(&path, bytes).unwrap();
    let view = View::open(&path).unwrap();
    assert!((0..100).all(|key| matches!(view.contains(key), Err(Error::Damaged(_)))));
}

#[test]
fn windows_and_merging_are_refused_by_name() {
    let windowed = compact(0.01).window(Duration::from_secs(1));
    assert!(refusal(windowed.clone().build()).contains("a window takes"));
    assert!(refusal(windowed.build_from(&[1])).contains("a window takes"));
    let filter = filled(Layout::Compact, 10, 0.01);
    assert!(refusal(filter.union(&filter)).contains("a compact filter cannot be merged"));
    assert!(refusal(filter.intersection(&filter)).contains("a compact filter cannot be merged"));
}
