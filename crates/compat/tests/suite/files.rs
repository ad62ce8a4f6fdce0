use bloomline::{Error, Key};
use bloomline_compat::dcso::{self, Bytes, Dcso};
use bloomline_compat::file::{Encoding, Filter, Format};
use bloomline_compat::guava::{self, Codec, Guava};
use bloomline_compat::{Bitmap, Extent};

use crate::vectors;

fn written<F: Format>(filter: &Filter<F>) -> Vec<u8> {
    let mut file = Vec::new();
    filter.write(&mut file).unwrap();
    file
}

fn answers<F: Format>(filter: &Filter<F>, keys: &[Vec<u8>]) -> Vec<bool> {
    let mut answers = vec![false; keys.len()];
    filter.contains_many(keys, &mut answers);
    assert!(keys.iter().map(|key| filter.contains(key)).eq(answers.iter().copied()));
    answers
}

fn numbers(range: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    range.map(|number| number.to_string().into_bytes()).collect()
}

#[test]
fn files_and_answers_are_guavas_under_both_strategies() {
    for codec in Codec::ALL {
        let [keys, probes] = ["keys", "probes"].map(|kind| {
            vectors::keys(&match codec {
                Codec::Bytes => format!("{kind}.hex"),
                Codec::Utf8 | Codec::Utf16 => format!("guava/{kind}-text.hex"),
                Codec::Long | Codec::Int => format!("guava/{kind}-{codec}.txt"),
            })
        });
        for strategy in [0, 1] {
            let name = format!("guava/{codec}-s{strategy}");
            let mut empty = written(&guava::Filter::new(codec, 300, 0.03).unwrap());
            empty[0] = strategy;
            let mut filter =
                guava::Filter::read(codec, &empty[..]).unwrap().with_rate(0.03).unwrap();
            filter.insert_many(&keys).unwrap();
            assert_eq!(written(&filter), vectors::bytes(&format!("{name}.bin")), "{name}");
            assert_eq!(answers(&filter, &probes), vectors::answers(&name), "{name}");
        }
    }
}

#[test]
fn files_and_answers_are_dcsos() {
    let (keys, probes) = (vectors::keys("keys.hex"), vectors::keys("probes.hex"));
    for (capacity, rate) in [(100, 0.1), (300, 0.01), (1000, 0.0001)] {
        let name = format!("dcso/n{capacity}-p{rate}");
        let file = vectors::bytes(&format!("{name}.bloom"));
        let read = dcso::Filter::read(Bytes, &file[..]).unwrap();
        assert_eq!(answers(&read, &probes), vectors::answers(&name), "{name}");

        let mut filter = dcso::Filter::new(Bytes, capacity, rate).unwrap();
        if capacity >= 300 {
            filter.insert_many(&keys).unwrap();
            assert_eq!(written(&filter), file, "{name}");
        } else {
            // `bloom` overfills a filter; only the bare array can follow it there.
            assert!(matches!(filter.insert_many(&keys), Err(Error::Full { .. })));
            let mut bitmap = Bitmap::zeroed(*filter.bitmap().shape()).unwrap();
            bitmap.insert_many(&Bytes.hash_many(&keys).unwrap(), &mut [false; 300]);
            assert_eq!(bitmap.bytes(), &file[48..]);
        }
    }
    let file = vectors::bytes("dcso/with-data.bloom");
    let filter = dcso::Filter::read(Bytes, &file[..]).unwrap();
    assert_eq!((filter.data(), written(&filter)), (&b"sample note\n"[..], file.clone()));
}

#[test]
fn long_keys_hash_alike_in_a_batch_and_alone() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 1..40 {
        let key =
            |at| (0..if at == 0 { 64 } else { rng.usize(..300) }).map(|_| rng.u8(..)).collect();
        let keys: Vec<Vec<u8>> = (0..len).map(key).collect();
        let alone = keys.iter().map(|key| Bytes.hash(key.as_key(), &mut Vec::new()).unwrap());
        assert!(alone.eq(Bytes.hash_many(&keys).unwrap()));
    }
}

#[test]
fn a_key_that_the_codec_cannot_take_is_absent_and_leaves_its_batch_alone() {
    let mut filter = guava::Filter::new(Codec::Long, 100, 1e-6).unwrap();
    filter.insert_many(&[0, 7]).unwrap();
    let keys = ["0", "seven", "7", "8"].map(|key| key.as_bytes().to_vec());
    assert_eq!(answers(&filter, &keys), [true, false, true, false]);

    // One word with every bit set.
    let full = [&[1, 1, 0, 0, 0, 1][..], &[0xff; 8]].concat();
    let full = guava::Filter::read(Codec::Long, &full[..]).unwrap();
    assert_eq!(answers(&full, &keys), [true, false, true, true]);
}

#[test]
fn sizes_are_those_of_the_real_programs() {
    fn check<F: Format>(table: &str, bits_per_unit: u64) {
        for row in vectors::table(table) {
            let capacity = row[0].parse::<u64>().unwrap().max(1);
            let shape = F::sized(capacity, row[1].parse().unwrap());
            let found = shape.map_or(["error"; 2].map(String::from), |shape| {
                [shape.hashes().to_string(), (shape.bits() / bits_per_unit).to_string()]
            });
            assert_eq!(found, row[2..], "{table}: {row:?}");
        }
    }
    check::<Guava>("guava/sizing.tsv", 64);
    check::<Dcso>("dcso/sizing.tsv", 1);
}

#[test]
fn a_reopened_filter_takes_its_capacity_and_then_keeps_its_rate() {
    fn check<F: Format>(
        codec: F::Codec,
        capacity: u64,
        rate: f64,
        with_rate: fn(Filter<F>, f64) -> bloomline::Result<Filter<F>>,
    ) {
        let reopened = |filter: &Filter<F>| {
            with_rate(Filter::read(codec, &written(filter)[..]).unwrap(), rate).unwrap()
        };
        let mut filter = reopened(&Filter::new(codec, capacity, rate).unwrap());
        filter.insert_many(&numbers(0..capacity)).unwrap();
        let mut filter = reopened(&filter);
        let refused = filter.insert_many(&numbers(0..2 * capacity + 100)).unwrap_err();
        assert!(refused.key_index().unwrap() as u64 >= capacity);
        assert_eq!(filter.insert_many(&numbers(0..capacity)).unwrap(), 0);
        let bitmap = filter.bitmap();
        let reached = bitmap.shape().gauge().rate(bitmap.ones());
        assert!(capacity < 50_000 || reached < rate * 1.1, "{reached} for {rate}");
    }
    for capacity in [1, 2, 10, 100, 1000, 50_000] {
        for rate in [0.1, 0.03, 0.01, 0.001, 1e-6] {
            check::<Guava>(Codec::Utf8, capacity, rate, Filter::with_rate);
            check::<Dcso>(Bytes, capacity, rate, |filter, _| Ok(filter));
        }
    }
}

#[test]
fn a_guava_file_of_unknown_rate_never_passes_the_rate_it_was_made_for() {
    for capacity in [1, 10, 100, 5000] {
        for rate in [0.9, 0.36, 0.1, 0.03, 0.0221, 0.01, 0.006, 0.00553, 0.001, 7e-7, 1e-70] {
            let Ok(empty) = guava::Filter::new(Codec::Utf8, capacity, rate) else { continue };
            let mut filter = guava::Filter::read(Codec::Utf8, &written(&empty)[..]).unwrap();
            let refused = filter.insert_many(&numbers(0..2 * capacity + 200)).unwrap_err();
            let bitmap = filter.bitmap();
            let reached = bitmap.shape().gauge().rate(bitmap.ones());
            assert!(reached <= rate, "{reached} for {capacity} at {rate}");
            let taken = refused.key_index().unwrap();
            assert!(capacity < 5000 || rate > 0.01 || taken > 4300, "{taken} at {rate}");
        }
    }
}

#[test]
fn a_union_does_not_believe_a_count_that_the_bits_contradict() {
    let [mut ours, theirs] = [0..1000, 1000..2000].map(|range| {
        let mut filter = dcso::Filter::new(Bytes, 1000, 0.01).unwrap();
        filter.insert_many(&numbers(range)).unwrap();
        let mut file = written(&filter);
        file[40..48].fill(0);
        dcso::Filter::read(Bytes, &file[..]).unwrap()
    });
    assert!(matches!(ours.union_with(&theirs), Err(Error::UnionTooLarge { .. })));
}

#[test]
fn a_cut_file_is_refused_and_a_changed_header_never_loses_keys() {
    fn check<F: Format>(codec: F::Codec, name: &str, checked: std::ops::Range<usize>) {
        let (file, keys) = (vectors::bytes(name), vectors::keys("keys.hex"));
        for len in 0..file.len() {
            let error = Filter::<F>::read(codec, &file[..len]).unwrap_err();
            assert!(error.to_string().contains("cut short"), "{error}");
        }
        for (at, flip) in checked.flat_map(|at| [(at, 0x10), (at, 0x7f), (at, 0xff)]) {
            let mut file = file.clone();
            file[at] ^= flip;
            match Filter::<F>::read(codec, &file[..]) {
                Ok(filter) => assert!(!answers(&filter, &keys).contains(&false), "byte {at}"),
                Err(error) => assert!(matches!(error, Error::Damaged(_)), "{error}"),
            }
        }
    }
    // Nothing in a Guava file vouches for its k.
    check::<Guava>(Codec::Bytes, "guava/bytes-s1.bin", 2..6);
    check::<Dcso>(Bytes, "dcso/n300-p0.01.bloom", 0..48);
}

#[test]
fn a_union_counts_shared_keys_once_and_refuses_too_many() {
    let of = |range| {
        let mut filter = dcso::Filter::new(Bytes, 1000, 0.01).unwrap();
        filter.insert_many(&numbers(range)).unwrap();
        filter
    };
    let mut union = of(0..600);
    union.union_with(&of(200..800)).unwrap();
    assert_eq!(union.bitmap().bytes(), of(0..800).bitmap().bytes());
    assert!(union.load().count.abs_diff(800) < 30);
    let before = written(&union);
    assert!(matches!(union.union_with(&of(800..1400)), Err(Error::UnionTooLarge { .. })));
    assert_eq!(written(&union), before);
}
