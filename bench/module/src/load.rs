//! Requests made up in advance, and what a server spends on them.

use std::io::{Read, Write};
use std::net::TcpStream;

use test_servers::Server;

/// How keys travel.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) keys_per_call: usize,
    pub(crate) calls_per_trip: usize,
}

pub(crate) const BATCHES: Shape = Shape { keys_per_call: 1000, calls_per_trip: 1 };

/// Round trips in RESP2, each with the reply that it must get.
pub(crate) struct Load {
    trips: Vec<(Vec<u8>, Vec<u8>)>,
    keys: usize,
}

impl Load {
    pub(crate) fn new(command: [&str; 2], shape: Shape, keys: &[&[u8]], answers: &[bool]) -> Self {
        let Shape { keys_per_call, calls_per_trip } = shape;
        let call = |(keys, answers): (&[&[u8]], &[bool])| {
            let mut reply = String::new();
            if keys_per_call > 1 {
                reply = format!("*{}\r\n", keys.len());
            }
            reply.extend(answers.iter().map(|&answer| if answer { ":1\r\n" } else { ":0\r\n" }));
            (redis::cmd(command[0]).arg(command[1]).arg(keys).get_packed_command(), reply)
        };
        let calls = keys.chunks(keys_per_call).zip(answers.chunks(keys_per_call));
        let (requests, replies): (Vec<_>, Vec<_>) = calls.map(call).unzip();
        let trips = requests.chunks(calls_per_trip).zip(replies.chunks(calls_per_trip));
        let trips = trips.map(|(requests, replies)| (requests.concat(), replies.concat().into()));
        Self { trips: trips.collect(), keys: keys.len() }
    }

    /// The whole server's CPU time for each key, user and system, in nanoseconds.
    pub(crate) fn cost(&self, server: &Server) -> f64 {
        let mut stream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut reply = Vec::new();
        let nanoseconds = cpu_nanoseconds(server, || {
            for (request, expected) in &self.trips {
                stream.write_all(request).unwrap();
                reply.resize(expected.len(), 0);
                stream.read_exact(&mut reply).unwrap();
                assert!(reply == *expected, "a wrong answer: {}", reply.escape_ascii());
            }
        });
        nanoseconds / self.keys as f64
    }
}

/// What the whole server spends during `work`.
pub(crate) fn cpu_nanoseconds(server: &Server, work: impl FnOnce()) -> f64 {
    let mut control = server.connection();
    let mut cpu_seconds = || {
        let info: redis::InfoDict = redis::cmd("INFO").arg("cpu").query(&mut control).unwrap();
        info.get::<f64>("used_cpu_user").unwrap() + info.get::<f64>("used_cpu_sys").unwrap()
    };
    let start = cpu_seconds();
    work();
    (cpu_seconds() - start) * 1e9
}

pub(crate) fn cell(cost: f64, floor: f64) -> String {
    format!("{cost:.0} ({:.2}x)", cost / floor)
}
