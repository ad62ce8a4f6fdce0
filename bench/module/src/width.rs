//! Batches on inputs that the module was not tuned to, each beside the floor for the same keys.

use bloomline_compat::redisbloom::{Chain, Reserve};
use harness::keys;
use test_servers::Server;

use crate::arrival::{Arrival, reload};
use crate::load::{BATCHES, Load, cell};

const ROUNDS: usize = 25;

#[derive(Clone, Copy)]
struct Case {
    len: u64,
    /// That of the first layer.
    capacity: u64,
    rate: f64,
    key: fn(u64, &mut Vec<u8>),
    is_member: fn(u64) -> bool,
    /// The keys that a round adds, and that it looks up.
    sent: u64,
}

const PLAIN: Case = Case {
    len: 1_000_000,
    capacity: 1_000_000,
    rate: 0.01,
    key: keys::address,
    is_member: keys::is_member,
    sent: 40_000,
};

const CASES: [(&str, Case); 10] = [
    ("Plain", PLAIN),
    ("1,000 keys", Case { len: 1000, capacity: 1000, ..PLAIN }),
    ("10M keys", Case { len: 10_000_000, capacity: 10_000_000, ..PLAIN }),
    ("Keys of 4 bytes", Case { key: keys::sized::<4>, ..PLAIN }),
    ("Keys of 2 KB", Case { key: keys::sized::<2048>, sent: 4000, ..PLAIN }),
    ("All hits", Case { is_member: |_| true, ..PLAIN }),
    ("All misses", Case { is_member: |_| false, ..PLAIN }),
    ("Rate 10%", Case { rate: 0.1, ..PLAIN }),
    ("Rate 1e-9", Case { rate: 1e-9, ..PLAIN }),
    ("Grown from 100 keys, to 14 layers", Case { capacity: 100, ..PLAIN }),
];

pub(crate) fn race(module: &str, server: &Server) {
    let prepared = CASES.map(|(_, case)| case.prepare());
    let mut costs = [[f64::INFINITY; 3]; CASES.len()];
    for _ in 0..ROUNDS {
        for ((chain, loads, _), costs) in prepared.iter().zip(&mut costs) {
            reload(server, chain, &Arrival::Chunks);
            costs
                .iter_mut()
                .zip(loads)
                .for_each(|(best, load)| *best = best.min(load.cost(server)));
        }
    }
    let title = format!("{module}, 1,000 keys a call: ns of CPU a key");
    harness::header(&title, &["Case", "Floor", "Lookup", "Add", "Bits a key", "Strangers passed"]);
    for (((name, case), [floor, lookup, add]), (chain, _, passed)) in
        CASES.iter().zip(costs).zip(&prepared)
    {
        let bits: u64 = chain.layers().iter().map(|layer| layer.header().bits).sum();
        let (bits, lookup, add) =
            (bits as f64 / case.len as f64, cell(lookup, floor), cell(add, floor));
        let passed = passed.map(|share| format!("{:.2}%", 100.0 * share)).unwrap_or_default();
        println!("| {name} | {floor:.0} | {lookup} | {add} | {bits:.1} | {passed} |");
    }
}

impl Case {
    /// A filter; the floor, lookups and adds; and the share of strangers that passed. A filter too
    /// small for a round of new keys is sent its own again.
    fn prepare(self) -> (Chain, [Load; 3], Option<f64>) {
        let held = self.len.checked_sub(self.sent).unwrap_or(self.len);
        let reserve = Reserve { capacity: self.capacity, rate: self.rate, ..Reserve::default() };
        let mut chain: Chain = Chain::new(reserve).unwrap();
        for first in (0..held).step_by(1000) {
            let text = keys::lines(first..first + 1000, self.key);
            chain.add_many(&keys::split(&text), &mut [false; 1000]).unwrap();
        }
        let number =
            |at| if (self.is_member)(at) { keys::integer(!at) % held } else { self.len + at };
        let asked = keys::lines((0..self.sent).map(number), self.key);
        let added = keys::lines((0..self.sent).map(|at| (held + at) % self.len), self.key);
        let (asked, added) = (keys::split(&asked), keys::split(&added));

        let none = vec![false; asked.len()];
        let (mut found, mut new) = (none.clone(), none.clone());
        chain.contains_many(&asked, &mut found);
        chain.try_clone().unwrap().add_many(&added, &mut new).unwrap();
        let (members, strangers): (Vec<_>, Vec<_>) =
            (0..).zip(&found).partition(|&(at, _)| (self.is_member)(at));
        assert!(members.iter().all(|&(_, &found)| found), "a member was missed");
        let passed = strangers.iter().filter(|&&(_, &found)| found).count() as f64;
        let loads = [
            Load::new(["SMISMEMBER", "missing"], BATCHES, &asked, &none),
            Load::new(["BF.MEXISTS", "filter"], BATCHES, &asked, &found),
            Load::new(["BF.MADD", "filter"], BATCHES, &added, &new),
        ];
        (chain, loads, (!strangers.is_empty()).then(|| passed / strangers.len() as f64))
    }
}
