//! A file is whole or refused.

use std::fs;
use std::time::{Duration, SystemTime};

use bloomline::{Error, Filter, Layout, Lock, View};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::*;

/// Keys that take every branch of the hash.
fn texts() -> Vec<String> {
    (0..300).step_by(7).map(|len| "key ".repeat(len)[..len].to_owned()).collect()
}

/// A small filter with something in every part of the file.
fn sample(layout: Layout) -> Filter {
    let mut filter = builder(layout, 1e-4).seed(7).build_from(&texts()).unwrap();
    if layout != Layout::Counting {
        filter.insert_many(&ints(0..50)).unwrap();
    }
    filter.remove("key key");
    filter.allow("boss");
    filter.allow(-1);
    filter
}

#[test]
fn golden_files_are_read_and_written_byte_for_byte() {
    for &layout in Layout::ALL {
        let path = format!("{}/tests/golden/v1-{layout}.bloom", env!("CARGO_MANIFEST_DIR"));
        // A golden file is made once, for a new layout or version, and never replaced.
        if std::env::var_os("BLESS").is_some() && !fs::exists(&path).unwrap() {
            sample(layout).save(&path).unwrap();
        }
        let golden = Filter::open(&path).unwrap();
        assert!(texts().iter().all(|key| golden.contains(key) == (key != "key key")), "{layout}");
        assert!(sample(layout).to_bytes() == fs::read(&path).unwrap(), "{layout}");
        assert!(golden.to_bytes() == fs::read(&path).unwrap(), "{layout}");
    }
}

#[test]
fn a_copy_writes_the_same_bytes_and_knows_their_length() {
    for &layout in Layout::ALL {
        let (filter, mut written) = (sample(layout), Vec::new());
        filter.try_clone().unwrap().write_to(&mut written).unwrap();
        assert!(written == filter.to_bytes() && filter.len_bytes() == written.len() as u64);
    }
}

#[test]
fn a_file_cut_anywhere_or_with_any_byte_changed_is_refused() {
    for &layout in Layout::ALL {
        let mut bytes = sample(layout).to_bytes();
        for at in 0..bytes.len() {
            assert!(Filter::from_bytes(&bytes[..at]).is_err(), "{layout} cut at {at}");
            bytes[at] ^= 0x10;
            assert!(Filter::from_bytes(&bytes).is_err(), "{layout} changed at {at}");
            bytes[at] ^= 0x10;
        }
        bytes.push(0);
        assert!(matches!(Filter::from_bytes(&bytes), Err(Error::Damaged(_))));
    }
}

fn field(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap())
}

/// Sets one field of the prefix or the head, and makes the seal fit.
fn forge(bytes: &[u8], at: usize, value: u64) -> Vec<u8> {
    let [head_len, segments] = [16, 32].map(|at| field(bytes, at) as usize);
    let (head_end, table) = (40 + head_len, bytes.len() - 8 - 8 * segments..bytes.len() - 8);
    let mut forged = bytes.to_vec();
    forged[at..at + 8].copy_from_slice(&value.to_le_bytes());
    let seal = xxh3_64(&[&forged[..head_end], &forged[table.clone()]].concat());
    forged[table.end..].copy_from_slice(&seal.to_le_bytes());
    forged
}

#[test]
fn an_absurd_header_with_a_good_checksum_is_refused_or_harmless() {
    let window = Filter::builder()
        .capacity(10)
        .window(Duration::from_secs(1))
        .clock(|| SystemTime::UNIX_EPOCH);
    for filter in Layout::ALL.iter().map(|&layout| sample(layout)).chain(window.build()) {
        let bytes = filter.to_bytes();
        let head_end = 40 + field(&bytes, 16) as usize;
        let mut refused = 0;
        for at in (8..head_end - 8).step_by(4) {
            for value in [0, 1, 2, 5, 1 << 31, 16 << 30, 1 << 63, u64::MAX, f64::NAN.to_bits()] {
                let Ok(mut filter) = Filter::from_bytes(&forge(&bytes, at, value)) else {
                    refused += 1;
                    continue;
                };
                if filter.capacity() < 1000 && filter.insert(STRANGERS).is_ok() {
                    assert!(
                        filter.contains(STRANGERS)
                            && hits(&filter, &ints(0..100)) <= 100
                            && filter.stats().fill <= 1.0
                    );
                }
            }
        }
        assert!(refused > 100);
        assert!(matches!(
            Filter::from_bytes(&forge(&bytes, 8, 2)),
            Err(Error::Version { found: 2, .. })
        ));
        assert!(matches!(Filter::from_bytes(&forge(&bytes, 24, 16 << 30)), Err(Error::Damaged(_))));
    }
}

#[test]
fn a_counting_filter_whose_header_overstates_its_room_can_be_saved_after_a_decrement() {
    let mut filter = builder(Layout::Counting, 0.01).capacity(100).build().unwrap();
    let empty = filter.to_bytes();
    filter.insert("a").unwrap();
    // Adding changes only this field of the head.
    let bytes = filter.to_bytes();
    let room = (0..).step_by(8).find(|&at| field(&bytes, at) != field(&empty, at)).unwrap();
    let mut filter = Filter::from_bytes(&forge(&bytes, room, field(&empty, room))).unwrap();
    assert!(filter.decrement("a").unwrap());
    assert!(filter.to_bytes() == empty);
}

#[test]
fn a_fixed_filter_never_grows_whatever_capacity_its_header_claims() {
    // One that was made to grow has some of its rate left for a second layer.
    let bytes = builder(Layout::Blocked, 0.01).capacity(77).build().unwrap().to_bytes();
    let fields = (0..bytes.len()).step_by(8);
    let capacities: Vec<_> = fields.filter(|&at| field(&bytes, at) == 77).collect();
    let fix_at_1000 = |bytes: Vec<u8>, &at| forge(&forge(&bytes, at, 1000), at - 16, 1);
    // The filter's plan, and that for its keys.
    let forged = capacities[..2].iter().fold(bytes, fix_at_1000);
    let mut filter = Filter::from_bytes(&forged).unwrap();
    assert!(matches!(filter.insert_many(&ints(0..150)), Err(Error::Full { .. })));
    assert_holds(&Filter::from_bytes(&filter.to_bytes()).unwrap(), 0..77);
}

#[test]
fn a_view_answers_as_the_filter_does() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for &layout in Layout::ALL {
        let mut filter = filled(layout, 20_000, 0.01);
        let _ = filter.insert_many(&ints(20_000..50_000));
        (0..30_000).step_by(3).for_each(|key| assert!(filter.remove(key) || key >= 20_000));
        filter.allow(1);
        filter.save(&path).unwrap();
        let (view, keys) = (View::open(&path).unwrap(), ints(0..100_000));
        let expected = answers(&filter, &keys);
        assert!(keys.iter().map(|key| view.contains(key).unwrap()).eq(expected.iter().copied()));

        Filter::new(1, 0.5).unwrap().save(&path).unwrap();
        let mut viewed = vec![false; keys.len()];
        view.contains_many(&keys, &mut viewed).unwrap();
        assert!(viewed == expected && view.whole().unwrap().stats() == filter.stats());
    }
}

#[test]
fn damage_in_a_view_is_an_error_and_never_an_answer() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for &layout in Layout::ALL {
        let mut filter = filled(layout, 1_000_000, 0.01);
        (0..20_000).for_each(|key| assert!(filter.remove(key)));
        for start in [20_000, 700_000] {
            let mut bytes = filter.to_bytes();
            bytes[start..start + (64 << 10)].fill(0);
            fs::write(&path, bytes).unwrap();
            assert!(matches!(Filter::open(&path), Err(Error::Damaged(_))));

            let view = View::open(&path).unwrap();
            let results: Vec<_> = (19_800..20_200)
                .map(|key| view.contains(key).map(|found| found == (key >= 20_000)))
                .collect();
            assert!(
                results.iter().all(|result| matches!(result, Ok(true) | Err(Error::Damaged(_))))
            );
            assert!(
                results.iter().any(Result::is_ok) && results.iter().any(Result::is_err),
                "{layout}"
            );
            assert!(view.whole().is_err());
        }
    }
}

#[test]
fn a_save_does_not_discard_another_writers_keys() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("f");
    Filter::new(100, 0.01).unwrap().save(&path).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| Filter::open(dir.path().join("./f")).unwrap());
    for key in ["a", "b"] {
        first.insert(key).unwrap();
        first.save(&path).unwrap();
    }
    second.insert("c").unwrap();
    assert!(matches!(second.save(&path), Err(Error::Changed)));
    second.rebuild(&["c"]).unwrap();
    assert!(matches!(second.save(&path), Err(Error::Changed)));
    assert!(Filter::open(&path).unwrap().contains("b"));

    let _held = Lock::acquire(&path).unwrap();
    assert!(matches!(first.save(&path), Err(Error::Locked)));
}

#[test]
fn updates_from_many_threads_take_turns() {
    let dir = tempfile::tempdir().unwrap();
    let path = &dir.path().join("f");
    Filter::new(100, 1e-6).unwrap().save(path).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                (0..10).for_each(|n| {
                    assert!(Filter::update(path, |filter| filter.insert(thread * 10 + n)).unwrap())
                })
            });
        }
    });
    assert_holds(&Filter::open(path).unwrap(), 0..40);
}
