//! Removing a key never harms another.

use bloomline::{Error, Filter, Layout};

use crate::support::*;

fn false_positives(filter: &Filter) -> Vec<u64> {
    (STRANGERS..STRANGERS + 100_000).filter(|key| filter.contains(key)).collect()
}

#[test]
fn removing_strangers_that_test_positive_loses_no_member() {
    let mut grown = Filter::new(100, 0.05).unwrap();
    grown.insert_many(&ints(0..20_000)).unwrap();
    for mut filter in Layout::ALL.iter().map(|&layout| filled(layout, 20_000, 0.05)).chain([grown])
    {
        let strangers = false_positives(&filter);
        assert!(strangers.len() > 100 && strangers.iter().all(|key| filter.remove(key)));
        assert_eq!(hits(&filter, &strangers), 0);
        assert_holds(&filter, 0..20_000);
    }
}

#[test]
fn a_removed_key_is_new_once_when_it_comes_back() {
    for &layout in Layout::ALL {
        let mut filter = filled(layout, 100, 1e-6);
        let len = filter.len();
        assert!(filter.remove(1) && filter.remove(2) && !filter.remove(2));
        assert_eq!(filter.len(), len - 2);
        let mut new = [false; 3];
        filter.insert_each(&[1, 3, 1], &mut new).unwrap();
        assert_eq!(new, [true, false, false]);
        assert!(filter.insert(2).unwrap() && !filter.insert(2).unwrap());
        assert_holds(&filter, 0..100);
    }
}

#[test]
fn a_refused_batch_does_not_bring_back_the_keys_after_the_refusal() {
    let mut filter = Filter::builder().rate(1e-9).fixed(true).build_from(&[1, 2]).unwrap();
    assert!(filter.remove(1) && filter.remove(2));
    assert!(matches!(filter.insert_many(&[1, 3, 2]), Err(Error::Full { index: 1, .. })));
    assert_eq!(answers(&filter, &[1, 2, 3]), [true, false, false]);
}

#[test]
fn the_threshold_counts_removals_and_layers() {
    let mut filter = filled(Layout::Blocked, 1000, 1e-9);
    assert!((0..100).all(|key| filter.remove(key)) && !filter.needs_rebuild());
    assert!(filter.remove(100) && filter.needs_rebuild());

    let mut filter = Filter::new(1000, 1e-9).unwrap();
    filter.insert_many(&ints(0..4000)).unwrap();
    assert!(!filter.needs_rebuild());
    assert!(filter.insert(4000).unwrap() && filter.needs_rebuild());

    let mut filter = Filter::builder().rebuild_after(0.0, 3).build_from(&ints(0..1000)).unwrap();
    assert!(filter.remove(0) && Filter::from_bytes(&filter.to_bytes()).unwrap().needs_rebuild());
}

#[test]
fn a_rebuild_frees_bits_and_remembers_only_the_removals_that_matter() {
    for &layout in Layout::ALL {
        let mut filter = builder(layout, 0.05).seed(3).build_from(&ints(0..10_000)).unwrap();
        (0..4000).for_each(|key| assert!(filter.remove(key)));
        filter.allow(5000);
        let before = filter.stats();
        filter.rebuild(&ints(3000..10_000)).unwrap();

        let after = filter.stats();
        assert_eq!(
            (after.layers, after.needs_rebuild, filter.layout(), filter.hasher().seed()),
            (1, false, layout, 3)
        );
        assert!(after.bytes < before.bytes || after.fill < before.fill - 0.1);
        assert!((1000..1250).contains(&after.removed), "{after:?}");
        assert_eq!((hits(&filter, &ints(0..4000)), hits(&filter, &ints(4000..10_000))), (0, 5999));
        filter.rebuild(&ints(3000..10_000)).unwrap();
        assert_eq!(hits(&filter, &ints(3000..4000)), 0);
    }
}

#[test]
fn removed_strangers_do_not_make_a_filter_look_empty() {
    let mut filter = filled(Layout::Classic, 1000, 0.1);
    (10_000..40_000).for_each(|key| _ = filter.remove(key));
    for _before_and_after_a_rebuild in 0..2 {
        assert!(filter.len() > 900, "{}", filter.len());
        assert!(matches!(filter.rebuild(&ints(0..100)), Err(Error::ShortList { .. })));
        filter.rebuild(&ints(0..1000)).unwrap();
    }
}

#[test]
fn adding_back_an_old_removal_does_not_hide_a_new_one_from_the_count() {
    let mut filter = filled(Layout::Blocked, 100, 1e-6);
    filter.remove(0);
    filter.rebuild(&ints(0..100)).unwrap();
    filter.remove(1);
    filter.insert(0).unwrap();
    assert_eq!(filter.len(), 99);
}

#[test]
fn a_short_list_is_refused_unless_forced() {
    let mut filter = filled(Layout::Blocked, 1000, 1e-6);
    let short = ints(0..499).repeat(3);
    assert!(matches!(filter.rebuild(&short), Err(Error::ShortList { listed: 499, live: 1000 })));
    assert_holds(&filter, 0..1000);
    let mut collector = filter.rebuilder().force();
    collector.insert_many(&short).unwrap();
    assert_eq!(collector.finish().unwrap().len(), 499);
}

#[test]
fn a_saturated_counter_stays_set() {
    let mut filter = filled(Layout::Counting, 1000, 0.01);
    filter.insert_many(&vec![0; 299]).unwrap();
    assert!((0..299).all(|_| filter.decrement(0).unwrap()));
    assert_holds(&filter, 0..1000);
}

#[test]
fn decrements_free_room_for_ever() {
    let mut filter = filled(Layout::Counting, 2000, 0.01);
    for start in (0..400_000).step_by(1000) {
        assert!((start..start + 1000).all(|key: u64| filter.decrement(key).unwrap()));
        filter.insert_many(&ints(start + 2000..start + 3000)).unwrap();
    }
    assert_holds(&filter, 400_000..402_000);
    assert_rate(&filter, 100_000);
    assert!(filter.len().abs_diff(2000) < 60);
}

#[test]
fn decrement_refuses_an_absent_key_and_other_layouts() {
    let mut filter = filled(Layout::Counting, 100, 1e-6);
    filter.remove(1);
    let before = filter.to_bytes();
    assert!(!filter.decrement(STRANGERS).unwrap() && !filter.decrement(1).unwrap());
    assert!(filter.to_bytes() == before);
    assert!(refusal(filled(Layout::Blocked, 100, 0.01).decrement(1)).contains("counting"));
}

#[test]
fn a_counting_filter_kept_full_keeps_its_rate_and_its_file() {
    let mut filter = builder(Layout::Counting, 0.01).capacity(1000).build().unwrap();
    let mut next = 0u64;
    for oldest in 0..5000 {
        while filter.insert(next).is_ok() {
            next += 1;
        }
        assert!(filter.decrement(oldest).unwrap());
    }
    assert_rate(&filter, 100_000);
    assert!((5000..next).all(|key| filter.decrement(key).unwrap()));
    assert!(Filter::from_bytes(&filter.to_bytes()).unwrap().is_empty());
}
