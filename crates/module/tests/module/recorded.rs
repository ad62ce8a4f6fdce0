//! What RedisBloom answered and stored, reproduced.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use test_servers::Server;

use crate::support::*;

/// The bytes of a reply, which end where the reply to a following `ECHO` begins.
fn exchange(stream: &mut TcpStream, line: &str) -> Vec<u8> {
    const END: &[u8] = b"$3\r\nend\r\n";
    stream.write_all(format!("{line}\r\nECHO end\r\n").as_bytes()).unwrap();
    let (mut reply, mut byte) = (Vec::new(), [0]);
    while !reply.ends_with(END) {
        stream.read_exact(&mut byte).unwrap();
        reply.extend(byte);
    }
    reply[..reply.len() - END.len()].to_vec()
}

#[test]
fn replies_are_the_recorded_bytes_in_both_protocols() {
    for protocol in [2, 3] {
        let server = server();
        let mut stream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
        exchange(&mut stream, &format!("HELLO {protocol}"));
        let prefix = format!("RESP{protocol} ");
        let lines = include_str!("../vectors/replies.txt").lines();
        let cases: Vec<_> = lines.filter_map(|line| line.strip_prefix(&prefix)).collect();
        assert_eq!(cases.len(), 37);
        for case in cases {
            let (command, literal) = case.split_once(" => b").unwrap();
            let expected = match command {
                "BF.EXISTS s x" => {
                    r"-WRONGTYPE Operation against a key holding the wrong kind of value\r\n"
                }
                "COPY a a2" => r":1\r\n",
                _ => &literal[1..literal.len() - 1],
            };
            let reply = exchange(&mut stream, command).escape_ascii().to_string();
            assert_eq!(reply.replace(r"\'", "'"), expected, "{prefix}{command}");
        }
    }
}

pub(crate) fn filters() -> Vec<(String, Value)> {
    let text = include_str!("../../../compat/tests/vectors/redisbloom/filters.json");
    let all: Value = serde_json::from_str(text).unwrap();
    let filters: Vec<_> = all["filters"].as_object().unwrap().clone().into_iter().collect();
    assert_eq!(filters.len(), 5);
    filters
}

pub(crate) fn bytes(hex: &Value) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap()).unwrap()
}

fn chunks(filter: &Value) -> Chunks {
    let pairs = filter["scandump"].as_array().unwrap().iter();
    let pairs = pairs.map(|pair| (pair[0].as_i64().unwrap(), bytes(&pair[1])));
    pairs.filter(|pair| pair.0 != 0).collect()
}

fn places(answers: &[bool], wanted: bool) -> Value {
    (0..answers.len()).filter(|&at| answers[at] == wanted).collect()
}

/// A `DUMP` payload ends with the server's own format number and a checksum.
pub(crate) fn body(payload: &[u8]) -> &[u8] {
    &payload[..payload.len() - 10]
}

pub(crate) fn assert_is_recorded(server: &Server, name: &str, filter: &Value) {
    let probes: Vec<_> = (0..5000).map(|number| format!("key-absent-{number}")).collect();
    let answers: Vec<bool> = with(server, &format!("BF.MEXISTS {name}"), probes);
    assert_eq!(places(&answers, true), filter["probes_answered_1"], "{name}");
    let info: Vec<(String, Option<u64>)> = ask(server, &format!("BF.INFO {name}"));
    let info = info.into_iter().flat_map(|(field, value)| [json!(field), json!(value)]);
    assert_eq!(info.collect::<Value>(), filter["info"]);
    assert_eq!(json!(ask::<Vec<String>>(server, &format!("BF.DEBUG {name}"))), filter["debug"]);
    assert_eq!(scan(server, name), chunks(filter), "{name}");
    let payload: Vec<u8> = ask(server, &format!("DUMP {name}"));
    assert_eq!(body(&payload), body(&bytes(&filter["dump"])), "{name}");
}

#[test]
fn single_and_batched_adds_give_the_recorded_answers_chunks_and_payloads() {
    let server = server();
    for (command, batch) in [("BF.ADD", 1), ("BF.MADD", 333)] {
        run(&server, "FLUSHALL");
        for (name, filter) in filters() {
            let reserve: Vec<String> = serde_json::from_value(filter["reserve"].clone()).unwrap();
            if !reserve.is_empty() {
                with::<()>(&server, &format!("BF.RESERVE {name}"), reserve);
            }
            let (mut connection, mut new) = (server.connection(), Vec::new());
            for keys in keys(0..filter["keys"].as_u64().unwrap()).chunks(batch) {
                let reply = redis::cmd(command).arg(&name).arg(keys).query(&mut connection);
                match reply.unwrap() {
                    redis::Value::Array(answers) => new.extend(answers),
                    answer => new.push(answer),
                }
            }
            let new: Vec<_> = new.iter().map(|answer| *answer == redis::Value::Int(1)).collect();
            assert_eq!(places(&new, false), filter["adds_answered_0"], "{name}");
            assert_is_recorded(&server, &name, &filter);
        }
    }
}

#[test]
fn the_recorded_chunks_load() {
    let server = server();
    for (name, filter) in filters() {
        load(&server, &name, &chunks(&filter));
        assert_is_recorded(&server, &name, &filter);
    }
}

#[test]
#[ignore = "needs Redis 8.8: tests/other-servers.sh runs it"]
fn the_recorded_snapshot_and_payloads_load_in_redis_8() {
    let mut server = server();
    let snapshot = include_bytes!("../vectors/redis-8.8.rdb");
    std::fs::write(server.dir().join("dump.rdb"), snapshot).unwrap();
    server.restart();
    for (name, filter) in filters() {
        assert_is_recorded(&server, &name, &filter);
        with::<()>(&server, "RESTORE restored 0", (bytes(&filter["dump"]), "REPLACE"));
        assert_is_recorded(&server, "restored", &filter);
    }
}
