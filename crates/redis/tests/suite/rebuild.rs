//! Swapping a filter's shards under its readers and writers.

use std::time::Duration;

use bloomline_redis::{Blocking, Client, Error, Result, Settings, ShardKind, Sharded};
use test_servers::Server;

use crate::support::{
    KINDS, assert_fails, assert_holds, connect, count, keys, meanwhile, names, plain, silenced,
    start, stepwise,
};

fn settings() -> Settings {
    Settings::new().capacity(200_000).rate(1e-6).shards(4)
}

fn rebuild(filter: &Blocking<Sharded>, list: &[String]) -> Result<()> {
    let mut build = filter.rebuild()?;
    build.insert_many(list)?;
    build.finish().map(drop)
}

/// Leaves the shards as a rebuild does that dies in the middle of its swap.
fn freeze(server: &Server, filter: &Blocking<Sharded>) {
    drop(filter.rebuild().unwrap());
    for state in names(server, "*:state") {
        server.call::<()>(&["HSET", &state, "phase", "frozen"]);
    }
}

#[test]
fn every_change_during_a_rebuild_is_carried_over() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let filter = client.create("f", settings()).unwrap();
        filter.insert_many(&["listed", "unlisted", "repeated", "revived", "gone", "late"]).unwrap();
        filter.remove_many(&["revived", "gone", "stranger"]).unwrap();
        assert!(filter.needs_rebuild().unwrap());

        let mut build = filter.rebuild().unwrap();
        build.insert_many(&["listed", "revived", "gone", "late", "boss"]).unwrap();
        filter.insert_many(&["repeated", "revived", "brief"]).unwrap();
        filter.insert_many(&keys(0..5000)).unwrap();
        filter.remove_many(&["late", "brief"]).unwrap();
        filter.allow_many(&["boss"]).unwrap();
        build.finish().unwrap();

        assert_holds(&filter, &keys(0..5000));
        assert_eq!(filter.contains_many(&["listed", "repeated", "revived"]).unwrap(), [true; 3]);
        let absent = ["unlisted", "gone", "late", "brief", "boss"];
        assert_eq!(filter.contains_many(&absent).unwrap(), [false; 5]);
        let stats = filter.stats().unwrap();
        assert_eq!((stats.removed, stats.allowed, stats.needs_rebuild), (3, 1, false));
        assert_eq!(names(&server, "*").len(), 1 + 2 * 4);
    }
}

#[test]
fn readers_and_writers_see_no_error_or_miss_while_rebuilds_swap() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let filter = client.create("f", settings()).unwrap();
        let open = || connect(&server.url(), Duration::from_secs(60)).open("f").unwrap();
        let (writer, reader, acknowledged) = (open(), open(), std::sync::Mutex::new(Vec::new()));
        let step = |round: usize| {
            let (batch, mut new) = (keys(8 * round..8 * round + 8), [false; 8]);
            // The source of the list takes each key first, as a database would.
            acknowledged.lock().unwrap().extend(batch.clone());
            writer.insert_each(&batch, &mut new).unwrap();
            assert_holds(&reader, &batch);
            assert_holds(&reader, &keys(0..8));
        };
        let rounds = meanwhile(step, || {
            for _ in 0..25 {
                let mut build = filter.rebuild().unwrap();
                build.insert_many(&acknowledged.lock().unwrap().clone()).unwrap();
                build.finish().unwrap();
            }
        });
        assert_holds(&filter, &keys(0..8 * rounds));
    }
}

#[test]
fn a_reader_of_shards_that_were_replaced_but_not_deleted_moves_on() {
    let (server, client) = plain();
    let stale = client.create("f", settings()).unwrap();
    freeze(&server, &stale);
    let old = names(&server, "f:*");
    old.iter().for_each(|key| server.call::<()>(&["COPY", key, &format!("saved {key}")]));
    let filter = client.open("f").unwrap();
    rebuild(&filter, &[]).unwrap();
    filter.insert("later").unwrap();
    old.iter().for_each(|key| server.call::<()>(&["RENAME", &format!("saved {key}"), key]));
    assert!(stale.contains("later").unwrap());
}

#[test]
fn writers_wait_for_a_live_swap_and_take_over_from_a_dead_one() {
    let (server, _) = plain();
    let filter = connect(&server.url(), Duration::from_secs(2)).create("f", settings()).unwrap();
    filter.insert("a").unwrap();
    freeze(&server, &filter);
    assert!(filter.contains("a").unwrap());
    assert!(matches!(filter.insert("b"), Err(Error::Busy)));
    assert!(!filter.contains("b").unwrap());

    let mut stalled = filter.rebuild().unwrap();
    stalled.insert_many(&["a"]).unwrap();
    for state in names(&server, "*:state") {
        server.call::<()>(&["HSET", &state, "phase", "frozen"]);
    }
    assert!(silenced(&server, || filter.insert("b").unwrap()));
    assert!(matches!(stalled.finish(), Err(Error::Interrupted(_))));
    assert_eq!(filter.contains_many(&["a", "b"]).unwrap(), [true; 2]);
    assert_eq!(names(&server, "*").len(), 1 + 2 * 4);
}

#[test]
fn a_rebuild_gives_way_to_a_later_one_and_to_a_flood_of_adds() {
    let (server, client) = plain();
    let filter = client.create("f", settings().shards(1)).unwrap();
    let (first, second) = (filter.rebuild().unwrap(), filter.rebuild().unwrap());
    filter.insert("a").unwrap();
    assert!(matches!(first.finish(), Err(Error::Interrupted(_))));
    second.finish().unwrap();
    assert!(filter.contains("a").unwrap());

    let mut slow = filter.rebuild().unwrap();
    slow.force();
    let state = &names(&server, "*:state")[0];
    server.call::<()>(&["HSET", state, "page", "8191"]);
    filter.insert_many(&keys(0..1000)).unwrap();
    assert_fails(slow.finish(), "a million adds");
    assert_holds(&filter, &keys(0..1000));
    assert!(server.call::<usize>(&["HLEN", state]) < 8);
}

#[test]
fn a_short_list_is_refused_and_a_full_one_restores_lost_bits() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let filter = client.create("f", settings()).unwrap();
        filter.insert_many(&keys(0..1000)).unwrap();
        filter.allow_many(&["key-0"]).unwrap();
        // Removed strangers make the filter no smaller.
        filter.remove_many(&keys(5000..6000)).unwrap();
        assert_fails(rebuild(&filter, &keys(0..400)), "under half");
        assert_holds(&filter, &keys(1..1000));

        server.call::<()>(&["DEL", &names(&server, "*:bits")[0]]);
        rebuild(&filter, &keys(0..1000)).unwrap();
        assert_eq!(count(&filter.contains_many(&keys(0..2000)).unwrap()), 999);
    }
}

/// Undoes one write to the shard that is being built, as a failover to a lagging replica does.
struct Failover<'a> {
    server: &'a Server,
    lost_write: usize,
    /// Each content that the shard's keys have had.
    history: Vec<Vec<Vec<u8>>>,
}

impl Failover<'_> {
    fn watch(&mut self) {
        let owner: Option<String> = self.server.call(&["HGET", "f", "owner"]);
        let keys = names(self.server, &format!("f:{{{}.*", owner.unwrap_or_default()));
        if keys.len() < 2 || self.has_happened() {
            return;
        }
        let (mut connection, mut dump) = (self.server.connection(), redis::pipe());
        keys.iter().for_each(|key| _ = dump.atomic().cmd("DUMP").arg(key));
        self.history.push(dump.query(&mut connection).unwrap());
        self.history.dedup();
        if self.has_happened() {
            let mut restore = redis::pipe();
            for (key, earlier) in keys.iter().zip(&self.history[self.lost_write]) {
                restore.atomic().cmd("RESTORE").arg(key).arg(0).arg(earlier).arg("REPLACE");
            }
            restore.exec(&mut connection).unwrap();
        }
    }

    fn has_happened(&self) -> bool {
        self.history.len() > self.lost_write + 1
    }
}

#[test]
fn a_rebuild_fails_if_the_server_forgets_any_one_of_its_writes() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let filter = client.create("f", settings().capacity(5000).shards(1)).unwrap();
        filter.insert_many(&keys(0..1500)).unwrap();
        filter.remove_many(&["key-0"]).unwrap();
        filter.allow_many(&["key-1"]).unwrap();
        for lost_write in 0.. {
            let rebuild = async |client: Client| {
                let filter = client.open("f").await?;
                let mut build = filter.rebuild().await?;
                build.insert_many(&keys(0..1500))?;
                filter.insert("meanwhile").await?;
                build.finish().await
            };
            let mut failover = Failover { server: &server, lost_write, history: Vec::new() };
            let rebuilt = stepwise(&server, rebuild, || failover.watch());
            assert_eq!(count(&filter.contains_many(&keys(0..1500)).unwrap()), 1498);
            assert!(filter.contains("meanwhile").unwrap());
            if !failover.has_happened() {
                // Two for the list, then the journal, the removal, the allow-list and the mark.
                assert!(rebuilt.is_ok() && lost_write >= 6, "{kind} {lost_write} {rebuilt:?}");
                break;
            }
            assert!(matches!(rebuilt, Err(Error::Lost { .. })), "{kind} {lost_write} {rebuilt:?}");
        }
    }
}

#[test]
fn a_shard_that_lacks_the_last_write_of_its_build_is_lost() {
    for kind in KINDS {
        let (server, client) = start(kind);
        let filter = client.create("f", settings().shards(1)).unwrap();
        let state = &names(&server, "*:state")[0];
        assert!(server.call::<bool>(&["HDEL", state, "ready"]));
        assert_fails(filter.contains("a"), state);
        assert_fails(filter.insert("a"), state);
        assert_fails(filter.stats(), state);
        assert_fails(filter.rebuild(), state);
        if kind == ShardKind::Bitmap {
            assert_fails(filter.snapshot(), state);
        }
        client.create("f", settings().replace(true)).unwrap();
        assert!(filter.insert("a").unwrap());
    }
}

#[test]
fn a_snapshot_fails_if_a_half_filled_shard_takes_over_meanwhile() {
    let (server, client) = plain();
    client.create("f", settings().shards(1)).unwrap();
    let state = &names(&server, "*:state")[0];
    let copy = async |client: Client| client.open("f").await?.snapshot().await.map(drop);
    let copied = stepwise(&server, copy, || {
        if server.info("cmdstat_hscan").is_some() {
            server.call::<()>(&["HDEL", state, "ready"]);
        }
    });
    assert_fails(copied, state);
}

#[test]
fn many_removals_in_one_shard_call_for_a_rebuild_however_large_the_filter() {
    let (server, client) = plain();
    let filter = client.create("f", Settings::new().capacity(4_000_000).shards(2)).unwrap();
    let state = &names(&server, "*:state")[0];
    for (recent, needs_rebuild) in [("100000", false), ("100001", true)] {
        server.call::<()>(&["HSET", state, "keys", "2000000", "recent", recent]);
        assert_eq!(filter.needs_rebuild().unwrap(), needs_rebuild);
    }
}

#[test]
fn the_removals_of_several_shards_are_copied_side_by_side() {
    let (server, client) = plain();
    let filter = client.create("f", settings()).unwrap();
    let mut build = filter.rebuild().unwrap();
    build.insert_many(&keys(0..200)).unwrap();
    filter.remove_many(&keys(0..100)).unwrap();
    server.call::<()>(&[
        "CONFIG",
        "SET",
        "slowlog-log-slower-than",
        "0",
        "slowlog-max-len",
        "9999",
    ]);
    build.finish().unwrap();
    let log: Vec<redis::Value> = server.call(&["SLOWLOG", "GET", "9999"]);
    let log: Vec<_> = log.iter().rev().map(|command| format!("{command:?}")).collect();
    let first_write = log.iter().position(|command| command.contains("staged:keep")).unwrap();
    assert_eq!(log[..first_write].iter().filter(|command| command.contains("HSCAN")).count(), 4);
    assert_eq!(filter.contains_many(&keys(0..200)).unwrap(), [[false; 100], [true; 100]].concat());
}
