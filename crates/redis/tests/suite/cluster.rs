//! Three primaries, with slots that move and nodes that die.

use std::time::Duration;

use bloomline_redis::{Codec, Error, Settings, ShardKind};
use test_servers::Launcher;

use crate::support::{
    assert_fails, assert_holds, connect, count, keys, launcher, meanwhile, names,
};

const PATIENCE: Duration = Duration::from_secs(60);

fn no_key_is_missed_while_slots_move_or_after_a_failover(kind: ShardKind) {
    let mut cluster = launcher(kind).cluster(3, 1);
    let client = connect(&cluster.url(), PATIENCE);
    let settings = Settings::new().capacity(500_000).rate(1e-6).shards(6);
    let filter = client.create("f", settings).unwrap();
    let java = client.create_redisson("r", Codec::String, 500_000, 1e-9).unwrap();
    filter.allow_many(&["boss"]).unwrap();
    assert_eq!(filter.stats().unwrap().kind, kind);

    let step = |round: usize| {
        let (batch, mut new) = (keys(20 * round..20 * round + 20), [false; 20]);
        filter.insert_each(&batch, &mut new).unwrap();
        assert_eq!(new, [true; 20]);
        java.insert_each(&batch, &mut new).unwrap();
        assert_eq!(new, [true; 20]);
        assert_holds(&filter, &[batch, keys(0..20)].concat());
        assert!(java.contains("key-0").unwrap());
    };
    let rounds = meanwhile(step, || {
        for from in 0..3 {
            let node = &cluster.nodes[from];
            let mut slots: Vec<_> = names(node, "*").iter().map(|key| cluster.slot(key)).collect();
            slots.sort_unstable();
            slots.dedup();
            for slot in slots {
                // The node that takes the slot must also be taught the scripts.
                cluster.nodes[(from + 1) % 3].call::<()>(&["SCRIPT", "FLUSH"]);
                let pause = || std::thread::sleep(Duration::from_millis(40));
                cluster.move_slot(slot, from, (from + 1) % 3, pause);
            }
        }
    });
    let added = keys(0..20 * rounds);
    assert_holds(&filter, &added);

    // Every key has ended on the first node, which is also the one that the URL names.
    cluster.catch_up();
    meanwhile(|_| assert_holds(&filter, &added[..20]), || cluster.fail_over(0));
    assert_holds(&filter, &added);
    assert_eq!(count(&java.contains_many(&added).unwrap()), added.len());
    let (mut list, more) = (filter.extend().unwrap(), keys(1_000_000..1_005_000));
    list.insert_many(&more).unwrap();
    list.finish().unwrap();
    assert_holds(&filter, &more[..500]);
    assert!(filter.insert("boss").unwrap() && !filter.contains("boss").unwrap());
    let mut build = filter.rebuild().unwrap();
    build.insert_many(&[&added[..], &more].concat()).unwrap();
    assert_holds(&build.finish().unwrap(), &added);
}

#[test]
fn bitmap_shards_outlast_moves_and_a_failover() {
    no_key_is_missed_while_slots_move_or_after_a_failover(ShardKind::Bitmap);
}

#[test]
fn bf_shards_outlast_moves_and_a_failover() {
    no_key_is_missed_while_slots_move_or_after_a_failover(ShardKind::Bf);
}

#[test]
fn any_name_spreads_over_the_nodes_and_a_dead_node_is_named() {
    let mut cluster = Launcher::new().cluster(3, 0);
    let client = connect(&cluster.url(), PATIENCE);
    for name in ["plain", "{a}b", "a{}b", "a{b", "a}b", "", "布隆 *\n"] {
        let filter = client.create(name, Settings::new().shards(12)).unwrap();
        filter.insert_many(&keys(0..200)).unwrap();
        assert_holds(&filter, &keys(0..200));
        for node in &cluster.nodes {
            assert!((3..=5).contains(&names(node, "*:bits").len()), "{name}");
        }
        filter.delete().unwrap();
    }
    let java = |name| client.create_redisson(name, Codec::String, 100, 0.01);
    assert!(java("{a}b").unwrap().rename("{a}c").unwrap().insert("a").unwrap());
    assert!(matches!(java("a{}b"), Err(Error::Slots { .. })));
    assert!(matches!(java("b").unwrap().rename("c"), Err(Error::Slots { .. })));

    for node in &cluster.nodes {
        node.call::<()>(&["CONFIG", "SET", "requirepass", "s3cret"]);
    }
    let url = cluster.url().replace("//", "//:s3cret@");
    connect(&url, PATIENCE).create("f", Settings::new().shards(12)).unwrap();
    let filter = connect(&url, Duration::from_secs(2)).open("f").unwrap();
    filter.insert_many(&keys(0..200)).unwrap();
    cluster.nodes[1].kill();
    let dead = format!("127.0.0.1:{} failed on the key f:", cluster.nodes[1].port());
    assert_fails(filter.contains_many(&keys(0..200)), &dead);
}
