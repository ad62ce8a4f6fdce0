use bloomline::Error;
use bloomline_compat::redisbloom::{Chain, ChunkError, Header, MAX_CHUNK_BYTES, Reserve};
use serde_json::{Value, from_value};

use crate::vectors;

fn keys(prefix: &str, len: u64) -> Vec<Vec<u8>> {
    (0..len).map(|index| format!("{prefix}-{index}").into_bytes()).collect()
}

fn places(answers: &[bool], wanted: bool) -> Value {
    (0..answers.len()).filter(|&at| answers[at] == wanted).collect()
}

fn reserve(words: &Value) -> Reserve {
    let words: Vec<String> = from_value(words.clone()).unwrap();
    let [rate, capacity, options @ ..] = &words[..] else { return Reserve::default() };
    Reserve {
        rate: rate.parse().unwrap(),
        capacity: capacity.parse().unwrap(),
        expansion: options.get(1).map_or(2, |word| word.parse().unwrap()),
        scaling: options != ["NONSCALING"],
    }
}

fn dump(chain: &Chain) -> Vec<(u64, String)> {
    let next = |&(iterator, _): &(u64, String)| {
        chain.chunk(iterator, MAX_CHUNK_BYTES).map(|(next, chunk)| (next, hex::encode(chunk)))
    };
    std::iter::successors(Some((1, hex::encode(chain.header().encode()))), next).collect()
}

#[test]
fn answers_and_chunks_are_redisblooms_at_every_batch_size() {
    let all: Value = serde_json::from_slice(&vectors::bytes("redisbloom/filters.json")).unwrap();
    let probes = keys("key-absent", 5000);
    for (name, recorded) in all["filters"].as_object().unwrap() {
        let keys = keys("key", recorded["keys"].as_u64().unwrap());
        let mut pairs: Vec<(u64, String)> = from_value(recorded["scandump"].clone()).unwrap();
        pairs.retain(|&(iterator, _)| iterator != 0);
        let header = Header::decode(&hex::decode(&pairs[0].1).unwrap()).unwrap();
        let mut loaded: Chain = Chain::from_header(&header).unwrap();
        for (iterator, chunk) in &pairs[1..] {
            loaded.load_chunk(*iterator, &hex::decode(chunk).unwrap()).unwrap();
        }
        assert_eq!(dump(&loaded.try_clone().unwrap()), pairs, "{name}");
        for batch in [1, 7, 5000] {
            let mut chain: Chain = Chain::new(reserve(&recorded["reserve"])).unwrap();
            let mut new = vec![false; keys.len()];
            for (keys, new) in keys.chunks(batch).zip(new.chunks_mut(batch)) {
                chain.add_many(keys, new).unwrap();
            }
            assert_eq!(places(&new, false), recorded["adds_answered_0"], "{name}");
            assert_eq!(dump(&chain), pairs, "{name}");
            let mut found = vec![false; probes.len()];
            for (probes, found) in probes.chunks(batch).zip(found.chunks_mut(batch)) {
                loaded.contains_many(probes, found);
            }
            assert_eq!(places(&found, true), recorded["probes_answered_1"], "{name}");
        }
    }
}

#[test]
fn a_full_filter_stops_a_batch_at_the_first_new_key() {
    let reserve = Reserve { rate: 1e-6, capacity: 10, scaling: false, ..Reserve::default() };
    let mut chain: Chain = Chain::new(reserve).unwrap();
    let keys = [keys("key", 10), keys("key", 12)].concat();
    let stopped = chain.add_many(&keys, &mut [false; 22]).unwrap_err();
    assert!(matches!(stopped.error, Error::Full { capacity: 10, .. }));
    assert_eq!((stopped.index, chain.items()), (20, 10));
}

#[test]
fn a_damaged_header_is_refused_or_harmless() {
    let whole =
        Chain::<bloomline::engine::Memory>::new(Reserve::default()).unwrap().header().encode();
    for at in 0..whole.len() {
        assert!(Header::decode(&whole[..at]).is_err());
        let mut flipped = whole.clone();
        flipped[at] ^= 0xff;
        if let Ok(header) = Header::decode(&flipped) {
            let mut chain: Chain = Chain::from_header(&header).unwrap();
            assert!(chain.add(b"x").unwrap() && chain.contains(b"x"));
        }
    }
    let old = Header { options: 0, ..Header::decode(&whole).unwrap() };
    assert!(old.check().unwrap_err().to_string().contains("old RedisBloom encoding"));
}

#[test]
fn a_misplaced_chunk_is_refused() {
    let mut chain: Chain = Chain::new(Reserve::default()).unwrap();
    assert_eq!(chain.load_chunk(8, &[1; 8]), Err(ChunkError::BeforeStart));
    assert_eq!(chain.load_chunk(146, &[1; 8]), Err(ChunkError::TooLong));
    assert_eq!(chain.load_chunk(u64::MAX, &[1; 8]), Err(ChunkError::PastEnd));
    assert_eq!(chain.layers()[0].bytes(), [0; 144]);
}
