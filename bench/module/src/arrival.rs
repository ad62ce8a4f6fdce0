//! Getting a filter into a server.

use bloomline_compat::redisbloom::Chain;
use test_servers::Server;

/// How a server comes by its filter, which decides the size of the pages under it.
pub(crate) enum Arrival {
    Chunks,
    /// As from a snapshot.
    Payload(Vec<u8>),
    /// In chunks, and then written to during a fork, which splits every huge page.
    Forked,
}

/// Gives the server a fresh copy of `chain`.
pub(crate) fn reload(server: &Server, chain: &Chain, arrival: &Arrival) {
    let mut commands = redis::pipe();
    commands.cmd("FLUSHALL").arg("SYNC");
    if let Arrival::Payload(payload) = arrival {
        commands.cmd("RESTORE").arg(("filter", 0, payload));
    } else {
        let mut iterator = 1;
        commands.cmd("BF.LOADCHUNK").arg(("filter", iterator, chain.header().encode()));
        while let Some((next, chunk)) = chain.chunk(iterator, 1 << 20) {
            commands.cmd("BF.LOADCHUNK").arg(("filter", next, chunk));
            iterator = next;
        }
    }
    commands.exec(&mut server.connection()).unwrap();
    if let Arrival::Forked = arrival {
        // Turning the AOF on forks, and turning it off ends the child.
        server.call::<()>(&["CONFIG", "SET", "appendonly", "yes"]);
        let mut commands = redis::pipe();
        for (next, byte) in (1..).step_by(1 << 20).map_while(|at| chain.chunk(at, 1)) {
            commands.cmd("BF.LOADCHUNK").arg(("filter", next, byte));
        }
        commands.exec(&mut server.connection()).unwrap();
        server.call::<()>(&["CONFIG", "SET", "appendonly", "no"]);
    }
}
