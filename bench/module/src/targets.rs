//! Batches and single keys, on addresses at 1%.

use std::fs;
use std::path::{Path, PathBuf};

use bloomline_compat::redisbloom::{Chain, Header, Reserve};
use harness::keys;
use test_servers::Launcher;

use crate::arrival::{Arrival, reload};
use crate::load::{BATCHES, Load, Shape, cell};

/// From this size up, only batches are timed, and on pages of each kind.
const LARGE: u64 = 20_000_000;

/// Keys left out of the filter, for the timed adds.
const ROOM: u64 = 252_000;

/// Each with the keys that a round sends.
const SHAPES: [(&str, Shape, usize); 3] = [
    ("1,000 keys a call", BATCHES, 200_000),
    ("one key, 100 calls a trip", Shape { keys_per_call: 1, calls_per_trip: 100 }, 50_000),
    ("one key, one call a trip", Shape { keys_per_call: 1, calls_per_trip: 1 }, 2_000),
];

pub(crate) fn race(size: u64, modules: &[(String, PathBuf)]) {
    assert!(size > ROOM, "a filter needs more than {ROOM} keys");
    let chain = filled(size);
    let (loads, rate) = loads(size, chain.try_clone().unwrap());
    let start = |path: &Path| Launcher::new().module(path).server();
    let mut servers: Vec<_> =
        modules.iter().map(|(name, path)| (name.clone(), start(path), Arrival::Chunks)).collect();
    let shapes = if size < LARGE { &SHAPES[..] } else { &SHAPES[..1] };
    if size >= LARGE {
        reload(&servers[0].1, &chain, &Arrival::Chunks);
        servers[0].1.call::<()>(&["CONFIG", "SET", "rdbcompression", "no"]);
        let payload = Arrival::Payload(servers[0].1.call(&["DUMP", "filter"]));
        for (name, arrival) in [("restored", payload), ("after a fork", Arrival::Forked)] {
            servers.push((format!("bloomline, {name}"), start(&modules[0].1), arrival));
        }
    }

    let mut costs = vec![vec![[f64::INFINITY; 4]; shapes.len()]; servers.len()];
    for _ in 0..if size < LARGE { 25 } else { 7 } {
        for ((_, server, arrival), costs) in servers.iter().zip(&mut costs) {
            reload(server, &chain, arrival);
            for (load, best) in loads.as_flattened().iter().zip(costs.as_flattened_mut()) {
                *best = best.min(load.cost(server));
            }
        }
    }

    let version = |field| servers[0].1.info(field);
    let title = format!(
        "{size} keys, {:.2} bits a key, {:.2}% false positives, server {}: ns of CPU a key",
        chain.layers()[0].header().bits as f64 / size as f64,
        rate * 100.0,
        version("valkey_version").or(version("redis_version")).unwrap()
    );
    harness::header(&title, &["Calls", "Module", "Floor", "No filter", "Lookup", "Add"]);
    for (at, (shape, ..)) in shapes.iter().enumerate() {
        for ((name, ..), costs) in servers.iter().zip(&costs) {
            let [add, floor, empty, lookup] = costs[at];
            let cells = [empty, lookup, add].map(|cost| cell(cost, floor));
            println!("| {shape} | {name} | {floor:.0} | {} |", cells.join(" | "));
        }
    }
}

/// For each shape adds, the floor, lookups in no filter and lookups, with the answers of `chain`
/// in that order; and the share of strangers that passed.
fn loads(size: u64, mut chain: Chain) -> ([[Load; 4]; SHAPES.len()], f64) {
    let (mut next, mut rate) = (size - ROOM, None);
    let loads = SHAPES.map(|(_, shape, count)| {
        let [floor, lookup, add] = match shape.keys_per_call {
            1 => ["SISMEMBER", "BF.EXISTS", "BF.ADD"],
            _ => ["SMISMEMBER", "BF.MEXISTS", "BF.MADD"],
        };
        let added = keys::lines(next..next + count as u64, keys::address);
        next += count as u64;
        let asked = keys::lines(keys::queries(next, count as u64), keys::address);
        let (added, asked) = (keys::split(&added), keys::split(&asked));

        let (mut new, mut found) = (vec![false; count], vec![false; count]);
        chain.add_many(&added, &mut new).unwrap();
        chain.contains_many(&asked, &mut found);
        rate.get_or_insert(harness::measured_rate("the chain", &found));
        [
            Load::new([add, "filter"], shape, &added, &new),
            Load::new([floor, "missing"], shape, &asked, &vec![false; count]),
            Load::new([lookup, "missing"], shape, &asked, &vec![false; count]),
            Load::new([lookup, "filter"], shape, &asked, &found),
        ]
    });
    (loads, rate.unwrap())
}

/// A filter at 1% with all but [`ROOM`] of its keys. It is kept on disk, being slow to fill.
fn filled(size: u64) -> Chain {
    let path = |part: &str| harness::shell::scratch().join(format!("module-{size}.{part}"));
    if let (Ok(header), Ok(bits)) = (fs::read(path("header")), fs::read(path("bits"))) {
        let mut chain = Chain::from_header(&Header::decode(&header).unwrap()).unwrap();
        chain.load_chunk(1 + bits.len() as u64, &bits).unwrap();
        return chain;
    }
    let mut chain = Chain::new(Reserve { capacity: size, ..Reserve::default() }).unwrap();
    for first in (0..size - ROOM).step_by(10_000) {
        let text = keys::lines(first..(size - ROOM).min(first + 10_000), keys::address);
        let keys = keys::split(&text);
        chain.add_many(&keys, &mut vec![false; keys.len()]).unwrap();
    }
    fs::write(path("bits"), chain.layers()[0].bytes()).unwrap();
    fs::write(path("header"), chain.header().encode()).unwrap();
    chain
}
