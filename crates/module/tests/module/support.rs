//! What the tests share.

use std::ops::Range;
use std::path::Path;

use redis::{FromRedisValue, RedisResult, ToRedisArgs};
use test_servers::{Launcher, Server, our_module, wait_until};

pub(crate) type Chunks = Vec<(i64, Vec<u8>)>;

/// Where `tests/setup.sh` leaves the clients.
pub(crate) fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// `words` follow the module's path: its load arguments first, then any settings of the server.
pub(crate) fn launcher(words: &str) -> Launcher {
    Launcher::new().module(our_module()).args(words.split_whitespace())
}

pub(crate) fn server() -> Server {
    launcher("").server()
}

/// Runs the words of `line`, followed by `more`.
pub(crate) fn try_with<T: FromRedisValue>(
    server: &Server,
    line: &str,
    more: impl ToRedisArgs,
) -> RedisResult<T> {
    let words: Vec<_> = line.split(' ').collect();
    redis::cmd(words[0]).arg(&words[1..]).arg(more).query(&mut server.connection())
}

#[track_caller]
pub(crate) fn with<T: FromRedisValue>(server: &Server, line: &str, more: impl ToRedisArgs) -> T {
    try_with(server, line, more).expect(line)
}

#[track_caller]
pub(crate) fn ask<T: FromRedisValue>(server: &Server, line: &str) -> T {
    with(server, line, None::<&str>)
}

/// Runs commands that are separated by semicolons.
#[track_caller]
pub(crate) fn run(server: &Server, lines: &str) {
    for line in lines.split("; ") {
        ask::<()>(server, line);
    }
}

#[track_caller]
pub(crate) fn assert_refused(server: &Server, line: &str, more: impl ToRedisArgs, reason: &str) {
    let error = try_with::<()>(server, line, more).expect_err(line).to_string();
    assert!(error.contains(reason), "{line}: {error}");
}

pub(crate) fn keys(numbers: Range<u64>) -> Vec<String> {
    numbers.map(|number| format!("key-{number}")).collect()
}

pub(crate) fn add(server: &Server, name: &str, numbers: Range<u64>) {
    with::<Vec<bool>>(server, &format!("BF.MADD {name}"), keys(numbers));
}

#[track_caller]
pub(crate) fn assert_holds(server: &Server, name: &str, numbers: Range<u64>) {
    let found: Vec<bool> = with(server, &format!("BF.MEXISTS {name}"), keys(numbers.clone()));
    assert!(found == vec![true; numbers.count()], "{name} misses a key");
}

pub(crate) fn scan(server: &Server, name: &str) -> Chunks {
    let mut chunks = Chunks::new();
    loop {
        let iterator = chunks.last().map_or(0, |chunk| chunk.0);
        match ask(server, &format!("BF.SCANDUMP {name} {iterator}")) {
            (0, _) => return chunks,
            chunk => chunks.push(chunk),
        }
    }
}

pub(crate) fn load(server: &Server, name: &str, chunks: &[(i64, Vec<u8>)]) {
    for chunk in chunks {
        with::<()>(server, &format!("BF.LOADCHUNK {name}"), chunk);
    }
}

/// Covers every key's name, expiry, fields and bits.
pub(crate) fn digest(server: &Server) -> String {
    ask(server, "DEBUG DIGEST")
}

pub(crate) fn number(server: &Server, field: &str) -> u64 {
    server.info(field).expect(field).parse().unwrap()
}

pub(crate) fn rewrite_aof(server: &Server) {
    run(server, "BGREWRITEAOF");
    wait_until("the AOF is rewritten", || number(server, "aof_rewrite_in_progress") == 0);
    assert_eq!(server.info("aof_last_bgrewrite_status").unwrap(), "ok");
}

/// False for Redis 7.0 and for Valkey, which reports 7.2.
pub(crate) fn is_redis_8(server: &Server) -> bool {
    !server.info("redis_version").unwrap().starts_with("7.")
}

/// Each on the key `b`. The first five write.
pub(crate) const EVERY_COMMAND: [&str; 11] = [
    "BF.RESERVE b 0.1 10",
    "BF.ADD b x",
    "BF.MADD b x y",
    "BF.INSERT b ITEMS x y",
    "BF.LOADCHUNK b 2 x",
    "BF.EXISTS b x",
    "BF.MEXISTS b x y",
    "BF.CARD b",
    "BF.INFO b",
    "BF.DEBUG b",
    "BF.SCANDUMP b 0",
];
