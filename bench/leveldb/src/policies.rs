//! The two policies without a database, through each interface and over unlike inputs.

use harness::{header, keys, seconds, shell};
use rusty_leveldb::{BloomPolicy, FilterPolicy};

#[derive(Clone, Copy)]
struct Case {
    keys_a_filter: usize,
    key_bytes: usize,
    bits_a_key: u32,
}

const PLAIN: Case = Case { keys_a_filter: 40, key_bytes: 16, bits_a_key: 10 };
const CASES: [(&str, Case); 8] = [
    ("plain", PLAIN),
    ("5 keys a filter", Case { keys_a_filter: 5, ..PLAIN }),
    ("300 keys a filter", Case { keys_a_filter: 300, ..PLAIN }),
    ("30,000 keys a filter", Case { keys_a_filter: 30_000, ..PLAIN }),
    ("4-byte keys", Case { key_bytes: 4, ..PLAIN }),
    ("2 KB keys", Case { key_bytes: 2048, ..PLAIN }),
    ("4 bits a key", Case { bits_a_key: 4, ..PLAIN }),
    ("16 bits a key", Case { bits_a_key: 16, ..PLAIN }),
];

/// For making a filter, a present key and an absent one: ns a key, the built-in policy's and ours.
type Times = [[f64; 2]; 3];

impl Case {
    /// Few enough that they stay in cache.
    fn keys(self) -> usize {
        if self.key_bytes > 100 { 400 } else { 30_000 }
    }

    fn through_header(self, language: &str) -> Times {
        let Self { keys_a_filter, key_bytes, bits_a_key } = self;
        let sizes = format!("{} {keys_a_filter} {key_bytes} {bits_a_key}", self.keys());
        let mut next =
            crate::figures(&mut shell::command(&format!("leveldb-filters {language} {sizes}")));
        [(); 3].map(|()| [next(), next()])
    }

    fn through_rust(self) -> Times {
        let words = (0..self.keys() * self.key_bytes / 4).map(|at| keys::integer(at as u64));
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let (present, absent) = bytes.split_at(bytes.len() / 2);
        let run_bytes = self.keys_a_filter * self.key_bytes;
        let starts: Vec<usize> = (0..run_bytes).step_by(self.key_bytes).collect();
        let policies: [&dyn FilterPolicy; 2] =
            [&BloomPolicy::new(self.bits_a_key), &bloomline_leveldb::Policy::new(self.bits_a_key)];
        let mut best = [[f64::INFINITY; 2]; 3];
        for (at, policy) in policies.into_iter().enumerate().cycle().take(40) {
            let (mut filters, mut matches) = (Vec::new(), [0; 2]);
            let create = |run| policy.create_filter(run, &starts);
            let making = seconds(|| filters.extend(present.chunks(run_bytes).map(create)));
            let mut ask = |side: usize, keys: &[u8]| {
                for (run, filter) in keys.chunks(run_bytes).zip(&filters) {
                    let keys = run.chunks(self.key_bytes);
                    matches[side] += keys.filter(|key| policy.key_may_match(key, filter)).count();
                }
            };
            let times = [making, seconds(|| ask(0, present)), seconds(|| ask(1, absent))];
            assert!(matches[0] == self.keys() && matches[1] < self.keys() / 4, "wrong answers");
            for (best, time) in best.iter_mut().zip(times) {
                best[at] = best[at].min(time * 1e9 / self.keys() as f64);
            }
        }
        best
    }
}

pub(crate) fn race() {
    let columns = ["case", "through", "making it", "present key", "absent key"];
    header("The policies alone: our ns a key (and that over the built-in one's)", &columns);
    for (name, case) in CASES {
        let rows = [
            ("C++", case.through_header("c++")),
            ("C", case.through_header("c")),
            ("Rust", case.through_rust()),
        ];
        for (interface, times) in rows {
            let cells = times.map(|[built_in, ours]| format!("{ours:.0} ({:.2})", ours / built_in));
            println!("| {name} | {interface} | {} |", cells.join(" | "));
        }
    }
}
