//! Unions and intersections of filters that were built apart.

use std::fmt::Debug;

use crate::hash::Digest;
use crate::layer::Combine;
use crate::rule::Class;
use crate::{Error, Filter, Layout, Result};

/// A union or an intersection under way. It takes its inputs one at a time, so only two need be
/// in memory.
///
/// The inputs must have one layer, no window, a layout other than compact, and the same settings,
/// capacity and allow-list.
#[derive(Debug)]
#[must_use]
pub struct Merge {
    merged: Filter,
    how: Combine,
    /// The keys of all inputs, counting twice those that two have.
    keys: u64,
}

impl Filter {
    /// A filter of the keys in either. See [`Merge`] for what can be merged.
    pub fn union(&self, other: &Self) -> Result<Self> {
        Merge::union(self.try_clone()?)?.with(other)?.finish()
    }

    /// A filter of the keys in both. See [`Merge`] for what can be merged.
    pub fn intersection(&self, other: &Self) -> Result<Self> {
        Merge::intersection(self.try_clone()?)?.with(other)?.finish()
    }

    fn answers_maybe(&self, digest: Digest) -> bool {
        self.generations.contains_any(0, digest.hash) && !self.exceptions.is_removed(digest)
    }

    fn keys_in_layers(&self) -> u64 {
        self.generations.layers().map(|layer| layer.len()).sum()
    }
}

impl Merge {
    /// Starts a union. A removal stays only if no other input answers "maybe" for its key.
    pub fn union(first: Filter) -> Result<Self> {
        Self::new(first, Combine::Union)
    }

    /// Starts an intersection. Every removal stays.
    pub fn intersection(first: Filter) -> Result<Self> {
        Self::new(first, Combine::Intersection)
    }

    fn new(first: Filter, how: Combine) -> Result<Self> {
        check_mergeable(&first, how)?;
        Ok(Self { keys: first.keys_in_layers(), merged: first, how })
    }

    /// Merges in one more filter.
    pub fn with(mut self, other: &Filter) -> Result<Self> {
        check_mergeable(other, self.how)?;
        check_alike(&self.merged, other)?;
        let (merged, is_union) = (&mut self.merged, self.how == Combine::Union);

        let removed: Vec<_> = other
            .exceptions
            .removed()
            .filter(|&d| !(is_union && merged.answers_maybe(d)))
            .collect();
        merged.exceptions.retain_removed(|digest| !(is_union && other.answers_maybe(digest)));
        for digest in removed {
            merged.exceptions.remove(digest, 0);
        }

        merged.levels.extend(&other.levels);
        for class in Class::ALL {
            let ours = &mut merged.generations.current[class];
            let theirs = &other.generations.current[class];
            match (ours.layers.first_mut(), theirs.layers.first()) {
                (Some(ours), Some(theirs)) => ours.combine(theirs, self.how),
                (None, Some(_)) if is_union => *ours = theirs.try_clone()?,
                (Some(ours), None) if !is_union => ours.clear(),
                _ => {}
            }
        }
        self.keys += other.keys_in_layers();
        Ok(self)
    }

    /// The result, or [`Error::UnionTooLarge`] if its bits do not keep the rate.
    pub fn finish(mut self) -> Result<Filter> {
        let capacity = self.merged.capacity();
        let stacks = &mut self.merged.generations.current.stacks;
        for layer in stacks.iter_mut().flat_map(|stack| &mut stack.layers) {
            let load = layer.recount();
            let is_overdrawn = layer.is_counting() && load.ones > layer.shape.room(layer.capacity);
            if load.rate > layer.rate || is_overdrawn {
                // Bits that are nearly all set say little, but the inputs' counts bound the truth.
                let by_bits =
                    if load.rate < 0.9 { layer.shape.keys_behind(load.ones) } else { u64::MAX };
                let keys = by_bits.min(self.keys).max(layer.capacity);
                let needed =
                    (keys + keys / 50 + 2 * keys.isqrt()) * capacity.div_ceil(layer.capacity);
                return Err(Error::UnionTooLarge { capacity, needed });
            }
        }
        Ok(self.merged)
    }
}

fn check_mergeable(filter: &Filter, how: Combine) -> Result<()> {
    let current = &filter.generations.current;
    let refusal = if filter.window().is_some() {
        "a filter with a window cannot be merged"
    } else if filter.layout() == Layout::Compact {
        "a compact filter cannot be merged: build one from all the lists"
    } else if current.stacks.iter().any(|stack| stack.layers.len() > 1) {
        "a filter that has grown past one layer cannot be merged: build it with a larger capacity"
    } else if how == Combine::Intersection && !current[Class::Group].layers.is_empty() {
        // One input may hold an address that the other matches only by its domain.
        "a mail filter with domains or ranges cannot be intersected"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(refusal))
}

fn check_alike(left: &Filter, right: &Filter) -> Result<()> {
    fn same<T: PartialEq + Debug>(field: &'static str, left: T, right: T) -> Result<()> {
        let show = |value| format!("{value:?}").to_lowercase();
        if left == right {
            Ok(())
        } else {
            Err(Error::Unlike { field, left: show(left), right: show(right) })
        }
    }
    same("key rule", left.hasher().rule(), right.hasher().rule())?;
    same("seed", left.hasher().seed(), right.hasher().seed())?;
    same("layout", left.layout(), right.layout())?;
    same("capacity", left.capacity(), right.capacity())?;
    same("rate", left.rate(), right.rate())?;
    same("growth", left.growth(), right.growth())?;
    for class in Class::ALL {
        let (left, right) = (&left.generations.current[class], &right.generations.current[class]);
        for (left, right) in left.layers.iter().zip(&right.layers) {
            same("the shape of their layers", left.shape, right.shape)?;
        }
    }
    if left.exceptions.allowed() != right.exceptions.allowed() {
        let only = |these: &Filter, those: &Filter| {
            let allowed = these.exceptions.allowed().keys();
            allowed.filter(|&&digest| !those.exceptions.is_allowed(digest)).count()
        };
        let (left, right) = (only(left, right), only(right, left));
        let (left, right) = (format!("{left} entries of its own"), right.to_string());
        return Err(Error::Unlike { field: "allow-list", left, right });
    }
    Ok(())
}
