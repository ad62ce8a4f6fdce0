//! What a rule makes of a key.

use crate::KeyRef;

/// The most groups that one lookup probes: every prefix of an IPv6 address.
pub(crate) const MAX_GROUP_PROBES: u32 = 128;

/// Which list of layers holds an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Key,
    /// An entry that stands for many keys, such as a domain. Held at a stricter rate.
    Group,
}

impl Class {
    pub(crate) const ALL: [Self; 2] = [Self::Key, Self::Group];
}

/// How wide a group is: a domain's labels, or a range's prefix length. Below 320.
pub(crate) type Level = u16;

/// A key in its normal form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry<'a> {
    pub(crate) key: KeyRef<'a>,
    /// Only groups have one.
    pub(crate) level: Option<Level>,
}

impl<'a> Entry<'a> {
    #[inline]
    pub(crate) fn key(key: KeyRef<'a>) -> Self {
        Self { key, level: None }
    }

    #[inline]
    pub(crate) fn class(&self) -> Class {
        if self.level.is_some() { Class::Group } else { Class::Key }
    }
}

/// The levels at which a filter has, or has had, a group. Lookups probe no others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Levels(pub(crate) [u64; 5]);

impl Levels {
    pub(crate) fn insert(&mut self, level: Level) {
        self.0[usize::from(level / 64)] |= 1 << (level % 64);
    }

    #[cfg(feature = "mail")]
    #[inline]
    pub(crate) fn contains(&self, level: Level) -> bool {
        self.0[usize::from(level / 64)] >> (level % 64) & 1 != 0
    }

    /// Those in `range`, in order.
    #[cfg(feature = "mail")]
    #[inline]
    pub(crate) fn among(&self, mut range: std::ops::Range<Level>) -> impl Iterator<Item = Level> {
        std::iter::from_fn(move || {
            while !range.is_empty() {
                let (word, bit) = (range.start / 64, range.start % 64);
                match self.0[usize::from(word)] >> bit {
                    0 => range.start = 64 * (word + 1),
                    rest => return range.nth(rest.trailing_zeros() as usize),
                }
            }
            None
        })
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}
