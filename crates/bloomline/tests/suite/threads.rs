//! `SharedFilter`.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::thread;

use bloomline::{Error, Filter, KeyRule, Layout, SharedFilter};

use crate::support::*;

#[test]
fn exactly_one_thread_is_told_that_a_key_is_new() {
    const KEYS: u64 = 60_000;
    for (layout, capacity, rule) in [
        (Layout::Blocked, KEYS, KeyRule::Exact),
        (Layout::Blocked, 7000, KeyRule::Int),
        (Layout::Classic, 7000, KeyRule::Exact),
        (Layout::Counting, KEYS, KeyRule::Exact),
    ] {
        let filter = &SharedFilter::new(
            builder(layout, 1e-9).capacity(capacity).keys(rule).build().unwrap(),
        );
        let add = |batch: usize| {
            let mut new = vec![false; KEYS as usize];
            for (keys, new) in ints(0..KEYS).chunks(batch).zip(new.chunks_mut(batch)) {
                match keys {
                    [key] => new[0] = filter.insert(key).unwrap(),
                    _ => filter.insert_each(keys, new).unwrap(),
                }
                assert!(filter.contains(keys[0]));
            }
            new
        };
        let told = thread::scope(|scope| {
            [1, 1, 1, 3]
                .map(|batch| scope.spawn(move || add(batch)))
                .map(|thread| thread.join().unwrap())
        });
        assert!(
            (0..KEYS as usize).all(|key| told.iter().filter(|new| new[key]).count() == 1),
            "{layout}"
        );
    }
}

#[test]
fn a_fixed_shared_filter_takes_its_capacity_and_no_more() {
    let filter = SharedFilter::new(
        Filter::builder().capacity(10_000).rate(1e-9).fixed(true).build().unwrap(),
    );
    assert_eq!((0..20_000).position(|key| filter.insert(key).is_err()), Some(10_000));
    filter.read(|filter| assert_holds(filter, 0..10_000));
}

#[test]
fn a_key_added_a_moment_ago_can_be_removed_and_saved() {
    let filter = SharedFilter::new(Filter::new(100_000, 1e-6).unwrap());
    assert!(filter.insert("a").unwrap() && filter.remove("a") && !filter.contains("a"));
    assert!(filter.insert("a").unwrap() && filter.insert("b").unwrap());
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    filter.save(&path).unwrap();
    assert_eq!(hits(&Filter::open(&path).unwrap(), &["a", "b"]), 2);
}

#[test]
fn no_finished_insert_is_missed_while_the_filter_rebuilds_itself() {
    const KEYS: u64 = 200_000;
    let (stored, rebuilds) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let source = (Arc::clone(&stored), Arc::clone(&rebuilds));
    let filter = SharedFilter::with_source(Filter::new(10, 0.01).unwrap(), move |collector| {
        source.1.fetch_add(1, SeqCst);
        Ok(collector.insert_many(&ints(0..source.0.load(SeqCst)))?)
    });
    let inserted = AtomicU64::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            let (mut rng, mut found) = (fastrand::Rng::with_seed(1), [false; 2]);
            while let len @ ..KEYS = inserted.load(SeqCst) {
                let Some(last) = len.checked_sub(1) else { continue };
                assert!(filter.contains(last) && filter.contains(rng.u64(..len)));
                if rng.u8(..) == 0 {
                    filter.contains_many(&[last, rng.u64(..len)], &mut found);
                    assert_eq!(found, [true; 2]);
                }
            }
        });
        for key in 0..KEYS {
            stored.store(key + 1, SeqCst);
            filter.insert(key).unwrap();
            inserted.store(key + 1, SeqCst);
        }
    });
    filter.wait_for_rebuild().unwrap();
    assert!(rebuilds.load(SeqCst) > 0);
    filter.read(|filter| {
        assert!(!filter.needs_rebuild());
        assert_holds(filter, 0..KEYS);
        assert_rate(filter, 100_000);
    });
}

#[test]
fn changes_and_saves_made_during_a_rebuild_survive_it() {
    let ((has_listed, listed), (resume, resumed)) = (channel(), channel());
    let resumed = Mutex::new(resumed);
    let filter = SharedFilter::with_source(filled(Layout::Blocked, 1000, 1e-9), move |collector| {
        collector.insert_many(&ints(0..1000))?;
        has_listed.send(())?;
        Ok(resumed.lock().unwrap().recv()?)
    });
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    filter.save(&path).unwrap();
    assert!(filter.allow(500) && (0..=100).all(|key| filter.remove(key)));
    listed.recv().unwrap();
    assert!(filter.insert(0).unwrap() && filter.insert_many(&[2000, 2001]).unwrap() == 2);
    assert!(filter.remove(200) && filter.remove(2001) && filter.allow(300) && filter.disallow(500));
    filter.save(&path).unwrap();
    resume.send(()).unwrap();
    filter.wait_for_rebuild().unwrap();
    filter.save(&path).unwrap();
    assert_eq!(filter.read(Filter::capacity), 899);
    assert_eq!(
        [0, 2000, 500, 1, 200, 2001, 300].map(|key| filter.contains(key)),
        [true, true, true, false, false, false, false]
    );
}

#[test]
fn a_source_that_fails_leaves_the_old_filter_and_says_why() {
    let old = || filled(Layout::Blocked, 1000, 0.01);
    let failing = SharedFilter::with_source(old(), |collector| {
        collector.insert_many(&ints(0..900))?;
        Err("the database is down".into())
    });
    (0..200).for_each(|key| assert!(failing.remove(key)));
    assert!(refusal(failing.wait_for_rebuild()).contains("the database is down"));
    let panicking = SharedFilter::with_source(old(), |_| panic!("a bug"));
    assert!(refusal(panicking.rebuild()).contains("panicked"));
    let empty = SharedFilter::with_source(old(), |_| Ok(()));
    assert!(matches!(empty.rebuild(), Err(Error::ShortList { .. })));
    for filter in [failing, panicking, empty] {
        filter.read(|filter| assert_holds(filter, 200..1000));
    }
}

#[test]
fn only_a_filter_without_a_source_decrements() {
    let counting = || filled(Layout::Counting, 100, 0.01);
    assert!(SharedFilter::new(counting()).decrement(1).unwrap());
    assert!(
        refusal(SharedFilter::with_source(counting(), |_| Ok(())).decrement(1))
            .contains("use remove")
    );
}

#[test]
fn only_a_forced_rebuild_takes_a_source_that_has_shrunk() {
    let filter = SharedFilter::with_source(filled(Layout::Blocked, 1000, 1e-9), |collector| {
        Ok(collector.insert_many(&ints(0..10))?)
    });
    assert!(matches!(filter.rebuild(), Err(Error::ShortList { listed: 10, .. })));
    filter.force_rebuild().unwrap();
    assert_eq!(filter.read(|filter| hits(filter, &ints(0..1000))), 10);
}
