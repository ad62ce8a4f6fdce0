//! Sizes, and settings that cannot be met.

use bloomline::{Error, Filter, Growth, Layout, sizing};

use crate::support::*;

fn bits_per_key(layout: Layout, growth: Growth, keys: u64, rate: f64) -> f64 {
    sizing::bytes(layout, growth, keys, rate).unwrap() as f64 * 8.0 / keys as f64
}

#[test]
fn large_filters_take_the_documented_bits_for_each_key() {
    for keys in [1_000_000, 300_000_000, 10_000_000_000] {
        for (rate, least, most) in [(0.01, 10.1, 10.4), (0.001, 15.7, 16.1), (1e-6, 30.3, 31.0)] {
            let blocked = bits_per_key(Layout::Blocked, Growth::Grows, keys, rate);
            assert!((least..=most).contains(&blocked), "{blocked} for {keys} at {rate}");
            assert!(bits_per_key(Layout::Counting, Growth::Grows, keys, rate) <= 5.0 * blocked);
        }
        for (rate, expected) in [(0.01, 9.6), (0.001, 14.4), (1e-4, 19.2)] {
            let classic = bits_per_key(Layout::Classic, Growth::Fixed, keys, rate);
            assert!((classic - expected).abs() < 0.05, "{classic} for {keys} at {rate}");
        }
    }
}

#[test]
fn bytes_lead_back_to_the_capacity_and_the_rate() {
    for &layout in Layout::ALL {
        let bytes = sizing::bytes(layout, Growth::Grows, 5_000_000, 0.003).unwrap();
        assert!(
            (5_000_000..5_010_000)
                .contains(&sizing::capacity(layout, Growth::Grows, bytes, 0.003).unwrap())
        );
        assert!(
            (0.0019..=0.003)
                .contains(&sizing::rate(layout, Growth::Grows, bytes, 5_000_000).unwrap())
        );
        assert!(
            refusal(sizing::capacity(layout, Growth::Grows, 0, 0.01))
                .contains("bytes must be at least")
        );
        assert!(
            refusal(sizing::rate(layout, Growth::Grows, 64, 5_000_000))
                .contains("bytes must be at least")
        );
    }
}

#[test]
fn growing_from_the_default_takes_under_four_times_the_memory() {
    let mut filter = Filter::builder().build().unwrap();
    filter.insert_many(&ints(0..10_000_000)).unwrap();
    assert!(
        filter.stats().bytes
            < 4 * sizing::bytes(Layout::Blocked, Growth::Grows, 10_000_000, 0.01).unwrap()
    );
    assert_rate(&filter, 1_000_000);
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    for rate in [0.0, 1.0, 2.0, -0.1, f64::NAN] {
        assert!(refusal(Filter::new(100, rate)).starts_with("rate must be above 0 and below 1"));
    }
    for capacity in [0, 1 << 63, u64::MAX] {
        assert!(refusal(Filter::new(capacity, 0.01)).starts_with("capacity must be from 1 to"));
    }
    assert!(refusal(Filter::new(sizing::MAX_KEYS, 0.01)).contains("256 GiB"));
    assert!(matches!(Filter::new(1_000_000_000, 1e-12), Err(Error::TooStrict { .. })));
    assert!(matches!(Filter::new(1, 1e-300), Err(Error::TooStrict { .. })));
    assert!(sizing::bytes(Layout::Blocked, Growth::Grows, 4_000_000_000, 1e-9).is_ok());
}

#[test]
fn a_classic_filter_takes_bits_and_hashes_directly() {
    let array = || Filter::builder().bits_and_hashes(100_003, 5);
    let mut filter = array().fixed(true).build().unwrap();
    assert!((9_800..10_200).contains(&filter.capacity()), "{}", filter.capacity());
    filter.insert(0).unwrap();
    assert_eq!(filter.stats().fill, 5.0 / 100_003.0);
    filter.insert_many(&ints(0..filter.capacity())).unwrap();
    assert_rate(&Filter::from_bytes(&filter.to_bytes()).unwrap(), 200_000);

    assert!(refusal(array().capacity(20_000).build()).contains("for 100003 bits and 5 hashes"));
    assert!(refusal(array().layout(Layout::Blocked).build()).contains("classic"));
    assert!(
        refusal(Filter::builder().bits_and_hashes(0, 5).build())
            .starts_with("bits and hashes must")
    );
    assert!(
        refusal(Filter::builder().bits_and_hashes(1, 1).build())
            .starts_with("capacity must be at most 0")
    );
}

#[test]
#[ignore = "takes 2.6 GB"]
fn the_rate_holds_past_two_to_the_33_bits() {
    for layout in GROWING {
        let mut filter = builder(layout, 0.01).capacity(1_000_000_000).build().unwrap();
        for start in (0..1_000_000_000).step_by(1_000_000) {
            filter.insert_many(&ints(start..start + 1_000_000)).unwrap();
        }
        assert_rate(&filter, 20_000_000);
    }
}
