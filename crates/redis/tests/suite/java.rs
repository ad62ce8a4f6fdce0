//! Beside the real Redisson.

use std::time::Duration;

use bloomline_redis::Codec;
use test_servers::{Java, Server};

use crate::support::{count, keys, plain};

fn texts() -> Vec<String> {
    let mut texts = keys(0..300);
    for piece in ["a", "布隆", "😀", "é\"\\/\u{1}\t"] {
        texts.extend([1, 2, 15, 16, 31, 32, 33, 62, 63, 64, 9000].map(|times| piece.repeat(times)));
    }
    texts
}

fn numbers(bits: u32) -> Vec<String> {
    let edges = (0..bits).flat_map(|bit| [(1i128 << bit) - 1, -(1i128 << bit)]);
    edges.map(|number| number.to_string()).collect()
}

/// How many of the keys Java found new or present.
fn feed(java: &mut Java, server: &Server, call: [&str; 3], keys: &[String]) -> usize {
    let list = server.dir().join("list");
    std::fs::write(&list, keys.join("\n")).unwrap();
    java.call(&[&call[..], &[list.to_str().unwrap(), "100"]].concat()).parse().unwrap()
}

/// Without the zeros at the end, which Java has not allocated.
fn bits(server: &Server, name: &str) -> Vec<u8> {
    let mut bits: Vec<u8> = server.call(&["GET", name]);
    bits.truncate(bits.iter().rposition(|&byte| byte != 0).unwrap() + 1);
    bits
}

#[test]
fn java_and_rust_share_filters_under_every_codec() {
    let (server, client) = plain();
    let java = &mut Java::start(&server);
    for (name, codec, keys) in [
        ("kryo5", Codec::Kryo5, texts()),
        ("kryo5-long", Codec::Kryo5Long, numbers(64)),
        ("kryo5-int", Codec::Kryo5Int, numbers(32)),
        ("string", Codec::String, texts()),
        ("long", Codec::String, numbers(64)),
        ("jackson", Codec::Jackson, texts()),
        ("bytes", Codec::Bytes, texts()),
    ] {
        let [theirs, ours, built, both] =
            ["theirs", "{our}s", "built", "both"].map(|whose| format!("{whose}-{name}"));
        assert_eq!(java.call(&["init", &theirs, name, "5000", "0.0001"]), "true");
        assert_eq!(feed(java, &server, ["add", &theirs, name], &keys), keys.len());
        let filter = client.open_redisson(&theirs, codec).unwrap();
        assert_eq!(count(&filter.contains_many(&keys).unwrap()), keys.len(), "{name}");
        assert_eq!(count(&filter.snapshot().unwrap().contains_many(&keys)), keys.len());
        let estimate = filter.stats().unwrap().estimated_keys;
        assert_eq!(estimate.to_string(), java.call(&["count", &theirs, name]));

        client.create_redisson(&ours, codec, 5000, 0.0001).unwrap().insert_many(&keys).unwrap();
        let mut build = client.build_redisson(&built, codec, 5000, 0.0001, false).unwrap();
        build.insert_many(&keys).unwrap();
        build.finish().unwrap();
        for filter in [&ours, &built] {
            assert_eq!(feed(java, &server, ["contains", filter, name], &keys), keys.len());
            assert_eq!(java.call(&["settings", filter, name]), "5000 1.0E-4");
            assert_eq!(java.call(&["init", filter, name, "10", "0.1"]), "false");
        }

        // Java's adds land between the start of a long list and its upload.
        let (first, second) = keys.split_at(keys.len() / 2);
        let filter = client.create_redisson(&both, codec, 5000, 0.0001).unwrap();
        let mut more = filter.extend().unwrap();
        more.insert_many(first).unwrap();
        feed(java, &server, ["add", &both, name], second);
        more.finish().unwrap();
        for filter in [&ours, &built, &both] {
            assert_eq!(bits(&server, filter), bits(&server, &theirs), "{filter}");
        }
    }

    // A filter that Java has made has no bits before its first add.
    let lives = |name: &str| server.call::<i64>(&["TTL", name]) > 0;
    java.call(&["init", "by-us", "string", "100", "0.01"]);
    let filter = client.open_redisson("by-us", Codec::String).unwrap();
    filter.expire(Duration::from_secs(600)).unwrap();
    feed(java, &server, ["add", "by-us", "string"], &keys(0..1));
    assert!(lives("by-us") && lives("{by-us}:config"));

    java.call(&["init", "by-java", "string", "100", "0.01"]);
    java.call(&["expire", "by-java", "string", "600"]);
    let filter = client.open_redisson("by-java", Codec::String).unwrap();
    assert!(!filter.contains("a").unwrap());
    assert!(filter.insert("a").unwrap());
    assert!(lives("by-java"));
}
