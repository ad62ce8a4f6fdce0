//! What a filter can say about itself.

use crate::Filter;
use crate::batch::{CHUNK, count};
use crate::engine::Removals;
use crate::hash::Digest;
use crate::rule::{Class, MAX_GROUP_PROBES};
use crate::stack::Stack;

/// A filter's present state, from [`Filter::stats`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The same as [`Filter::len`].
    pub estimated_keys: u64,
    /// The rate promised.
    pub rate: f64,
    /// The rate now, worked out from the bits.
    pub estimated_rate: f64,
    /// The share of bits that are set. A full layer is near one half.
    pub fill: f64,
    /// The layers in all.
    pub layers: usize,
    /// The memory that the layers take.
    pub bytes: u64,
    /// The removed keys that are remembered.
    pub removed: usize,
    /// The entries on the allow-list.
    pub allowed: usize,
    /// The same as [`Filter::needs_rebuild`].
    pub needs_rebuild: bool,
}

impl Filter {
    /// About how many distinct keys it holds: those that were new when added, less those removed.
    /// Keys that came as false positives are missed, and a window counts a key once for each
    /// generation that it came in.
    pub fn len(&self) -> u64 {
        let now = self.now();
        let held = |word: fn(Digest) -> u64| {
            let hashes: Vec<u64> = self.exceptions.removed().map(word).collect();
            let mut held = vec![false; hashes.len()];
            for (hashes, held) in hashes.chunks(CHUNK).zip(held.chunks_mut(CHUNK)) {
                for class in Class::ALL {
                    self.generations.mark_held(now, class, hashes, held);
                }
            }
            count(&held) as u64
        };
        let removals = Removals {
            all: self.exceptions.removed_len() as u64,
            recent: self.exceptions.recent_removals,
            held: held(|digest| digest.hash),
            decoys_held: held(|digest| digest.check),
        };
        self.added(now).saturating_sub(removals.members())
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn added(&self, now: u64) -> u64 {
        self.generations.live(now).flat_map(|generation| &generation.stacks).map(Stack::len).sum()
    }

    /// Whether removals or growth have made a [rebuild](Self::rebuild) worth its time: see
    /// [`Builder::rebuild_after`](crate::Builder::rebuild_after). Answers stay right without one.
    /// A window never needs one, since its layers and removals expire.
    pub fn needs_rebuild(&self) -> bool {
        let threshold = self.settings.threshold;
        let stacks = &self.generations.current.stacks;
        self.settings.window_ms.is_none()
            && (stacks.iter().any(|stack| stack.layers.len() >= threshold.layers as usize)
                || self.exceptions.recent_removals as f64
                    > threshold.removed_share * self.added(0) as f64)
    }

    /// Measures the filter, reading all of its bits.
    pub fn stats(&self) -> Stats {
        let group_probes =
            self.levels.0.iter().map(|word| word.count_ones()).sum::<u32>().min(MAX_GROUP_PROBES);
        let (mut ones, mut bits, mut estimated_rate) = (0, 0, 0.0);
        for generation in self.generations.live(self.now()) {
            for (class, probes) in [(Class::Key, 1), (Class::Group, group_probes)] {
                for layer in &generation[class].layers {
                    let load = layer.load();
                    let rate = f64::from(probes) * (load.rate + layer.len() as f64 / 2f64.powi(64));
                    estimated_rate += (1.0 - estimated_rate) * rate;
                    ones += load.ones;
                    bits += layer.shape.len_bits();
                }
            }
        }
        Stats {
            estimated_keys: self.len(),
            rate: self.rate(),
            estimated_rate,
            fill: ones as f64 / bits.max(1) as f64,
            layers: self.generations.layers().count(),
            bytes: self.generations.layers().map(|layer| layer.shape.len_bytes()).sum(),
            removed: self.exceptions.removed_len(),
            allowed: self.exceptions.allowed().len(),
            needs_rebuild: self.needs_rebuild(),
        }
    }
}
