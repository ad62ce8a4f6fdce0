//! The module's other commands, each beside the server's nearest one on a string or a missing key.

use harness::keys;
use redis::{Cmd, ToRedisArgs};
use test_servers::Server;

use crate::load::{cell, cpu_nanoseconds};

const ROUNDS: usize = 15;

fn command(line: &str, more: impl ToRedisArgs) -> Cmd {
    let words: Vec<_> = line.split(' ').collect();
    redis::cmd(words[0]).arg(&words[1..]).arg(more).take()
}

pub(crate) fn race(module: &str, server: &Server) {
    let text = keys::lines(0..1000, keys::address);
    let (items, nothing) = (keys::split(&text), None::<&str>);
    let mut connection = server.connection();
    server.call::<()>(&["FLUSHALL"]);
    server.call::<()>(&["BF.RESERVE", "filter", "0.01", "1000000"]);
    command("BF.MADD filter", &items).exec(&mut connection).unwrap();
    let (_, header): (u64, Vec<u8>) = server.call(&["BF.SCANDUMP", "filter", "0"]);
    let (end, bits): (u64, Vec<u8>) = server.call(&["BF.SCANDUMP", "filter", "1"]);
    command("SET string", &bits).exec(&mut connection).unwrap();

    let plain = |line| vec![command(line, nothing)];
    let after_delete = |commands: Vec<Cmd>| [plain("DEL copy"), commands].concat();
    let load =
        vec![command("BF.LOADCHUNK copy 1", header), command("BF.LOADCHUNK copy", (end, &bits))];
    let insert = command("BF.INSERT copy CAPACITY 1000 ITEMS", &items);
    // Each with the calls of a round trip.
    let pairs = [
        ("`BF.CARD` / `STRLEN`", plain("BF.CARD filter"), plain("STRLEN string"), 1000),
        ("`BF.INFO` / `STRLEN`", plain("BF.INFO filter"), plain("STRLEN string"), 1000),
        ("`BF.DEBUG` / `STRLEN`", plain("BF.DEBUG filter"), plain("STRLEN string"), 1000),
        (
            "`BF.RESERVE` / `SETBIT`, 1,000 keys",
            after_delete(plain("BF.RESERVE copy 0.01 1000")),
            after_delete(plain("SETBIT copy 11000 1")),
            1000,
        ),
        (
            "`BF.INSERT` into a new filter / the floor, 1,000 keys",
            after_delete(vec![insert]),
            vec![command("SMISMEMBER missing", &items)],
            20,
        ),
        ("`BF.SCANDUMP` / `GET`, 1.4 MB", plain("BF.SCANDUMP filter 1"), plain("GET string"), 2),
        (
            "`BF.LOADCHUNK` / `SET`, 1.4 MB",
            after_delete(load),
            after_delete(vec![command("SET copy", &bits)]),
            2,
        ),
        (
            "`COPY` of a filter / of a string, 1.4 MB",
            after_delete(plain("COPY filter copy")),
            after_delete(plain("COPY string copy")),
            2,
        ),
    ];
    harness::header(
        &format!("{module}: ns of CPU a call"),
        &["Ours / the server's", "The server's", "Ours"],
    );
    for (name, ours, theirs, calls) in pairs {
        let trips = [ours, theirs].map(|commands| {
            let mut trip = redis::pipe();
            (0..calls)
                .flat_map(|_| commands.clone())
                .for_each(|command| _ = trip.add_command(command));
            trip
        });
        let mut costs = [f64::INFINITY; 2];
        for (at, trip) in trips.iter().enumerate().cycle().take(2 * ROUNDS) {
            let cost = cpu_nanoseconds(server, || trip.exec(&mut connection).unwrap());
            costs[at] = costs[at].min(cost / f64::from(calls));
        }
        println!("| {name} | {:.0} | {} |", costs[1], cell(costs[0], costs[1]));
    }
}
