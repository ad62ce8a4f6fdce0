//! Keys that expire.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use bloomline::{Filter, Layout};

use crate::support::*;

const WINDOW: u64 = 100;

/// Seconds that pass when the test says so.
#[derive(Clone, Default)]
struct Clock(Arc<AtomicU64>);

impl Clock {
    fn set(&self, seconds: u64) {
        self.0.store(seconds, Relaxed);
    }

    fn reader(&self) -> impl Fn() -> SystemTime + use<> {
        let clock = self.clone();
        move || SystemTime::UNIX_EPOCH + Duration::from_secs(clock.0.load(Relaxed))
    }

    fn filter(&self, layout: Layout, rate: f64) -> Filter {
        builder(layout, rate)
            .capacity(100)
            .window(Duration::from_secs(WINDOW))
            .clock(self.reader())
            .build()
            .unwrap()
    }

    fn restart(&self, filter: &Filter) -> Filter {
        let mut filter = Filter::from_bytes(&filter.to_bytes()).unwrap();
        filter.set_clock(self.reader());
        filter
    }
}

fn dedupe(filter: &mut Filter, key: u64) -> bool {
    let mut new = [false];
    filter.dedupe_hashed(&filter.hasher().hash(&[key]).unwrap(), &mut new).unwrap();
    new[0]
}

#[test]
fn a_key_lasts_between_one_window_and_one_and_a_half_across_restarts() {
    for layout in GROWING {
        let clock = Clock::default();
        let mut filter = clock.filter(layout, 1e-9);
        // A key is the second in which it was added. Long gaps leave expiry to the lookups.
        let is_added = |second: &u64| second % 400 < 220;
        for now in 0..1000 {
            clock.set(now);
            if is_added(&now) {
                assert!(filter.insert(now).unwrap());
            }
            filter = clock.restart(&filter);
            let recent: Vec<u64> = (now.saturating_sub(WINDOW)..=now).filter(is_added).collect();
            let old = ints(0..(now + 1).saturating_sub(WINDOW * 3 / 2));
            assert!(
                hits(&filter, &recent) == recent.len()
                    && recent.iter().all(|key| filter.contains(key))
            );
            assert!(hits(&filter, &old) == 0 && !old.iter().any(|key| filter.contains(key)));
        }
    }
}

#[test]
fn insert_refreshes_a_key_and_dedupe_does_not() {
    let clock = Clock::default();
    let (mut filter, mut printed) = (clock.filter(Layout::Blocked, 1e-9), Vec::new());
    for now in (30..1000).step_by(5) {
        clock.set(now);
        assert_eq!(filter.insert("single").unwrap(), now == 30);
        assert_eq!(filter.insert_many(&["batch"]).unwrap(), usize::from(now == 30));
        printed.extend(dedupe(&mut filter, 0).then_some(now));
    }
    assert!(
        printed.len() >= 7
            && printed
                .windows(2)
                .all(|pair| (WINDOW..=WINDOW * 3 / 2).contains(&(pair[1] - pair[0])))
    );
}

#[test]
fn a_steady_stream_keeps_the_rate_in_bounded_memory() {
    let clock = Clock::default();
    let mut filter = clock.filter(Layout::Blocked, 0.01);
    for step in 0..200 {
        clock.set(step * 10);
        filter.insert_many(&ints(step * 2000..(step + 1) * 2000)).unwrap();
        filter.remove(step * 2000);
        assert_rate(&filter, 20_000);
        let stats = filter.stats();
        assert!(
            step < 20 || (stats.layers == 3 && stats.bytes < 70_000 && stats.removed <= 15),
            "{stats:?}"
        );
    }
}

#[test]
fn a_clock_that_steps_back_loses_nothing() {
    let clock = Clock::default();
    clock.set(10_000);
    let mut filter = clock.filter(Layout::Blocked, 1e-9);
    filter.insert(0).unwrap();
    clock.set(2_000);
    filter = clock.restart(&filter);
    filter.insert(1).unwrap();
    for now in [2_000, 2_000 + WINDOW, 10_000, 10_000 + WINDOW] {
        clock.set(now);
        assert_holds(&filter, 0..2);
    }
    clock.set(10_000 + WINDOW * 3 / 2);
    assert_eq!(hits(&filter, &[0, 1]), 0);
}

#[test]
fn a_removal_outlasts_its_key_and_a_line_printed_after_one_has_a_full_window() {
    let clock = Clock::default();
    let mut filter = clock.filter(Layout::Blocked, 1e-9);
    assert!(
        dedupe(&mut filter, 0) && dedupe(&mut filter, 1) && filter.remove(0) && filter.remove(1)
    );
    clock.set(120);
    assert!(dedupe(&mut filter, 1));
    for now in 120..=120 + WINDOW {
        clock.set(now);
        assert!(!dedupe(&mut filter, 1) && !filter.contains(0));
    }
    assert_eq!(filter.stats().removed, 0);
}

#[test]
fn keys_go_on_expiring_while_the_clock_is_behind() {
    let clock = Clock::default();
    clock.set(1_000_000);
    let mut filter = clock.filter(Layout::Blocked, 1e-9);
    for now in (1049..3000).step_by(10) {
        clock.set(now);
        filter = clock.restart(&filter);
        filter.insert(now).unwrap();
        assert!(
            (1049..=now)
                .step_by(10)
                .filter(|added| added + WINDOW >= now)
                .all(|key| filter.contains(key))
        );
        assert_eq!(hits(&filter, &ints(0..now - 2 * WINDOW)), 0);
    }
}
