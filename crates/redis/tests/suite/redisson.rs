//! Redisson's filter, where Redisson's own client goes wrong.

use std::time::Duration;

use bloomline_redis::{Codec, Error};
use test_servers::wait_until;

use crate::support::{assert_fails, assert_rate, count, keys, names, plain, stepwise};

const CODEC: Codec = Codec::String;

#[test]
fn only_the_first_of_equal_keys_is_new() {
    let (_server, client) = plain();
    let filter = client.create_redisson("f", CODEC, 10_000, 1e-6).unwrap();
    let (batch, mut new) = ([keys(0..3000), keys(0..3000)].concat(), vec![false; 6000]);
    filter.insert_each(&batch, &mut new).unwrap();
    assert_eq!((count(&new[..3000]), count(&new[3000..])), (3000, 0));
    assert_eq!(filter.contains_many::<&str>(&[]).unwrap(), []);
    filter.insert_many::<&str>(&[]).unwrap();
    let mixed = [&b"key-0"[..], b"\xff", b"key-1"];
    assert_eq!(filter.insert_many(&mixed).unwrap_err().key_index(), Some(1));
    assert_eq!(filter.contains_many(&mixed).unwrap(), [true, false, true]);
    assert_eq!(filter.snapshot().unwrap().contains_many(&mixed), [true, false, true]);
}

#[test]
fn a_missing_or_changed_filter_is_an_error_and_is_not_written_to() {
    let (server, client) = plain();
    assert!(matches!(client.open_redisson("f", CODEC), Err(Error::Missing)));
    let stale = client.create_redisson("f", CODEC, 1000, 0.01).unwrap();
    assert!(matches!(client.create_redisson("f", CODEC, 1000, 0.01), Err(Error::Exists)));
    stale.insert("a").unwrap();
    stale.delete().unwrap();
    assert!(matches!(stale.contains("a"), Err(Error::Missing)));
    assert!(matches!(stale.insert("a"), Err(Error::Missing)));
    assert_eq!(names(&server, "*"), [""; 0]);

    let other = client.create_redisson("f", CODEC, 2000, 0.01).unwrap();
    other.insert("b").unwrap();
    other.expire(Duration::from_secs(600)).unwrap();
    let before: Vec<u8> = server.call(&["GET", "f"]);
    assert!(matches!(stale.contains("a"), Err(Error::Changed)));
    assert!(matches!(stale.insert_many(&keys(0..500)), Err(Error::Changed)));
    assert!(matches!(stale.expire(Duration::ZERO), Err(Error::Changed)));
    assert_eq!(server.call::<Vec<u8>>(&["GET", "f"]), before);
    assert_eq!(names(&server, "*"), ["f", "{f}:config"]);
    assert!(server.call::<i64>(&["TTL", "f"]) > 0);
}

#[test]
fn evicted_bits_are_an_error_even_after_another_client_has_recreated_them() {
    let (server, client) = plain();
    let filter = client.create_redisson("f", CODEC, 1000, 0.01).unwrap();
    filter.insert("a").unwrap();
    server.call::<()>(&["DEL", "f"]);
    assert_fails(filter.contains("a"), "the key f on 127.0.0.1");
    assert_fails(filter.insert("b"), "evicted");
    assert_eq!(names(&server, "*"), ["{f}:config"]);
    server.call::<()>(&["SETBIT", "f", "9584", "1"]);
    assert_fails(filter.snapshot(), "evicted");
    assert_fails(client.open_redisson("f", CODEC), "evicted");
}

#[test]
fn settings_and_bits_expire_and_are_renamed_together() {
    let (server, client) = plain();
    let filter = client.create_redisson("f", CODEC, 1000, 0.01).unwrap();
    filter.insert("a").unwrap();
    client.create_redisson("taken", CODEC, 10, 0.01).unwrap();
    assert!(matches!(filter.rename("taken"), Err(Error::Exists)));
    let renamed = filter.rename("{a}b").unwrap();
    assert!(renamed.contains("a").unwrap());
    assert!(matches!(filter.contains("a"), Err(Error::Missing)));
    assert_eq!(names(&server, "*"), ["taken", "{a}b", "{a}b:config", "{taken}:config"]);

    renamed.expire(Duration::MAX).unwrap();
    renamed.persist().unwrap();
    assert_eq!(["{a}b", "{a}b:config"].map(|key| server.call::<i64>(&["TTL", key])), [-1, -1]);
    renamed.expire(Duration::from_millis(20)).unwrap();
    wait_until("both have expired", || names(&server, "{a}*").is_empty());
    assert!(matches!(renamed.contains("a"), Err(Error::Missing)));
}

#[test]
fn a_filter_takes_its_capacity_and_then_refuses_new_keys() {
    let (_server, client) = plain();
    for capacity in [1, 2, 100, 50_000] {
        let name = capacity.to_string();
        let filter = client.create_redisson(&name, CODEC, capacity as u64, 0.01).unwrap();
        filter.insert_many(&keys(0..capacity)).unwrap();
        let more = keys(0..2 * capacity + 100);
        let refused = filter.insert_many(&more).unwrap_err().key_index().unwrap();
        assert!(refused < capacity + capacity / 50 + 30, "{refused} of {capacity}");
        assert_eq!(count(&filter.contains_many(&more[..refused]).unwrap()), refused);

        let other = client.open_redisson(&name, CODEC).unwrap();
        assert!(!other.insert(&more[0]).unwrap());
        assert_fails(other.insert(&more[refused]), "full");
        let mut list = other.extend().unwrap();
        list.insert_many(&more).unwrap();
        assert_fails(list.finish(), "full");
    }
    let full = client.open_redisson("50000", CODEC).unwrap().snapshot().unwrap();
    // Redisson's positions are not independent, so it overshoots 1% even at its capacity.
    assert_rate(&full.contains_many(&keys(200_000..1_200_000)), 0.013);
}

#[test]
fn a_size_that_cannot_be_had_is_refused_at_creation() {
    let (server, client) = plain();
    assert_fails(client.create_redisson("f", CODEC, 500_000_000, 0.01), "448M");
    server.call::<()>(&["CONFIG", "SET", "proto-max-bulk-len", "1mb"]);
    assert_fails(client.create_redisson("f", CODEC, 10_000_000, 0.01), "maximum allowed size");
    assert_eq!(names(&server, "*"), [""; 0]);
}

#[test]
fn a_build_of_several_chunks_replaces_a_filter_whole_and_nothing_else() {
    let (server, client) = plain();
    let build = |name, replace| {
        let mut build = client.build_redisson(name, CODEC, 3_000_000, 0.01, replace)?;
        build.insert_many(&keys(0..5000))?;
        build.finish()
    };
    client.create_redisson("f", CODEC, 10, 0.01).unwrap().insert("old").unwrap();
    assert!(matches!(build("f", false), Err(Error::Exists)));
    let filter = build("f", true).unwrap();
    assert_eq!(count(&filter.contains_many(&keys(0..6000)).unwrap()), 5000);
    assert!(!filter.contains("old").unwrap());
    assert_eq!(server.call::<i64>(&["TTL", "f"]), -1);

    server.call::<()>(&["SET", "notes", "precious"]);
    assert_fails(build("notes", true), "the key notes does not hold a Redisson filter");
    assert_eq!(names(&server, "*"), ["f", "notes", "{f}:config"]);
}

#[test]
fn long_adds_at_once_are_merged_only_if_there_is_room_for_both() {
    for (each, fits) in [(24_000, true), (40_000, false)] {
        let (server, client) = plain();
        let filter = client.create_redisson("f", CODEC, 50_000, 0.01).unwrap();
        let mut rival = filter.extend().unwrap();
        rival.insert_many(&keys(0..each)).unwrap();
        let mut rival = Some(rival);
        let add = async |client: bloomline_redis::Client| {
            let mut list = client.open_redisson("f", CODEC).await?.extend().await?;
            list.insert_many(&keys(each..2 * each))?;
            list.finish().await
        };
        let added = stepwise(&server, add, || {
            let has_downloaded = server.info("cmdstat_getrange").is_some();
            if let Some(rival) = rival.take_if(|_| has_downloaded) {
                rival.finish().unwrap();
            }
        });
        let held = filter.snapshot().unwrap().contains_many(&keys(0..2 * each));
        assert_eq!(count(&held[..each]), each);
        if fits {
            added.unwrap();
            assert_eq!(count(&held), 2 * each);
        } else {
            assert_fails(added, "full");
            assert_rate(&held[each..], 0.01);
        }
        assert_eq!(names(&server, "*"), ["f", "{f}:config"]);
    }
}
