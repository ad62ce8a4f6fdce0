//! The sharded filter on one server, with each kind of shard.

use bloomline::{Filter, Key, KeyRule};
use bloomline_redis::{Codec, Error, Settings, ShardKind};

use crate::support::{
    KINDS, assert_fails, assert_holds, assert_rate, connect, count, keys, names, plain, start,
};

/// Keys that match one another under the rule, and some that it refuses.
fn vocabulary(rule: KeyRule) -> Vec<String> {
    let spell = |n: usize| match rule {
        KeyRule::Mail => vec![
            format!("User{n}@Mail.d{}.example", n % 3),
            format!("mail.d{}.example", n % 3),
            format!("@d{}.example", n % 4),
            format!("10.{}.{}.{n}", n % 2, n % 3),
            format!("10.{}.{}.0/24", n % 2, n % 3),
            format!("10.{}.0.0/16", n % 2),
            format!("2001:db8:{}::{n}", n % 2),
            format!("2001:db8:{}::/48", n % 2),
            "no address".into(),
        ],
        KeyRule::Int => vec![format!("{n}"), format!("00{n}"), format!("-{n}"), "x".into()],
        _ => vec![
            format!("Key\n\0{n}"),
            format!(" KEY\n\0{n}"),
            "sixteen bytes...".into(),
            "".into(),
        ],
    };
    (0..12).flat_map(spell).collect()
}

#[test]
fn every_answer_is_the_one_that_a_file_gives() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let other = connect(&server.url(), std::time::Duration::from_secs(60));
        for rule in [KeyRule::Exact, KeyRule::Text, KeyRule::Int, KeyRule::Mail] {
            let mut file = Filter::builder().keys(rule).rate(1e-4).seed(7).build().unwrap();
            let settings = Settings::new().keys(rule).rate(1e-4).seed(7).capacity(1000).shards(3);
            let writer = client.create(rule.name(), settings).unwrap();
            let reader = other.open(rule.name()).unwrap();
            let (all, mut rng) = (vocabulary(rule), fastrand::Rng::with_seed(1));
            let valid: Vec<_> = all.iter().filter(|key| rule.check(key).is_ok()).collect();
            for step in 0..150 {
                let batch: Vec<_> = (0..3).map(|_| *rng.choice(&valid).unwrap()).collect();
                match rng.u8(..16) {
                    0 => {
                        let mut ours = writer.extend().unwrap();
                        let batch = rng.choose_multiple(valid.iter().copied(), 20);
                        ours.insert_many(&batch).unwrap();
                        ours.finish().unwrap();
                        file.insert_many(&batch).unwrap();
                    }
                    1..6 => {
                        let (mut ours, mut theirs) = ([false; 3], [false; 3]);
                        writer.insert_each(&batch, &mut ours).unwrap();
                        file.insert_each(&batch, &mut theirs).unwrap();
                        assert_eq!(ours, theirs, "{kind} {rule} {step}");
                    }
                    6..10 => {
                        writer.remove_many(&batch).unwrap();
                        batch.iter().for_each(|key| _ = file.remove(key));
                    }
                    10 => {
                        writer.allow_many(&batch).unwrap();
                        batch.iter().for_each(|key| _ = file.allow(key));
                    }
                    11..15 => {
                        writer.disallow_many(&batch).unwrap();
                        batch.iter().for_each(|key| _ = file.disallow(key));
                    }
                    _ => {
                        let list = rng.choose_multiple(valid.iter().copied(), valid.len() * 3 / 4);
                        let (mut ours, mut theirs) =
                            (writer.rebuild().unwrap(), file.rebuilder().force());
                        ours.force();
                        ours.insert_many(&list).unwrap();
                        theirs.insert_many(&list).unwrap();
                        ours.finish().unwrap();
                        file = theirs.finish().unwrap();
                    }
                }
                let expected: Vec<_> = all.iter().map(|key| file.contains(key)).collect();
                assert_eq!(reader.contains_many(&all).unwrap(), expected, "{kind} {rule} {step}");
                if kind == ShardKind::Bitmap && step % 10 == 0 {
                    assert_eq!(reader.snapshot().unwrap().contains_many(&all), expected);
                }
            }
            let allowed = reader.allowed().unwrap();
            assert_eq!(allowed.iter().map(Key::as_key).collect::<Vec<_>>(), file.allowed());
            let (ours, theirs) = (reader.stats().unwrap(), file.stats());
            // Mail holds its groups at 1e-9, which only bitmaps keep.
            let kind = if rule == KeyRule::Mail { ShardKind::Bitmap } else { kind };
            assert_eq!((ours.kind, ours.estimated_keys), (kind, theirs.estimated_keys), "{rule}");
            assert_eq!(
                [ours.removed, ours.allowed],
                [theirs.removed, theirs.allowed].map(|n| n as u64)
            );
        }
    }
}

#[test]
fn the_names_and_bits_on_the_server_never_change() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new().capacity(10)).unwrap();
    let id: String = server.call(&["HGET", "f", "generation"]);
    let [bits, state] = &names(&server, "f:*")[..] else { panic!() };
    assert!(state.starts_with(&format!("f:{{{id}.0.")) && state.ends_with("}:state"));
    filter.insert("hello").unwrap();
    let bytes: Vec<u8> = server.call(&["GET", bits]);
    let ones: Vec<_> = (0..8 * bytes.len()).filter(|at| bytes[at / 8] << (at % 8) >= 128).collect();
    assert_eq!(ones, [17, 37, 65, 86, 298, 363, 426, 512]);
}

#[test]
fn a_key_that_does_not_fit_the_rule_spoils_its_batch_except_in_a_dedupe() {
    let (_server, client) = plain();
    let filter = client.create("f", Settings::new().keys(KeyRule::Int)).unwrap();
    assert_eq!(filter.insert_many(&["1", "x"]).unwrap_err().key_index(), Some(1));
    let mut new = [false; 4];
    filter.dedupe(&["1", "x", "01", "x"], &mut new).unwrap();
    assert_eq!(new, [true, true, false, false]);
    assert!(filter.contains(1).unwrap() && !filter.contains("x").unwrap());
}

#[test]
fn bitmaps_take_their_capacity_then_refuse_new_keys_and_keep_their_rate() {
    let (_server, client) = plain();
    for (capacity, shards, rate) in [(1, 1, 1e-7), (10, 1, 1e-7), (500, 7, 1e-7), (20_000, 4, 0.01)]
    {
        let settings = Settings::new().capacity(capacity as u64).shards(shards).rate(rate);
        let filter = client.create("f", settings.replace(true)).unwrap();
        filter.insert_many(&vec!["key-0"; 2000]).unwrap();
        filter.insert_many(&keys(0..capacity)).unwrap();
        let more = keys(0..2 * capacity + 500);
        let mut new = vec![false; more.len()];
        let refused = filter.insert_each(&more, &mut new).unwrap_err().key_index().unwrap();
        assert!(refused >= capacity);
        let held = filter.contains_many(&more).unwrap();
        assert_eq!(count(&held[..refused]), refused);
        assert!(new.iter().zip(held).all(|(&new, held)| held || !new));
        assert!(!filter.insert("key-0").unwrap());
        assert_rate(&filter.snapshot().unwrap().contains_many(&keys(100_000..500_000)), rate);
        assert!(filter.stats().unwrap().estimated_rate.unwrap() <= rate);
    }
}

#[test]
fn bf_shards_grow_a_hundredfold_and_keep_their_rate() {
    let (_server, client) = start(ShardKind::Bf);
    let filter = client.create("f", Settings::new().capacity(2000).shards(2)).unwrap();
    assert!(!filter.needs_rebuild().unwrap());
    let members = keys(0..250_000);
    filter.insert_many(&members).unwrap();
    assert_holds(&filter, &members);
    assert_rate(&filter.contains_many(&keys(300_000..600_000)).unwrap(), 0.01);
    assert!(filter.needs_rebuild().unwrap() && filter.stats().unwrap().bytes > 300_000);
    assert!(!filter.is_worth_copying(u64::MAX));

    let strict = client.create("strict", Settings::new().capacity(100).rate(1e-9)).unwrap();
    assert_eq!(strict.stats().unwrap().kind, ShardKind::Bitmap);
}

#[test]
fn a_shard_takes_a_million_removals_and_as_many_allowed_keys() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new()).unwrap();
    filter.insert_many(&keys(0..6)).unwrap();
    let state = &names(&server, "*:state")[0];
    server.call::<()>(&["HSET", state, "removed", "999998", "allowed", "999999"]);
    let refused = filter.remove_many(&["key-0", "key-1", "key-0", "key-2"]).unwrap_err();
    assert!(refused.to_string().contains("million removed") && refused.key_index() == Some(3));
    let refused = filter.allow_many(&["key-3", "key-4"]).unwrap_err();
    assert!(refused.to_string().contains("allow-list") && refused.key_index() == Some(1));
    assert_eq!(filter.contains_many(&keys(0..6)).unwrap(), [false, false, true, false, true, true]);

    // A key that comes back makes room.
    filter.insert("key-0").unwrap();
    filter.remove_many(&["key-2"]).unwrap();
}

#[test]
fn a_batch_of_strangers_reads_few_of_their_bits() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new().capacity(2000).rate(1e-9)).unwrap();
    filter.insert_many(&keys(0..2000)).unwrap();
    let bytes_sent = |keys: &[String], found| {
        server.call::<()>(&["CONFIG", "RESETSTAT"]);
        assert_eq!(count(&filter.contains_many(keys).unwrap()), found);
        server.info("total_net_input_bytes").unwrap().parse::<u64>().unwrap()
    };
    assert!(4 * bytes_sent(&keys(2000..4000), 0) < bytes_sent(&keys(0..2000), 2000));
}

#[test]
fn a_build_has_room_for_its_list_whatever_it_was_told() {
    for kind in KINDS {
        let (_server, client) = start(kind);
        for (told, capacity) in [(None, 120_000), (Some(10), 120_000), (Some(60_000), 60_000)] {
            let settings = Settings::new().replace(true);
            let settings = told.map_or(settings, |told| settings.capacity(told));
            let mut build = client.build("f", settings).unwrap();
            (0..2).for_each(|_| build.insert_many(&keys(0..60_000)).unwrap());
            let filter = build.finish().unwrap();
            assert_holds(&filter, &keys(55_000..60_000));
            // The count of a list with repeats is an estimate.
            assert!(filter.stats().unwrap().capacity.abs_diff(capacity) < 1000);
        }
    }
}

#[test]
fn of_several_processes_exactly_one_is_told_that_a_key_is_new() {
    for kind in KINDS {
        let (server, _) = start(kind);
        let dedupe = || {
            let client = connect(&server.url(), std::time::Duration::from_secs(60));
            let settings = Settings::new().capacity(10_000).rate(1e-6).shards(4);
            let (filter, mut new) =
                (client.open_or_create("f", settings).unwrap(), vec![false; 4000]);
            for (keys, new) in keys(0..4000).chunks(100).zip(new.chunks_mut(100)) {
                filter.dedupe(keys, new).unwrap();
            }
            new
        };
        let told =
            std::thread::scope(|s| [(); 4].map(|()| s.spawn(dedupe)).map(|t| t.join().unwrap()));
        assert!((0..4000).all(|at| told.iter().filter(|new| new[at]).count() == 1));
        assert_eq!(names(&server, "*").len(), 1 + 2 * 4);
    }
}

#[test]
fn a_lost_shard_is_an_error_that_names_it_and_is_never_made_again() {
    for kind in KINDS {
        let (server, client) = start(kind);
        for (pattern, damage) in [("*:state", "DEL"), ("*:bits", "DEL"), ("*:bits", "recreate")] {
            let filter = client.create("f", Settings::new().shards(3).replace(true)).unwrap();
            filter.insert_many(&keys(0..100)).unwrap();
            let key = &names(&server, pattern)[1];
            server.call::<()>(&["DEL", key]);
            match (damage, kind) {
                ("DEL", _) => {}
                (_, ShardKind::Bf) => server.call(&["BF.ADD", key, "a"]),
                (_, ShardKind::Bitmap) => server.call(&["SETBIT", key, "7", "1"]),
            }
            let words = &format!("the key {key} on 127.0.0.1:{}", server.port());
            assert_fails(filter.insert_many(&keys(0..100)), words);
            assert_fails(filter.contains_many(&keys(0..100)), words);
            assert_fails(filter.stats(), words);
            assert_eq!(server.call::<bool>(&["EXISTS", key]), damage != "DEL");
        }
    }
}

#[test]
fn a_server_that_evicts_never_makes_a_key_absent() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new().capacity(4_000_000).shards(8)).unwrap();
    filter.insert_many(&keys(0..200)).unwrap();
    server.call::<()>(&["CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", "4mb"]);
    test_servers::wait_until("a shard is evicted", || names(&server, "*:bits").len() < 8);
    let answers: Vec<_> = keys(0..200).iter().map(|key| filter.contains(key)).collect();
    assert!(answers.iter().any(Result::is_err));
    for answer in answers {
        assert!(
            matches!(answer, Ok(true) | Err(Error::Lost { .. } | Error::Missing)),
            "{answer:?}"
        );
    }
}

#[test]
fn a_deleted_filter_leaves_nothing_and_other_keys_are_never_touched() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new().shards(3)).unwrap();
    assert!(matches!(client.create("f", Settings::new()), Err(Error::Exists)));
    client.create("f", Settings::new().seed(1).replace(true)).unwrap();
    assert!(matches!(filter.contains("a"), Err(Error::Changed)));
    filter.delete().unwrap();
    assert!(matches!(filter.insert("a"), Err(Error::Missing)));
    assert!(matches!(client.open("f"), Err(Error::Missing)));
    assert_eq!(names(&server, "*"), [""; 0]);

    server.call::<()>(&["SET", "text", "precious"]);
    server.call::<()>(&["HSET", "hash", "generation", "precious"]);
    for name in ["text", "hash"] {
        assert_fails(client.create(name, Settings::new().replace(true)), "does not hold a sharded");
        assert_fails(client.open(name), "does not hold a sharded");
    }
    client.create("f", Settings::new()).unwrap();
    server.call::<()>(&["HSET", "f", "keys.bits", "999999999999"]);
    assert_fails(client.open("f"), "does not hold a sharded");
}

#[test]
fn a_server_that_is_out_of_memory_refuses_adds_and_still_answers() {
    for kind in KINDS {
        let (server, client) = start(kind);
        client.create("f", Settings::new()).unwrap().insert_many(&keys(0..2000)).unwrap();
        client.open("f").unwrap().remove_many(&["key-0"]).unwrap();
        client.create_redisson("r", Codec::String, 100, 0.01).unwrap().insert("a").unwrap();
        server.call::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        let (filter, java) = (client.open("f").unwrap(), client.open_redisson("r", Codec::String));
        assert_eq!(count(&filter.contains_many(&keys(0..2000)).unwrap()), 1999);
        assert_eq!(filter.stats().unwrap().removed, 1);
        assert_fails(filter.insert("new"), "maxmemory");
        let java = java.unwrap();
        assert_eq!(java.contains_many(&["a", "b"]).unwrap(), [true, false]);
        assert_fails(java.insert("b"), "maxmemory");
    }
}

#[test]
fn a_filter_too_large_for_the_server_is_refused_and_leaves_nothing() {
    for kind in KINDS {
        let (server, client) = start(kind);
        server.call::<()>(&["CONFIG", "SET", "maxmemory", "20mb"]);
        let error = client.create("f", Settings::new().capacity(60_000_000)).unwrap_err();
        assert!(error.to_string().to_lowercase().contains("memory"), "{error}");
        assert_eq!(names(&server, "*"), [""; 0]);
    }
}
