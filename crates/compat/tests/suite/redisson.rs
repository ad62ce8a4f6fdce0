use bloomline::engine::classic::Scheme;
use bloomline_compat::Extent;
use bloomline_compat::redisson::{Bitmap, Codec, Hash, Shape, config_key, rate_text};

use crate::vectors;

/// The codec and key for a row, unless its Java value is one that no codec here takes.
fn case(codec: &str, label: &str) -> Option<(Codec, String)> {
    let number = |digits: &str| digits.replace("Max", &i64::MAX.to_string());
    let character = |part: &str| match part.strip_prefix("U+") {
        Some(code) => char::from_u32(u32::from_str_radix(code, 16).unwrap()).unwrap().to_string(),
        None => part.replace("NUL", "\0"),
    };
    if codec == "raw" || ["lone", "bytes", "UUID"].iter().any(|kind| label.starts_with(kind)) {
        return None;
    }
    for (class, kryo) in [("Long", Codec::Kryo5Long), ("Int", Codec::Kryo5Int)] {
        match (label.strip_prefix(class), codec) {
            (Some(digits), "kryo5") => return Some((kryo, number(digits))),
            (Some(digits), "string") => return Some((Codec::String, number(digits))),
            (Some(_), _) => return None,
            (None, _) => {}
        }
    }
    let text = match (label, label.strip_prefix("a*")) {
        (_, Some(count)) => "a".repeat(count.parse().unwrap()),
        ("empty", _) => String::new(),
        ("escapes", _) => "\"\\/\n\t\x1f\x7f".to_owned(),
        _ => label.split(',').map(character).collect(),
    };
    Some((codec.parse().unwrap(), text))
}

#[test]
fn encodings_and_hashes_are_redissons() {
    let mut encoded_rows = 0;
    for row in vectors::table("redisson/hashes.tsv") {
        let bytes = hex::decode(&row[2]).unwrap();
        let words = [3, 4].map(|at| u64::from_str_radix(&row[at], 16).unwrap());
        assert_eq!(Codec::Bytes.hash(&bytes).unwrap().words(), words, "{row:?}");
        if let Some((codec, key)) = case(&row[0], &row[1]) {
            let mut encoded = Vec::new();
            codec.encode(&key, &mut encoded).unwrap();
            assert_eq!(encoded, bytes, "{codec} {}", row[1]);
            encoded_rows += 1;
        }
    }
    assert_eq!(encoded_rows, 56);
}

#[test]
fn integers_hash_as_their_decimal_text() {
    for codec in [Codec::Kryo5Long, Codec::Kryo5Int, Codec::String] {
        assert_eq!(codec.hash(-7i32).unwrap(), codec.hash("-7").unwrap());
    }
}

#[test]
fn a_key_that_java_cannot_hold_is_refused_with_its_place() {
    let place = |codec: Codec, bad: &[u8]| codec.hash_many(&[b"1", bad]).unwrap_err().key_index();
    assert_eq!(place(Codec::Kryo5, b"\xff"), Some(1));
    assert_eq!(place(Codec::Kryo5Int, b"2147483648"), Some(1));
    assert_eq!(place(Codec::Kryo5Long, b"1.5"), Some(1));
    assert!(Codec::Kryo5.hash(1).is_err());
}

#[test]
fn sizes_are_redissons() {
    for (capacity, rate, bits, hashes) in [
        (100, 0.03, 729, 5),
        (1_000, 0.01, 9_585, 7),
        (1_000_000, 0.001, 14_377_587, 10),
        (1_000_000, 0.0001, 19_170_116, 13),
        (100_000_000, 0.01, 958_505_837, 7),
        (550_000_000, 0.03, 4_014_142_460, 5),
    ] {
        let shape = Shape::for_capacity(capacity, rate).unwrap();
        assert_eq!((shape.bits(), shape.hashes()), (bits, hashes));
    }
    for (capacity, rate) in [(449_000_000, 0.01), (0, 0.01), (1, 0.9), (1, f64::NAN)] {
        assert!(Shape::for_capacity(capacity, rate).is_err());
    }
}

#[test]
fn the_bitmap_is_in_the_order_of_setbit() {
    let mut bitmap = Bitmap::zeroed(Shape::new(729, 5).unwrap()).unwrap();
    bitmap.insert_many(&[Hash::of(b"hello")], &mut [false]);
    let set = (0..92 * 8).filter(|bit| bitmap.bytes()[bit / 8] & 0x80 >> (bit % 8) != 0);
    assert_eq!(set.collect::<Vec<_>>(), [134, 146, 398, 410, 662]);
    assert_eq!(bitmap.shape().gauge().keys(bitmap.ones()), 1);
}

#[test]
fn settings_are_named_and_written_as_in_java() {
    assert_eq!([config_key("a"), config_key("{a}b")], ["{a}:config", "{a}b:config"]);
    assert_eq!([0.01, 0.001, 1e-4, 2.5e-7].map(rate_text), ["0.01", "0.001", "1.0E-4", "2.5E-7"]);
}
