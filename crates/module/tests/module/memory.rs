//! Memory that is counted, and memory that cannot be had.

use test_servers::wait_until;

use crate::support::*;

const NO_MEMORY: &str = "Insufficient memory to create filter";
const NONE: Option<&str> = None;

#[test]
fn memory_usage_is_what_the_server_counts_and_deleting_frees_it() {
    let server = server();
    let start = number(&server, "used_memory");
    run(&server, "BF.RESERVE large 0.01 20000000");
    let usage: u64 = ask(&server, "MEMORY USAGE large");
    assert!(usage >= ask::<(u64,)>(&server, "BF.INFO large SIZE").0);
    assert!((number(&server, "used_memory") - start).abs_diff(usage) < 500_000);
    run(&server, "UNLINK large");
    wait_until("the filter is freed", || number(&server, "lazyfreed_objects") == 1);
    assert!(number(&server, "used_memory") < start + 500_000);
}

#[test]
fn a_new_filter_is_empty_even_in_memory_that_was_used_before() {
    let server = server();
    for _ in 0..3 {
        run(&server, "DEL f; BF.RESERVE f 0.01 1000");
        assert!(scan(&server, "f")[1].1.iter().all(|&byte| byte == 0));
        add(&server, "f", 0..1000);
    }
}

#[test]
fn no_command_takes_the_server_past_maxmemory() {
    let server = server();
    run(&server, "BF.RESERVE large 0.01 10000000; CONFIG SET maxmemory 25mb");
    let header: (i64, Vec<u8>) = ask(&server, "BF.SCANDUMP large 0");
    assert_refused(&server, "BF.RESERVE more 0.01 10000000", NONE, NO_MEMORY);
    assert_refused(&server, "BF.INSERT more CAPACITY 10000000 ITEMS x", NONE, NO_MEMORY);
    assert_refused(&server, "BF.LOADCHUNK more", header, NO_MEMORY);
    assert_refused(&server, "COPY large more", NONE, "failed to copy");
    assert_eq!(ask::<u64>(&server, "DBSIZE"), 1);
    assert!(server.log().contains("refused 13784696 bytes"), "{}", server.log());
    run(&server, "BF.RESERVE fits 0.01 2000000; CONFIG SET maxmemory 1mb");
    for line in &EVERY_COMMAND[..5] {
        assert_refused(&server, line, NONE, "maxmemory");
    }
    assert!(!ask::<bool>(&server, "BF.EXISTS large x"));
}

#[test]
fn a_filter_that_cannot_grow_keeps_its_keys_and_grows_once_it_can() {
    let server = launcher("--maxmemory 20mb").server();
    run(&server, "BF.RESERVE f 1e-6 500 EXPANSION 20000");
    add(&server, "f", 0..500);
    assert_refused(&server, "BF.ADD f more", NONE, "problem inserting into filter");
    assert_holds(&server, "f", 0..500);
    run(&server, "CONFIG SET maxmemory 0");
    assert!(ask::<bool>(&server, "BF.ADD f more"));
}

#[test]
fn eviction_makes_room_but_not_for_a_filter_that_could_never_fit() {
    let server = launcher("--maxmemory 25mb --maxmemory-policy allkeys-lru").server();
    run(&server, "BF.RESERVE a 0.01 10000000");
    assert_refused(&server, "BF.RESERVE huge 0.01 100000000", NONE, NO_MEMORY);
    assert_eq!(number(&server, "evicted_keys"), 0);
    run(&server, "BF.RESERVE b 0.01 10000000");
    wait_until("a filter is evicted", || number(&server, "evicted_keys") > 0);
}

#[test]
fn a_header_that_claims_more_than_the_machine_has_is_refused() {
    let server = server();
    run(&server, "BF.RESERVE f 0.01 10");
    let (_, mut header): (i64, Vec<u8>) = ask(&server, "BF.SCANDUMP f 0");
    // The layer's bytes and bits: 16 TiB, which the address space would hold.
    header[20..36].copy_from_slice([1u64 << 44, 1 << 47].map(u64::to_le_bytes).as_flattened());
    assert_refused(&server, "BF.LOADCHUNK huge 1", header, NO_MEMORY);
    assert!(server.log().contains("the machine has"), "{}", server.log());
}

#[cfg(target_os = "linux")]
#[test]
fn huge_pages_are_asked_for_only_while_a_large_layer_lives() {
    let server = server();
    let advised = || {
        let maps = std::fs::read_to_string(format!("/proc/{}/smaps", server.pid())).unwrap();
        maps.lines().filter(|line| line.starts_with("VmFlags") && line.contains(" hg")).count()
    };
    let before = advised();
    run(&server, "BF.RESERVE small 0.01 1000000; BF.RESERVE large 0.01 20000000");
    // A kernel built without huge pages refuses the advice.
    let offered = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    assert_eq!(advised(), before + usize::from(offered));
    run(&server, "CONFIG SET lazyfree-lazy-user-del no; DEL large");
    assert_eq!(advised(), before);
}
