//! One thread that waits for each call, through Java's library and through ours.

use bloomline_redis::{Blocking, Codec, Settings};
use harness::{header, keys, seconds};
use test_servers::{Java, Launcher};

use crate::{RATE, count, list};

/// The best round counts, which leaves out those in which Java compiles itself.
const ROUNDS: u64 = 12;

pub(crate) fn race(capacity: u64) {
    let server = Launcher::new().server();
    let (mut java, client) = (Java::start(&server), Blocking::connect(&server.url()).unwrap());
    java.call(&["init", "java", "kryo5", &capacity.to_string(), &RATE.to_string()]);
    let rust = client.create_redisson("rust", Codec::Kryo5, capacity, RATE).unwrap();
    let sharded = client.create("sharded", Settings::new().capacity(capacity).rate(RATE)).unwrap();

    let title = format!("Filters for {capacity} keys at {RATE}, in keys a second");
    let columns =
        ["call", "keys a call", "Redisson", "--format redisson", "ratio", "sharded", "ratio"];
    header(&title, &columns);
    let mut added = 0;
    for (per_call, len) in [(1000, 30_000), (1, 2_500)] {
        let mut best = [[f64::INFINITY; 3]; 2];
        for _ in 0..ROUNDS {
            added += len;
            let lists = [list("adds", added - len..added), list("asks", keys::queries(added, len))];
            for (call, (path, text)) in lists.iter().enumerate() {
                let (keys, adds) = (keys::split(text), call == 0);
                let (mut theirs, mut ours, mut own) = (0, Vec::new(), Vec::new());
                let words =
                    [["add", "contains"][call], "java", "kryo5", path, &per_call.to_string()];
                macro_rules! feed {
                    ($filter:ident, $answers:ident) => {
                        for keys in keys.chunks(per_call) {
                            if adds {
                                let done = $answers.len();
                                $answers.resize(done + keys.len(), false);
                                $filter.insert_each(keys, &mut $answers[done..]).unwrap();
                            } else {
                                $answers.extend($filter.contains_many(keys).unwrap());
                            }
                        }
                    };
                }
                let times = [
                    seconds(|| theirs = java.call(&words).parse().unwrap()),
                    seconds(|| feed!(rust, ours)),
                    seconds(|| feed!(sharded, own)),
                ];
                assert_eq!(count(&ours), theirs, "the same bits give the same answers");
                if adds {
                    assert!(count(&own) as f64 >= len as f64 * (1.0 - RATE));
                } else {
                    assert!(harness::measured_rate("sharded", &own) <= RATE);
                }
                best[call].iter_mut().zip(times).for_each(|(best, time)| *best = best.min(time));
            }
        }
        for (call, times) in ["add", "contains"].iter().zip(best) {
            let [java, rust, sharded] = times.map(|time| len as f64 / time);
            println!(
                "| {call} | {per_call} | {java:.0} | {rust:.0} | {:.2} | {sharded:.0} | {:.2} |",
                rust / java,
                sharded / java
            );
        }
    }
}
