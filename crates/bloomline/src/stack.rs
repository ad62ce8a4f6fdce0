//! A list of layers that grows while it keeps one rate.

use crate::batch::{pass_over, places, refine};
use crate::layer::{Layer, Shape};
use crate::sizing::Plan;
use crate::{Error, Result};

/// Only the newest layer is written, and only with keys that no older one holds.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    pub(crate) plan: Plan,
    /// Oldest first. Empty until the first key, or until [`grow`](Self::grow) is called.
    pub(crate) layers: Vec<Layer>,
}

impl Stack {
    pub(crate) fn new(plan: Plan) -> Self {
        Self { plan, layers: Vec::new() }
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        let layers = self.layers.iter().map(Layer::try_clone).collect::<Result<_>>()?;
        Ok(Self { plan: self.plan, layers })
    }

    pub(crate) fn len(&self) -> u64 {
        self.layers.iter().map(Layer::len).sum()
    }

    pub(crate) fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.capacity).sum()
    }

    /// Adds an empty layer.
    pub(crate) fn grow(&mut self) -> Result<()> {
        let (plan, written) = match &self.layers[..] {
            [solved, rest @ ..] if solved.is_solved() => {
                (self.plan.after_solved(solved.capacity, solved.rate), rest)
            }
            all => (self.plan.writable(), all),
        };
        let keys = written.iter().map(|layer| layer.capacity).sum();
        let spent = written.iter().map(|layer| layer.rate).sum();
        let full = Error::Full { capacity: self.capacity(), index: 0 };
        let (capacity, rate) = plan.next_layer(keys, spent).ok_or(full)?;
        self.layers.push(Layer::new(Shape::sized(plan.layout, capacity, rate)?, capacity, rate)?);
        Ok(())
    }

    pub(crate) fn clear(&mut self) {
        self.layers.truncate(1);
        self.layers.retain(|layer| !layer.is_solved());
        self.layers.iter_mut().for_each(Layer::clear);
    }

    #[inline(always)]
    pub(crate) fn contains(&self, hash: u64) -> bool {
        self.layers.iter().rev().any(
            #[inline(always)]
            |layer| layer.contains(hash),
        )
    }

    /// Sets `held` for each hash that is here, and leaves the rest as they are.
    pub(crate) fn mark_held(&self, hashes: &[u64], held: &mut [bool]) {
        mark_held(&self.layers, hashes, held);
    }

    /// Returns whether the key was new.
    pub(crate) fn insert(&mut self, hash: u64) -> Result<bool> {
        loop {
            if let Some((newest, older)) = self.layers.split_last_mut() {
                if older.iter().rev().any(|layer| layer.contains(hash)) {
                    return Ok(false);
                }
                // A full layer still takes a key that it holds: a counting one must count it.
                if !newest.is_full() || newest.contains(hash) {
                    return Ok(newest.insert(hash));
                }
            }
            self.grow()?;
        }
    }

    /// Does exactly what [`insert`](Self::insert) would for each hash in turn, so that the bits
    /// do not depend on how keys were batched.
    pub(crate) fn insert_many(&mut self, hashes: &[u64], new: &mut [bool]) -> Result<()> {
        if self.layers.is_empty() && !hashes.is_empty() {
            self.grow()?;
        }
        let Some((newest, older)) = self.layers.split_last_mut() else { return Ok(()) };
        let has_room = newest.has_room_for(hashes.len());
        if older.is_empty() && (has_room || newest.is_counting()) {
            return newest.insert_many(hashes, new);
        }

        // Short of room, set aside the keys of the newest layer too: most batches then fit.
        let asked = self.layers.len() - usize::from(has_room);
        let mut held = vec![false; hashes.len()];
        mark_held(&self.layers[..asked], hashes, &mut held);
        let absent = places(&held, false);
        new.fill(false);
        let newest = self.layers.last_mut().expect("there is a layer");
        if newest.has_room_for(absent.len()) {
            return pass_over(
                &absent,
                |at| hashes[at],
                new,
                |hashes, new| newest.insert_many(hashes, new),
            );
        }
        // The layer may fill part of the way through, which happens about once in its life.
        for at in absent {
            new[at] = self.insert(hashes[at]).map_err(|error| error.reindex(|_| at))?;
        }
        Ok(())
    }
}

/// The newest layer is the largest, unless there is a solved one. Asking the largest first settles
/// the most members.
fn mark_held(layers: &[Layer], hashes: &[u64], held: &mut [bool]) {
    let (solved, written) = layers.split_at(layers.first().is_some_and(Layer::is_solved).into());
    for layer in solved.iter().chain(written.iter().rev()) {
        refine(hashes, held, false, |hashes, held| layer.contains_many(hashes, held));
    }
}
