use bloomline_compat::leveldb::{append, may_match};

use crate::vectors;

#[test]
fn filters_and_answers_are_leveldbs() {
    let (keys, probes) = (vectors::keys("keys.hex"), vectors::keys("probes.hex"));
    let sizes = [0, 1, 7, 37].map(|len| (10, len));
    for (bits_per_key, len) in sizes.into_iter().chain([1, 5, 10, 16, 50].map(|bits| (bits, 300))) {
        let name = format!("leveldb/bpk{bits_per_key}-n{len}");
        let mut out = b"kept".to_vec();
        append(keys[..len].iter(), bits_per_key, &mut out);
        let filter = out.strip_prefix(b"kept").unwrap();
        assert_eq!(filter, vectors::bytes(&format!("{name}.bin")), "{name}");
        assert!(keys[..len].iter().all(|key| may_match(key, filter)));
        let answers: Vec<bool> = probes.iter().map(|key| may_match(key, filter)).collect();
        assert_eq!(answers, vectors::answers(&name), "{name}");
    }
}

#[test]
fn short_and_reserved_filters_answer_as_in_leveldb() {
    for row in vectors::table("leveldb/edge.tsv") {
        assert_eq!(may_match(b"hello", &hex::decode(&row[0]).unwrap()), row[1] == "1", "{row:?}");
    }
}
