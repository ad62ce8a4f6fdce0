//! `bench/run module [targets] [width] [KEYS...] [MODULE...]`: server CPU for each key, beside the
//! server's floor.
//!
//! A MODULE is the path of another module that reads RedisBloom's chunks. The server is
//! `redis-server`, or the one that `BLOOMLINE_TEST_SERVER` names.

mod arrival;
mod load;
mod others;
mod targets;
mod width;

use std::{env, fs};

const PARTS: [&str; 2] = ["targets", "width"];

fn main() {
    let words = env::args().skip(1).filter(|arg| arg.parse::<f64>().is_err());
    let (parts, paths): (Vec<_>, Vec<_>) = words.partition(|word| PARTS.contains(&word.as_str()));
    let runs = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    let mut modules = vec![("bloomline".to_owned(), test_servers::our_module())];
    modules.extend(paths.iter().map(|path| (path.clone(), fs::canonicalize(path).expect(path))));
    if runs("targets") {
        for size in harness::sizes(&[1_000_000, 100_000_000]) {
            targets::race(size, &modules);
        }
    }
    for (name, path) in modules.iter().filter(|_| runs("width")) {
        let server = test_servers::Launcher::new().module(path).server();
        width::race(name, &server);
        others::race(name, &server);
    }
}
