//! Everything that can go wrong.

use crate::KeyRule;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. It does not name the file: the caller knows which one it passed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{name} must be {expected}, not {found}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// Its range.
        expected: String,
        /// The value given.
        found: String,
    },

    /// The settings or the call make no sense for this kind of filter.
    #[error("{0}")]
    Unsupported(&'static str),

    /// So many keys would collide in a 64-bit hash more often than the rate allows.
    #[error(
        "a 64-bit hash cannot keep a rate of {rate:e} for {capacity} keys: \
         ask for at most {max_keys} keys, or for a looser rate"
    )]
    TooStrict {
        /// The keys asked for.
        capacity: u64,
        /// The rate asked of them.
        rate: f64,
        /// The most keys for which that rate can be kept.
        max_keys: u64,
    },

    /// The system refused the memory.
    #[error("out of memory: the filter needs {bytes} bytes")]
    OutOfMemory {
        /// The size of the refused allocation.
        bytes: u64,
    },

    /// A new key met a filter that is fixed, or has grown as far as its rate allows.
    #[error(
        "the filter is full at {capacity} keys and cannot grow without breaking its rate: \
         build it again with a larger capacity or a looser rate"
    )]
    Full {
        /// The keys that it was sized for.
        capacity: u64,
        /// The refused key's place in its batch. Every key before it was added.
        index: usize,
    },

    /// A key does not fit the filter's rule.
    #[error("not a valid {rule} key: {reason}")]
    InvalidKey {
        /// The rule.
        rule: KeyRule,
        /// What is wrong with the key.
        reason: &'static str,
        /// The key's place in its batch.
        index: usize,
    },

    /// Two filters cannot be merged.
    #[error("the filters differ in {field}: {left} against {right}")]
    Unlike {
        /// The setting that differs.
        field: &'static str,
        /// Its value in the first filter.
        left: String,
        /// Its value in the other.
        right: String,
    },

    /// A union would hold more keys than its rate allows.
    #[error(
        "the union would break the rate: build the filters with a capacity of at least {needed}, \
         not {capacity}"
    )]
    UnionTooLarge {
        /// The capacity of the inputs.
        capacity: u64,
        /// The capacity that would do.
        needed: u64,
    },

    /// A rebuild was given so few keys that the list is probably the wrong one.
    #[error("the list has {listed} keys, under half of the {live} in the filter")]
    ShortList {
        /// Distinct keys in the list.
        listed: u64,
        /// Keys in the filter.
        live: u64,
    },

    /// The source of a background rebuild failed.
    #[error("the source of keys failed: {0}")]
    Source(Box<dyn std::error::Error + Send + Sync>),

    /// The bytes do not start as a bloomline file does.
    #[error("not a bloomline filter")]
    NotAFilter,

    /// The file is in a format that this release does not know.
    #[error(
        "the file has format version {found}, and this release reads {known}: upgrade bloomline"
    )]
    Version {
        /// The file's version.
        found: u64,
        /// The newest version that this release reads.
        known: u64,
    },

    /// The file is cut short or its bytes have changed.
    #[error("the file is damaged: {0}")]
    Damaged(String),

    /// Another writer holds the file's [`Lock`](crate::Lock).
    #[error("another writer has locked the file")]
    Locked,

    /// Saving would discard what another writer has saved.
    #[error("another writer has changed the file since this filter was loaded from it")]
    Changed,

    /// A [`Collector`](crate::Collector) could not write its temporary file.
    #[error("cannot spill the keys' hashes to disk: {0}")]
    Spill(std::io::Error),

    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// The place in its batch of the key that caused the error, if one did.
    pub fn key_index(&self) -> Option<usize> {
        match self {
            Self::Full { index, .. } | Self::InvalidKey { index, .. } => Some(*index),
            _ => None,
        }
    }

    /// Translates the key's place from a part of a batch to the whole.
    pub(crate) fn reindex(mut self, place: impl FnOnce(usize) -> usize) -> Self {
        if let Self::Full { index, .. } | Self::InvalidKey { index, .. } = &mut self {
            *index = place(*index);
        }
        self
    }

    pub(crate) fn setting(
        name: &'static str,
        expected: impl ToString,
        found: impl ToString,
    ) -> Self {
        Self::Setting { name, expected: expected.to_string(), found: found.to_string() }
    }
}
