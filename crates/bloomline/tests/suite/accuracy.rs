//! The rate asked for holds.

use bloomline::{Error, Filter, Key, Layout};

use crate::support::*;

const RATES: [f64; 9] = [0.5, 0.25, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7];

#[test]
fn the_rate_holds_at_every_size_from_one_key_up() {
    for &layout in Layout::ALL {
        for rate in RATES {
            for keys in [1, 2, 3, 10, 30, 100, 500, 2_000, 30_000] {
                let filter = builder(layout, rate).fixed(true).build_from(&ints(0..keys)).unwrap();
                assert_holds(&filter, 0..keys);
                assert_rate(&filter, 200_000);
            }
        }
    }
}

#[test]
fn tiny_filters_keep_a_strict_rate() {
    for layout in GROWING {
        for keys in [1, 2, 10, 100, 500] {
            assert_rate(&filled(layout, keys, 1e-7), 10_000_000);
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn strict_rates_hold_over_a_billion_strangers() {
    for &layout in Layout::ALL {
        for (keys, rate) in [(500, 1e-7), (1_000_000, 1e-6), (1_000_000, 1e-7)] {
            assert_rate(&filled(layout, keys, rate), 1_000_000_000);
        }
    }
}

#[test]
fn a_filter_filled_until_it_refuses_keeps_the_rate_whatever_the_seed() {
    for layout in WRITABLE {
        for (seed, rate) in (0..270).zip(RATES.into_iter().cycle()) {
            let capacity = [7, 60, 400, 3000, 20_000][seed as usize % 5];
            let mut filter =
                builder(layout, rate).seed(seed).capacity(capacity).fixed(true).build().unwrap();
            let Err(Error::Full { index, .. }) = filter.insert_many(&ints(0..capacity * 9)) else {
                panic!("{layout} took nine times its capacity");
            };
            assert!(index as u64 >= capacity, "{layout} refused key {index} of {capacity}");
            assert!(!filter.contains(index) && filter.insert(index).is_err());
            assert_holds(&filter, 0..index as u64);
            assert_rate(&filter, 10_000);
        }
    }
}

#[test]
fn the_rate_holds_at_every_layer_while_growing_ten_thousand_fold() {
    for layout in GROWING {
        for rate in [0.5, 0.01, 1e-4, 1e-7] {
            let mut filter = builder(layout, rate).capacity(100).build().unwrap();
            let mut added = 0;
            for boundary in (0..15).map(|doublings| 100 << doublings) {
                filter.insert_many(&ints(added..boundary)).unwrap();
                added = boundary;
                assert_rate(&filter, 100_000);
            }
            assert!(filter.stats().layers >= 14);
            assert_holds(&filter, 0..added);
        }
    }
}

#[test]
fn related_keys_do_not_collide() {
    fn check<K: Key>(case: &str, key: impl Fn(u32) -> K) {
        let [members, strangers] =
            [0, 1].map(|odd| (0..200_000).map(|n| key(2 * n + odd)).collect::<Vec<_>>());
        for &layout in Layout::ALL {
            let filter = builder(layout, 0.01).build_from(&members).unwrap();
            assert_few(hits(&filter, &strangers), strangers.len(), 0.01, (case, layout));
        }
    }
    check("consecutive", |n| n);
    check("high bits", |n| u64::from(n) << 45);
    check("both halves", |n| u64::from(n) << 32 | u64::from(n));
    check("big-endian", |n| u64::from(n).to_be_bytes());
    check("IPv4", |n| std::net::Ipv4Addr::from_bits(0x0a00_0000 + n).to_string());
    check("URL", |n| format!("https://example.org/{}?id={n}", "section/".repeat(40)));
}

#[test]
fn an_empty_filter_at_a_loose_rate_matches_nothing() {
    for &layout in Layout::ALL {
        for rate in [0.5, 0.99] {
            assert_eq!(hits(&filled(layout, 0, rate), &ints(0..10_000)), 0);
        }
    }
}

#[test]
fn one_key_added_over_and_over_fills_nothing() {
    for layout in WRITABLE {
        let mut filter = builder(layout, 0.01).capacity(2).fixed(true).build().unwrap();
        assert_eq!(filter.insert_many(&vec![7; 100_000]).unwrap(), 1);
        assert!(filter.insert(8).unwrap());
        assert_eq!(filter.insert_many(&vec![7; 100_000]).unwrap(), 0);
        assert_eq!((filter.len(), filter.stats().layers), (2, 1));
    }
}

#[test]
fn batches_of_any_length_give_the_answers_and_bytes_of_single_calls() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (layout, rate) in WRITABLE.into_iter().flat_map(|layout| [(layout, 0.2), (layout, 1e-4)]) {
        let keys: Vec<u64> = (0..60_000).map(|_| rng.u64(..40_000)).collect();
        let capacity = if layout == Layout::Counting { 40_000 } else { 3_000 };
        let mut singly = builder(layout, rate).capacity(capacity).build().unwrap();
        let mut batched = singly.clone();
        let expected: Vec<bool> = keys.iter().map(|key| singly.insert(key).unwrap()).collect();

        let (mut new, mut done) = (vec![false; keys.len()], 0);
        while done < keys.len() {
            let run = done..keys.len().min(done + rng.usize(..5000));
            done = run.end;
            batched.insert_each(&keys[run.clone()], &mut new[run]).unwrap();
        }
        assert!(new == expected && batched.to_bytes() == singly.to_bytes(), "{layout} at {rate}");
        assert!(
            (0..80_000u64).map(|key| singly.contains(key)).eq(answers(&batched, &ints(0..80_000)))
        );
    }
}

#[test]
fn growth_stops_where_the_hash_would_break_the_rate() {
    let mut filter = Filter::new(10, 1e-15).unwrap();
    let Err(Error::Full { capacity, index }) = filter.insert_many(&ints(0..20_000)) else {
        panic!("20,000 keys collide more often than 1e-15");
    };
    assert!(capacity == index as u64 && capacity > 4_000);
    assert_holds(&filter, 0..capacity);
    assert_rate(&filter, 10_000);
}

#[test]
fn clear_forgets_keys_and_layers_but_not_the_allow_list() {
    for &layout in Layout::ALL {
        let mut filter = filled(layout, 1000, 0.01);
        let _ = filter.insert_many(&ints(1000..5000));
        filter.allow(1);
        filter.remove(2);
        filter.clear();
        assert_eq!(hits(&filter, &ints(0..5000)), 0);
        assert!(filter.is_empty() && filter.stats().layers <= 1 && filter.stats().removed == 0);
        filter.insert_many(&ints(0..1000)).unwrap();
        assert_eq!(hits(&filter, &ints(0..1000)), 999);
    }
}
