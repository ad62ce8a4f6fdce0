//! The library's calls on inputs that they were not tuned to, each beside the plain case.

use bloomline::KeyRule;
use bloomline_redis::{Blocking, Client, Codec, Redisson, Settings, ShardKind, Sharded};
use harness::{header, keys, seconds};
use test_servers::Launcher;

use crate::count;

const ROUNDS: u64 = 10;
const BATCH: u64 = 1000;

#[derive(Clone, Copy)]
struct Case {
    len: u64,
    rate: f64,
    key: fn(u64, &mut Vec<u8>),
    is_member: fn(u64) -> bool,
    /// Redisson's filter has none of the rest, and only `BF.*` shards grow.
    rule: KeyRule,
    removed: u64,
    grows: bool,
}

const PLAIN: Case = Case {
    len: 100_000,
    rate: 0.01,
    key: keys::address,
    is_member: keys::is_member,
    rule: KeyRule::Exact,
    removed: 0,
    grows: false,
};

const CASES: [(&str, Case); 13] = [
    ("Plain", PLAIN),
    ("1,000 keys", Case { len: 1000, ..PLAIN }),
    ("10M keys", Case { len: 10_000_000, ..PLAIN }),
    ("Keys of 4 bytes", Case { key: keys::sized::<4>, ..PLAIN }),
    ("Keys of 2 KB", Case { key: keys::sized::<2048>, len: 20_000, ..PLAIN }),
    ("All hits", Case { is_member: |_| true, ..PLAIN }),
    ("All misses", Case { is_member: |_| false, ..PLAIN }),
    ("Rate 10%", Case { rate: 0.1, ..PLAIN }),
    ("Rate 1e-9", Case { rate: 1e-9, ..PLAIN }),
    ("Rate 1e-9, all misses", Case { rate: 1e-9, is_member: |_| false, ..PLAIN }),
    ("`--keys mail`", Case { rule: KeyRule::Mail, ..PLAIN }),
    ("10,000 removals", Case { removed: 10_000, ..PLAIN }),
    ("Grown to 7 layers", Case { grows: true, ..PLAIN }),
];

enum Filter {
    Redisson(Blocking<Redisson>),
    Sharded(Blocking<Sharded>),
}

pub(crate) fn race() {
    let server = Launcher::new().module(test_servers::our_module()).server();
    let client = Blocking::connect(&server.url()).unwrap();
    let kinds = [None, Some(ShardKind::Bitmap), Some(ShardKind::Bf)];
    let fill = |(name, case): (&str, Case)| kinds.map(|kind| case.filled(&client, name, kind));
    let mut filters = CASES.map(fill);
    let mut best = [[[f64::INFINITY; 2]; 3]; CASES.len()];
    for round in 0..ROUNDS {
        for ((filters, best), (name, case)) in filters.iter_mut().zip(&mut best).zip(CASES) {
            if case.len == BATCH {
                *filters = fill((name, case));
            }
            for (filter, best) in filters.iter().zip(best) {
                let Some(times) = filter.as_ref().map(|to| case.time(to, round)) else { continue };
                *best = [0, 1].map(|call| best[call].min(times[call]));
            }
        }
    }

    let columns = ["Redisson's add", "contains", "Bitmap add", "contains", "`bf` add", "contains"];
    let title = "Calls of 1,000 keys: µs a key, and the ratio to the plain case";
    header(title, &[&["Case"], &columns[..]].concat());
    for ((name, _), times) in CASES.iter().zip(best) {
        let cells = times.as_flattened().iter().zip(best[0].as_flattened());
        let cell = |(time, plain): (&f64, _)| match time.is_finite() {
            true => format!("{:.1} ({:.1}x)", time * 1e6, time / plain),
            false => String::new(),
        };
        println!("| {name} | {} |", cells.map(cell).collect::<Vec<_>>().join(" | "));
    }
}

impl Case {
    /// The keys that are in the filter before a round. Each round adds a batch.
    fn held(self, round: u64) -> u64 {
        self.len.saturating_sub((ROUNDS - round) * BATCH)
    }

    fn with_keys<T>(
        self,
        numbers: impl Iterator<Item = u64>,
        take: impl FnOnce(&[&[u8]]) -> T,
    ) -> T {
        take(&keys::split(&keys::lines(numbers, self.key)))
    }

    /// No kind stands for Redisson's filter.
    fn filled(
        self,
        client: &Blocking<Client>,
        name: &str,
        kind: Option<ShardKind>,
    ) -> Option<Filter> {
        let name = &format!("{name} {kind:?}");
        let feed = |take: &mut dyn FnMut(&[&[u8]])| {
            for first in (0..self.held(0)).step_by(BATCH as usize) {
                self.with_keys(first..first + BATCH, &mut *take);
            }
        };
        let Some(kind) = kind else {
            if self.rule != KeyRule::Exact || self.removed > 0 || self.grows {
                return None;
            }
            let mut build =
                client.build_redisson(name, Codec::Kryo5, self.len, self.rate, true).unwrap();
            feed(&mut |keys| build.insert_many(keys).unwrap());
            return Some(Filter::Redisson(build.finish().unwrap()));
        };
        let settings = Settings::new().kind(kind).rate(self.rate).keys(self.rule).replace(true);
        let filter = match (self.grows, kind) {
            (true, ShardKind::Bitmap) => return None,
            (_, ShardKind::Bf) if self.rate < 1e-7 || self.rule == KeyRule::Mail => return None,
            (true, ShardKind::Bf) => {
                let filter = client.create(name, settings.capacity(1000)).unwrap();
                feed(&mut |keys| filter.insert_many(keys).unwrap());
                filter
            }
            (false, _) => {
                let mut build = client.build(name, settings.capacity(self.len)).unwrap();
                feed(&mut |keys| build.insert_many(keys).unwrap());
                build.finish().unwrap()
            }
        };
        if self.rule == KeyRule::Mail {
            filter.insert("spam.example").unwrap();
        }
        let strangers = (0..self.removed).map(|at| 2 * self.len + at);
        self.with_keys(strangers, |keys| filter.remove_many(keys).unwrap());
        Some(Filter::Sharded(filter))
    }

    /// Seconds a key, to add a batch and to look one up.
    fn time(self, filter: &Filter, round: u64) -> [f64; 2] {
        let (first, mut new) = (self.held(round), [false; BATCH as usize]);
        let adding = self.with_keys(first..first + BATCH, |keys| {
            seconds(|| match filter {
                Filter::Redisson(filter) => filter.insert_each(keys, &mut new).unwrap(),
                Filter::Sharded(filter) => filter.insert_each(keys, &mut new).unwrap(),
            })
        });
        assert!(count(&new) as f64 >= BATCH as f64 * (1.0 - 3.0 * self.rate));

        let (places, mut found) = (round * BATCH..(round + 1) * BATCH, Vec::new());
        let number = |at| match (self.is_member)(at) {
            true => keys::integer(!at) % (first + BATCH),
            false => self.len + at,
        };
        let asking = self.with_keys(places.clone().map(number), |keys| {
            seconds(|| match filter {
                Filter::Redisson(filter) => found = filter.contains_many(keys).unwrap(),
                Filter::Sharded(filter) => found = filter.contains_many(keys).unwrap(),
            })
        });
        assert!(places.clone().zip(&found).all(|(at, &found)| found || !(self.is_member)(at)));
        let passed = count(&found) - places.filter(|&at| (self.is_member)(at)).count();
        assert!(passed as f64 <= BATCH as f64 * 3.0 * self.rate);
        [adding, asking].map(|time| time / BATCH as f64)
    }
}
