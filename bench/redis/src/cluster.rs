//! One large filter, on three primaries with a replica each.

use bloomline_redis::{Blocking, Settings};
use harness::{header, keys, seconds};
use test_servers::Launcher;

use crate::RATE;

const BATCH: u64 = 10_000;
const QUERIES: u64 = 1_000_000;

pub(crate) fn build(len: u64) {
    let cluster = Launcher::new().args(["--latency-monitor-threshold", "1"]).cluster(3, 1);
    let client = Blocking::connect(&cluster.url()).unwrap();
    let mut build = client.build("big", Settings::new().capacity(len).rate(RATE)).unwrap();
    let mut taking = 0.0;
    for start in (0..len).step_by(BATCH as usize) {
        let text = keys::lines(start..len.min(start + BATCH), keys::address);
        let keys = keys::split(&text);
        taking += seconds(|| build.insert_many(&keys).unwrap());
    }
    let finishing = seconds(|| {
        build.finish().unwrap();
        cluster.catch_up();
    });

    let (filter, mut answers) = (client.open("big").unwrap(), Vec::new());
    let text = keys::lines(keys::queries(len, QUERIES), keys::address);
    let queries = keys::split(&text);
    let asking = seconds(|| {
        queries.chunks(1000).for_each(|keys| answers.extend(filter.contains_many(keys).unwrap()));
    });
    let (rate, stats) = (harness::measured_rate("the cluster", &answers), filter.stats().unwrap());

    header(&format!("{len} keys at {RATE}"), &["", ""]);
    println!("| hashing and spooling the keys | {taking:.1} s |");
    println!("| setting the bits, uploading and replicating | {finishing:.1} s |");
    println!("| shards | {} of kind {} |", stats.shards, stats.kind);
    println!("| bits a key | {:.2} |", 8.0 * stats.bytes as f64 / len as f64);
    println!("| rate, measured | {:.3}% |", 100.0 * rate);
    println!("| rate, from the bits | {:.3}% |", 100.0 * stats.estimated_rate.unwrap_or(f64::NAN));
    println!("| lookups a second, 1,000 a call | {:.0} |", QUERIES as f64 / asking);

    header("Each primary", &["shards", "memory, MB", "slowest command, ms"]);
    for node in cluster.primaries() {
        let shards = node.call::<Vec<String>>(&["KEYS", "*:bits"]).len();
        let bytes: f64 = node.info("used_memory").unwrap().parse().unwrap();
        let events: Vec<Vec<String>> = node.call(&["LATENCY", "LATEST"]);
        let commands = events.iter().filter(|event| event[0].ends_with("command"));
        let slowest = commands.map(|event| event[3].parse::<u64>().unwrap()).max().unwrap_or(0);
        println!("| {shards} | {:.0} | {slowest} |", bytes / 1e6);
    }
}
