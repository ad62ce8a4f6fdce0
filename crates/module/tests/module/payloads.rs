//! Payloads and chunks that are old, cut short or damaged.

use test_servers::Server;

use crate::recorded::{assert_is_recorded, body, bytes, filters};
use crate::support::*;

/// A server that leaves all checking of a payload to the module.
fn trusting_server() -> Server {
    let server = server();
    run(&server, "DEBUG SET-SKIP-CHECKSUM-VALIDATION 1");
    server
}

/// With the format number of Redis 7.0, and no checksum.
fn payload(body: &[u8]) -> Vec<u8> {
    [body, &[10, 0], &[0; 8]].concat()
}

/// A filter of two small layers.
fn sample(server: &Server) -> (Vec<u8>, Chunks) {
    run(server, "BF.RESERVE sample 0.1 4");
    add(server, "sample", 0..10);
    (body(&ask::<Vec<u8>>(server, "DUMP sample")).to_vec(), scan(server, "sample"))
}

/// Whatever was accepted must be safe to use and to save.
fn exercise(server: &Server, name: &str) {
    for command in ["BF.MEXISTS", "BF.MADD"] {
        // A changed capacity may make it full.
        let _ = try_with::<()>(server, &format!("{command} {name}"), keys(0..20));
    }
    run(server, &format!("BF.INFO {name}; BF.DEBUG {name}; MEMORY USAGE {name}"));
}

fn assert_unharmed(server: &Server) {
    let before = digest(server);
    run(server, "DEBUG RELOAD");
    assert_eq!(digest(server), before);
    assert!(!server.log().contains("internal error"), "{}", server.log());
}

#[test]
fn the_recorded_payloads_load() {
    let server = trusting_server();
    for (name, filter) in filters() {
        with::<()>(&server, &format!("RESTORE {name} 0"), payload(body(&bytes(&filter["dump"]))));
        assert_is_recorded(&server, &name, &filter);
    }
}

#[test]
fn an_old_encoding_is_refused_by_name() {
    let server = trusting_server();
    let (mut body, mut chunks) = sample(&server);
    for encoding in 0..4 {
        // The low bits of the type's number, which follows two bytes of framing.
        body[9] = encoding;
        assert_refused(&server, "RESTORE old 0", payload(&body), "Bad data format");
        assert!(
            server.log().contains(&format!("\"old\": RedisBloom's encoding {encoding} is not"))
        );
    }
    // The options, without the flag for a 64-bit hash.
    chunks[0].1[12] = 1;
    assert_refused(&server, "BF.LOADCHUNK old", &chunks[0], "a 32-bit hash");
}

#[test]
fn a_cut_payload_or_header_is_refused() {
    let server = trusting_server();
    let (body, chunks) = sample(&server);
    // The last byte only ends the value, and the server looks for it.
    for len in 10..body.len() - 1 {
        assert_refused(&server, "RESTORE cut 0", payload(&body[..len]), "Bad data format");
    }
    for len in 0..chunks[0].1.len() {
        assert_refused(&server, "BF.LOADCHUNK cut 1", &chunks[0].1[..len], "received bad data");
    }
    assert_eq!(ask::<u64>(&server, "DBSIZE"), 1);
    assert_unharmed(&server);
}

#[test]
fn a_changed_byte_in_a_payload_or_header_harms_nothing() {
    let server = trusting_server();
    run(&server, "CONFIG SET maxmemory 50mb");
    let (body, chunks) = sample(&server);
    let changed = |bytes: &[u8], at: usize, mask: u8| {
        let mut bytes = bytes.to_vec();
        bytes[at] ^= mask;
        bytes
    };
    for mask in [0x01, 0x80] {
        for at in 10..body.len() {
            let (name, payload) = (format!("p{mask}-{at}"), payload(&changed(&body, at, mask)));
            if try_with::<()>(&server, &format!("RESTORE {name} 0"), payload).is_ok() {
                exercise(&server, &name);
            }
        }
        for at in 0..chunks[0].1.len() {
            let (name, header) = (format!("h{mask}-{at}"), changed(&chunks[0].1, at, mask));
            if try_with::<()>(&server, &format!("BF.LOADCHUNK {name} 1"), header).is_ok() {
                load(&server, &name, &chunks[1..]);
                exercise(&server, &name);
            }
        }
    }
    assert!(ask::<u64>(&server, "DBSIZE") > 50, "changes to bits and capacities are accepted");
    assert_unharmed(&server);
}
