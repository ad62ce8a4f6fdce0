//! Real clients. `tests/setup.sh` says where they come from.

use std::process::Command;

use bloomline_redis::{Blocking, Settings, ShardKind};

use crate::support::*;

fn assert_drives_a_server(client: &mut Command) {
    let server = server();
    let output = client.arg(server.url()).output().expect("scripts/test installs the client");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(server.info("cmdstat_bf.loadchunk").is_some());
}

#[test]
fn redis_py_works() {
    let mut python = Command::new(target().join("redis-py/bin/python"));
    assert_drives_a_server(python.arg("tests/clients/redis_py.py"));
}

#[test]
fn redissons_native_filter_works() {
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(target().join("redisson/*"));
    assert_drives_a_server(java.arg("tests/clients/Native.java"));
}

#[test]
fn the_sharded_filter_runs_on_a_cluster_and_survives_a_failover() {
    let mut cluster = launcher("").cluster(3, 1);
    let client = Blocking::connect(&cluster.url()).unwrap();
    let filter = client.create("seen", Settings::new().capacity(10_000).shards(6)).unwrap();
    // Three times the capacity, so that every shard grows.
    let (members, strangers) = (keys(0..30_000), keys(30_000..60_000));
    filter.insert_many(&members).unwrap();
    assert_eq!(filter.stats().unwrap().kind, ShardKind::Bf);
    assert!(cluster.primaries().iter().all(|node| node.info("cmdstat_bf.insert").is_some()));

    cluster.catch_up();
    cluster.fail_over(1);
    let passed = |keys: &[String]| {
        filter.contains_many(keys).unwrap().into_iter().filter(|&found| found).count()
    };
    assert_eq!(passed(&members), members.len());
    // 1% of the strangers, and four standard deviations.
    assert!(passed(&strangers) <= 372);
}
