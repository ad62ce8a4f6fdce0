//! Snapshots and the append-only file.

use std::fs;

use test_servers::Server;

use crate::support::*;

const PLAIN_AOF: &str = "--appendonly yes --appendfsync always --aof-use-rdb-preamble no";

fn fill(server: &Server) {
    run(server, "BF.RESERVE fixed 0.001 500 NONSCALING; BF.RESERVE empty 0.01 10");
    add(server, "fixed", 0..400);
    add(server, "grown", 0..2000);
    run(server, "EXPIRE grown 1000");
}

fn assert_survives_restart(server: &mut Server) {
    let before = digest(server);
    server.restart();
    assert_eq!(digest(server), before);
}

#[test]
fn a_snapshot_keeps_every_filter() {
    let mut server = server();
    fill(&server);
    run(&server, "SAVE");
    assert_survives_restart(&mut server);
    assert_holds(&server, "grown", 0..2000);
    let before = digest(&server);
    add(&server, "grown", 2000..5000);
    assert_holds(&server, "grown", 0..5000);
    assert_ne!(digest(&server), before);
}

#[test]
fn the_aof_replays_under_other_defaults() {
    let mut server = launcher(PLAIN_AOF).server();
    let prefix = if is_redis_8(&server) { "bf-" } else { "bf." };
    run(&server, &format!("CONFIG SET {prefix}initial-size 7 {prefix}expansion-factor 3"));
    fill(&server);
    assert_survives_restart(&mut server);
    assert!(ask::<Vec<String>>(&server, "BF.DEBUG grown")[2].contains("capacity:21 "));
}

#[test]
fn a_rewritten_aof_replays_from_chunks_of_a_megabyte() {
    let mut server = launcher(PLAIN_AOF).server();
    fill(&server);
    run(&server, "BF.RESERVE large 0.01 3000000");
    add(&server, "large", 0..1000);
    rewrite_aof(&server);
    let files = fs::read_dir(server.dir().join("appendonlydir")).unwrap();
    let files = files.map(|file| fs::read(file.unwrap().path()).unwrap());
    let base = files.max_by_key(Vec::len).unwrap();
    assert_eq!(String::from_utf8_lossy(&base).matches("\r\n$1048576\r\n").count(), 3);
    add(&server, "large", 1000..2000);
    assert_survives_restart(&mut server);
    assert_holds(&server, "large", 0..2000);
}

#[test]
fn the_aof_replays_what_maxmemory_would_now_refuse() {
    let mut server = launcher(&format!("{PLAIN_AOF} --maxmemory 4mb")).server();
    run(&server, "CONFIG SET maxmemory 0; BF.RESERVE large 0.01 5000000; BF.ADD large x");
    assert_survives_restart(&mut server);
}

#[test]
fn a_restore_that_was_cut_off_spoils_no_file_and_can_be_finished() {
    for (settings, sent) in [("", 1), ("", 3), (PLAIN_AOF, 1), (PLAIN_AOF, 3)] {
        let mut server = launcher(settings).server();
        fill(&server);
        let chunks = scan(&server, "grown");
        load(&server, "half", &chunks[..sent]);
        if settings.is_empty() {
            run(&server, "SAVE")
        } else {
            rewrite_aof(&server)
        }
        assert_survives_restart(&mut server);
        assert_holds(&server, "grown", 0..2000);
        assert_refused(&server, "BF.EXISTS half", "key-1999", "half loaded");
        load(&server, "half", &chunks[sent..]);
        assert_holds(&server, "half", 0..2000);
        assert_eq!(scan(&server, "half"), chunks);
    }
}

#[test]
fn a_filter_longer_than_any_argument_moves_in_chunks() {
    let (from, to) = (server(), launcher("--proto-max-bulk-len 16mb").server());
    run(&from, "BF.RESERVE large 0.01 15000000");
    add(&from, "large", 0..5000);
    let chunks = scan(&from, "large");
    let lens: Vec<_> = chunks.iter().map(|chunk| chunk.1.len()).collect();
    assert_eq!(lens[..2], [73, 16 << 20]);
    load(&to, "large", &chunks);
    assert_holds(&to, "large", 0..5000);
    assert_eq!(digest(&to), digest(&from));
}
