//! A filter as a head and sections. Every field of the head is eight bytes, little-endian;
//! `decode` reads them in the same order.

use std::io::{self, Write};

use super::{LAYOUT_CODES, RULE_CODES, frame};
use crate::layer::{Layer, Shape, compact::Ribbons};
use crate::memory::BLOCK_BYTES;
use crate::sizing::Plan;
use crate::{Filter, Growth, Key, KeyRef, Layout};

pub(super) struct Encoded<'a> {
    filter: &'a Filter,
    head: Vec<u8>,
    removed: Vec<Vec<[u64; 2]>>,
}

impl<'a> Encoded<'a> {
    pub(super) fn of(filter: &'a Filter) -> Self {
        let mut head = Head::default();
        let settings = &filter.settings;
        head.code(RULE_CODES, settings.hasher.rule());
        head.put([settings.hasher.seed()]);
        head.plan(&settings.plan);
        head.put([settings.window_ms.unwrap_or(0)]);
        head.put([settings.threshold.removed_share.to_bits(), settings.threshold.layers.into()]);
        head.put(filter.levels.0);
        head.allow_list(filter);

        // Sorted, so that a view can search them in place and equal filters are equal files.
        let mut removed = Vec::new();
        let by_epoch =
            filter.exceptions.removed_by_epoch().iter().filter(|(_, digests)| !digests.is_empty());
        head.put([filter.exceptions.recent_removals, by_epoch.clone().count() as u64]);
        for (&epoch, digests) in by_epoch {
            head.put([epoch, digests.len() as u64]);
            let mut sorted: Vec<[u64; 2]> =
                digests.iter().map(|digest| [digest.hash, digest.check]).collect();
            sorted.sort_unstable();
            sorted.resize(sorted.len().next_multiple_of(BLOCK_BYTES / 16), [0; 2]);
            removed.push(sorted);
        }

        head.put([filter.generations.lag, filter.generations.all().count() as u64]);
        for generation in filter.generations.all() {
            head.put([generation.epoch]);
            for stack in &generation.stacks {
                head.plan(&stack.plan);
                head.put([stack.layers.len() as u64]);
                stack.layers.iter().for_each(|layer| head.layer(layer));
            }
        }
        Self { filter, head: frame::padded(head.0), removed }
    }

    fn sections(&self) -> Vec<&[u8]> {
        let removed = self.removed.iter().map(|sorted| bytemuck::cast_slice(sorted));
        removed.chain(self.filter.generations.layers().map(|layer| layer.memory.bytes())).collect()
    }

    pub(super) fn len_bytes(&self) -> usize {
        frame::len_bytes(&self.head, &self.sections())
    }

    /// Returns the file's seal.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<u64> {
        frame::write(out, &self.head, &self.sections())
    }
}

#[derive(Default)]
struct Head(Vec<u8>);

impl Head {
    fn put<const N: usize>(&mut self, fields: [u64; N]) {
        self.0.extend(fields.into_iter().flat_map(u64::to_le_bytes));
    }

    fn code<T: PartialEq>(&mut self, codes: &[T], value: T) {
        self.put([
            codes.iter().position(|known| *known == value).expect("every value has a code") as u64
        ]);
    }

    fn plan(&mut self, plan: &Plan) {
        self.code(LAYOUT_CODES, plan.layout);
        self.put([
            (plan.growth == Growth::Fixed).into(),
            plan.is_guess.into(),
            plan.capacity,
            plan.rate.to_bits(),
        ]);
    }

    fn layer(&mut self, layer: &Layer) {
        let (layout, fields) = match layer.shape {
            Shape::Blocked(lines) => (Layout::Blocked, [lines.blocks, lines.per_key.into()]),
            Shape::Counting(lines) => (Layout::Counting, [lines.blocks, lines.per_key.into()]),
            Shape::Classic(array) => (Layout::Classic, [array.bits, array.hashes.into()]),
            Shape::Compact(Ribbons { shards, groups, columns }) => {
                (Layout::Compact, [groups, u64::from(shards) << 32 | u64::from(columns)])
            }
        };
        self.code(LAYOUT_CODES, layout);
        self.put(fields);
        // Decrements free too much if the file that this came from overstated the room.
        let room = layer.room.min(layer.shape.room(layer.capacity));
        self.put([layer.capacity, layer.rate.to_bits(), room]);
    }

    fn allow_list(&mut self, filter: &Filter) {
        let mut allowed: Vec<_> =
            filter.exceptions.allowed().iter().map(|(&digest, key)| (digest, key)).collect();
        allowed.sort_unstable_by_key(|&(digest, _)| digest);
        self.put([allowed.len() as u64]);
        for (digest, key) in allowed {
            self.put([digest.hash, digest.check]);
            match key.as_key() {
                KeyRef::Int(int) => self.put([u64::MAX, int]),
                KeyRef::Bytes(bytes) => {
                    self.put([bytes.len() as u64]);
                    self.0.extend_from_slice(bytes);
                }
            }
        }
    }
}
