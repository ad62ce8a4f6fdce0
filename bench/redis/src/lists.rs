//! Whole lists: the `bloomline` command against Redisson in batches of 1,000.

use harness::shell::{command, output, run};
use harness::{header, keys, seconds};
use test_servers::{Java, Launcher};

use crate::{RATE, list};

pub(crate) fn race(len: u64) {
    let server = Launcher::new().server();
    let (members, asks) = (list("members", 0..len).0, list("asks", keys::queries(len, len)).0);
    let strangers = (0..len).filter(|&at| !keys::is_member(at)).count() as u64;
    let bits_per_key = |pattern: &str| {
        let names: Vec<String> = server.call(&["KEYS", pattern]);
        let bytes: u64 = names.iter().map(|name| server.call::<u64>(&["STRLEN", name])).sum();
        8.0 * bytes as f64 / len as f64
    };

    let mut java = Java::start(&server);
    java.call(&["init", "java", "kryo5", &len.to_string(), &RATE.to_string()]);
    let mut found = String::new();
    let theirs = [
        seconds(|| drop(java.call(&["add", "java", "kryo5", &members, "1000"]))),
        seconds(|| found = java.call(&["contains", "java", "kryo5", &asks, "1000"])),
    ];
    let columns = ["", "build", "ratio", "check", "ratio", "rate", "bits a key"];
    header(&format!("Lists of {len} lines at {RATE}, in seconds"), &columns);
    let row = |name: &str, [build, check]: [f64; 2], found: &str, bits: f64| {
        let passed = found.trim().parse::<u64>().unwrap().checked_sub(len - strangers);
        let rate = 100.0 * passed.expect("every member is found") as f64 / strangers as f64;
        let ratios = [theirs[0] / build, theirs[1] / check];
        println!(
            "| {name} | {build:.2} | {:.0} | {check:.2} | {:.0} | {rate:.3}% | {bits:.2} |",
            ratios[0], ratios[1]
        );
    };
    row("Redisson", theirs, &found, bits_per_key("java"));

    for (name, filter, pattern) in [
        ("--format redisson", "rust --format redisson --codec kryo5", "rust"),
        ("sharded", "sharded", "sharded:*:bits"),
    ] {
        let on = |words: &str| command(&format!("bloomline {words} --redis {}", server.url()));
        let mut printed = Vec::new();
        let ours = [
            seconds(|| run(on(&format!("build {filter} -n {len} -p {RATE}")).arg(&members))),
            seconds(|| printed = output(on(&format!("check {filter} -c")).arg(&asks))),
        ];
        let hits = String::from_utf8(printed).unwrap();
        assert!(pattern != "rust" || hits.trim() == found, "the same bits give the same answers");
        let held = output(on(&format!("check {filter} -c")).arg(&members));
        assert_eq!(held, format!("{len}\n").as_bytes(), "every member is found");
        row(name, ours, &hits, bits_per_key(pattern));
    }
}
