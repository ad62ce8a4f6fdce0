//! Replicas and clusters.

use redis::Value;
use test_servers::Server;

use crate::support::*;

/// A replica whose every default differs from its primary's, and that stops on an error.
fn pair(settings: &str) -> (Server, Server) {
    let primary = server();
    let replica = primary.replica(&launcher(&format!(
        "ERROR_RATE 0.2 INITIAL_SIZE 9 bf-expansion-factor 5 \
         --propagation-error-behavior panic {settings}"
    )));
    (primary, replica)
}

#[track_caller]
fn assert_in_step(primary: &Server, replica: &Server) {
    replica.catch_up_with(primary);
    assert_eq!(digest(replica), digest(primary));
    assert_eq!(number(primary, "sync_full"), 1);
}

#[test]
fn a_replica_builds_with_its_primarys_defaults() {
    let (primary, replica) = pair("");
    run(&primary, "BF.ADD a x; BF.INSERT b ITEMS x y; BF.INSERT c NONSCALING ITEMS x");
    run(&primary, "BF.RESERVE d 0.1 10; BF.RESERVE e 0.1 10 NONSCALING");
    run(&primary, "BF.RESERVE f 0.0123456789012345678 10 EXPANSION 0; BF.RESERVE g 1e-300 1");
    run(&primary, "BF.INSERT h EXPANSION 7 NONSCALING ERROR 0.9 ITEMS x");
    with::<()>(&primary, "EVAL", ("return redis.call('BF.ADD', KEYS[1], 'x')", 1, "i"));
    add(&primary, "j", 0..1000);
    assert_in_step(&primary, &replica);
    assert_holds(&replica, "j", 0..1000);
    assert_refused(&replica, "BF.ADD j", "x", "read only replica");
}

#[test]
fn a_replica_follows_a_chunked_restore_even_if_it_joins_halfway() {
    let (primary, replica) = pair("");
    add(&primary, "whole", 0..1000);
    let chunks = scan(&primary, "whole");
    load(&primary, "copy", &chunks[..2]);
    assert_in_step(&primary, &replica);
    let late = primary.replica(&launcher("--repl-diskless-load swapdb"));
    assert_refused(&late, "BF.EXISTS copy", "key-999", "half loaded");
    load(&primary, "copy", &chunks[2..]);
    for replica in [replica, late] {
        replica.catch_up_with(&primary);
        assert_holds(&replica, "copy", 0..1000);
    }
}

#[test]
fn a_batch_that_half_succeeds_reaches_a_replica_as_far_as_it_went() {
    let (primary, replica) = pair("");
    run(&primary, "BF.RESERVE full 0.001 10 NONSCALING");
    run(&primary, "BF.RESERVE starved 0.001 500 EXPANSION 30000; CONFIG SET maxmemory 20mb");
    for (name, reason) in [("full", "filter is full"), ("starved", "problem inserting")] {
        let mut connection = primary.connection();
        let reply = redis::cmd("BF.MADD").arg(name).arg(keys(0..600)).get_packed_command();
        let reply = redis::ConnectionLike::req_packed_command(&mut connection, &reply).unwrap();
        let Value::Array(answers) = reply else { panic!("{reply:?}") };
        assert!(format!("{:?}", answers.last()).contains(reason), "{answers:?}");
        assert_in_step(&primary, &replica);
        assert_holds(&replica, name, 0..answers.len() as u64 - 1);
    }
}

#[test]
fn a_replica_takes_what_its_own_maxmemory_would_refuse() {
    let (primary, replica) = pair("--maxmemory 6mb --replica-ignore-maxmemory no");
    run(&primary, "BF.RESERVE large 0.01 5000000");
    assert_in_step(&primary, &replica);
    // Once over its limit, a replica that heeds it refuses every write itself.
    run(&replica, "CONFIG SET replica-ignore-maxmemory yes");
    run(&primary, "BF.ADD large x; COPY large copy");
    assert_in_step(&primary, &replica);
}

#[test]
fn a_writable_replica_follows_a_copy_that_its_own_maxmemory_would_refuse() {
    let (primary, replica) =
        pair("--replica-read-only no --maxmemory 12mb --replica-ignore-maxmemory no");
    run(&primary, "BF.RESERVE large 0.01 5000000; BF.ADD large x; COPY large copy");
    assert_in_step(&primary, &replica);
}

#[test]
fn a_cluster_routes_each_command_by_its_key_and_moves_filters() {
    let cluster = launcher("").cluster(2, 0);
    let [home, other] = cluster.primaries() else { unreachable!() };
    let slot = cluster.slot("b");
    add(home, "b", 0..1000);
    for line in EVERY_COMMAND {
        assert_refused(other, line, None::<&str>, &format!("{slot} 127.0.0.1:{}", home.port()));
    }
    cluster.move_slot(slot, 0, 1, || {});
    assert_holds(other, "b", 0..1000);
}
