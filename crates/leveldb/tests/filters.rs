//! Filters by themselves, without a database.

use std::ops::Range;

use bloomline_compat::leveldb as built_in;
use bloomline_leveldb::{Policy, may_match};

type Spell = fn(u64) -> Vec<u8>;

const DECIMAL: Spell = |id| format!("{id:016}").into_bytes();
const BIG_ENDIAN: Spell = |id| id.to_be_bytes().into();

fn keys(ids: Range<u64>) -> Vec<Vec<u8>> {
    ids.map(BIG_ENDIAN).collect()
}

/// The share of odd ids that pass filters of `len` even ones each.
fn rate(bits_per_key: u32, len: u64, spell: Spell) -> f64 {
    const STRANGERS: u64 = 1_000_000;
    let (filters, mut passed) = (40_000 / len, 0);
    for first in (0..filters).map(|filter| filter * len) {
        let filter = Policy::new(bits_per_key).create((first..first + len).map(|n| spell(2 * n)));
        let strangers = (first..first + STRANGERS / filters).map(|n| spell(2 * n + 1));
        passed += strangers.filter(|key| may_match(key, &filter)).count();
    }
    passed as f64 / STRANGERS as f64
}

#[test]
fn every_key_matches_a_filter_no_longer_than_the_built_in_one() {
    for len in (0..700).chain([1535, 1536, 6143, 6144, 100_000]) {
        let mut keys = keys(0..len);
        keys.extend_from_within(..len as usize % 5);
        for bits_per_key in [len as u32 % 20, 10] {
            let filter = Policy::new(bits_per_key).create(&keys);
            assert!(keys.iter().all(|key| may_match(key, &filter)), "{len} at {bits_per_key}");
            assert!(filter.len() <= built_in::len_bytes(keys.len(), bits_per_key));
            assert!(filter.last() > Some(&built_in::MAX_HASHES));
        }
    }
}

#[test]
fn about_one_stranger_in_a_thousand_passes_at_ten_bits() {
    for (len, spell) in [(5, DECIMAL), (36, DECIMAL), (37, BIG_ENDIAN), (305, BIG_ENDIAN)] {
        let rate = rate(10, len, spell);
        assert!(rate < 0.0012, "{rate} with {len} keys");
    }
}

#[test]
fn long_filters_lose_at_most_about_one_bit_a_key_to_slack() {
    for (len, most) in [(700, 0.00125), (3000, 0.0015), (20_000, 0.0021)] {
        let rate = rate(10, len, BIG_ENDIAN);
        assert!(rate < most, "{rate} with {len} keys");
    }
}

#[test]
fn versions_of_one_key_leave_their_bits_to_the_others() {
    let filter = Policy::new(10).create((0..40).map(|id| BIG_ENDIAN(id / 2)));
    assert!(keys(20..100_000).iter().filter(|key| may_match(key, &filter)).count() < 10);
}

#[test]
fn the_built_in_filters_bytes_get_the_built_in_answers() {
    let mut filter = Vec::new();
    built_in::append(keys(0..100).iter(), 10, &mut filter);
    let answers: Vec<bool> = keys(0..5000).iter().map(|key| may_match(key, &filter)).collect();
    assert!(answers[..100].iter().all(|&hit| hit) && answers.contains(&false));
    assert!(keys(0..5000).iter().map(|key| built_in::may_match(key, &filter)).eq(answers));
}

#[test]
fn no_bytes_cause_a_panic_and_unknown_ones_match_every_key() {
    let mut rng = fastrand::Rng::with_seed(1);
    assert!(may_match(b"key", &[]));
    for (len, mark) in (0..800).flat_map(|len| (0..=255).map(move |mark| (len, mark))) {
        let mut filter = vec![mark; len + 1];
        rng.fill(&mut filter[..len]);
        let is_known = matches!((len, mark), (1.., 1..=30) | (8.., 32..=239));
        assert!(may_match(&rng.u64(..).to_le_bytes(), &filter) || is_known, "{len}, {mark}");
    }
}

#[test]
fn the_bytes_never_change() {
    let filters = [1, 36, 305, 700, 2000, 7000].map(|len| Policy::new(10).create(keys(0..len)));
    assert_eq!(xxhash_rust::xxh3::xxh3_64(&filters.concat()), 13_360_148_542_012_415_032);
}
