//! Random operations against an exact set.

use std::collections::BTreeSet;

use bloomline::{Error, Filter, Layout};
use fastrand::Rng;

use crate::support::*;

const UNIVERSE: u64 = 4000;

#[derive(Default)]
struct Model {
    members: BTreeSet<u64>,
    /// Those that must answer "no". A rebuild or a union may let one become a mere stranger.
    removed: BTreeSet<u64>,
    allowed: BTreeSet<u64>,
}

impl Model {
    fn add(&mut self, keys: &[u64]) {
        self.members.extend(keys);
        self.removed.retain(|key| !keys.contains(key));
    }

    fn check(&self, filter: &Filter) {
        for (key, answer) in (0..).zip(answers(filter, &ints(0..UNIVERSE))) {
            if self.allowed.contains(&key) || self.removed.contains(&key) {
                assert!(!answer, "{key} should answer no");
            } else if self.members.contains(&key) {
                assert!(answer, "{key} was lost");
            }
            assert_eq!(filter.contains(key), answer);
        }
        assert!(filter.stats().estimated_rate <= filter.rate());
    }
}

/// Does one random thing to both, and returns whether it was a merge.
fn step(rng: &mut Rng, filter: &mut Filter, model: &mut Model) -> bool {
    let keys: Vec<u64> = (0..rng.usize(1..150)).map(|_| rng.u64(..UNIVERSE)).collect();
    match rng.u8(..12) {
        0..=2 => match filter.insert_many(&keys) {
            Ok(_) => model.add(&keys),
            Err(Error::Full { index, .. }) => model.add(&keys[..index]),
            Err(error) => panic!("{error}"),
        },
        3 => {
            keys.iter().filter(|key| filter.insert(key).is_ok()).for_each(|&key| model.add(&[key]))
        }
        4 | 5 => {
            for key in keys {
                filter.remove(key);
                model.members.remove(&key);
                model.removed.insert(key);
            }
        }
        6 => keys
            .into_iter()
            .take(5)
            .for_each(|key| assert_eq!(filter.allow(key), model.allowed.insert(key))),
        7 => model.allowed.pop_first().into_iter().for_each(|key| assert!(filter.disallow(key))),
        8 => *filter = Filter::from_bytes(&filter.to_bytes()).unwrap(),
        9 => {
            model.removed.retain(|_| rng.bool());
            let mut collector = filter.rebuilder().force();
            collector
                .insert_many(&model.members.union(&model.removed).collect::<Vec<_>>())
                .unwrap();
            *filter = collector.finish().unwrap();
        }
        _ => {
            let keys = &keys[..keys.len().min(10)];
            let other = builder(filter.layout(), filter.rate()).capacity(filter.capacity());
            let Ok(mut other) = other.build_from(keys) else { return false };
            model.allowed.iter().for_each(|key| assert!(other.allow(key)));
            let Ok(union) = filter.union(&other) else { return false };
            *filter = union;
            model.add(keys);
            model.removed.retain(|key| !other.contains(key) && !model.allowed.contains(key));
            return true;
        }
    }
    false
}

#[test]
fn no_sequence_of_operations_loses_a_member() {
    for &layout in Layout::ALL {
        let (mut merges, mut most_layers) = (0, 0);
        for seed in 0..12 {
            let (mut rng, mut model) = (Rng::with_seed(seed), Model::default());
            let (capacity, rate) =
                ([50, 1500][seed as usize % 2], [0.2, 0.01, 1e-5][seed as usize % 3]);
            let mut filter =
                builder(layout, rate).capacity(capacity).build_from::<u64>(&[]).unwrap();
            for _ in 0..100 {
                merges += u32::from(step(&mut rng, &mut filter, &mut model));
                most_layers = most_layers.max(filter.stats().layers);
                model.check(&filter);
            }
        }
        assert!(merges > 10 || !WRITABLE.contains(&layout), "{layout} merged {merges} times");
        assert!(most_layers > 1 || layout == Layout::Counting);
    }
}
