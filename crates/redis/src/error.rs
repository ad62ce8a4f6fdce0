//! Everything that can go wrong.

use redis::RedisError;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It never holds a password, and leaves the filter's name to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a key was refused, or the filter is full.
    #[error(transparent)]
    Filter(#[from] bloomline::Error),

    /// The URL cannot be used.
    #[error("the URL must be like redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss://: {0}")]
    Url(RedisError),

    /// The server that the URL names cannot be used.
    #[error("cannot connect to {node}: {cause}")]
    Connect {
        /// Its host and port.
        node: String,
        /// What happened.
        cause: RedisError,
    },

    /// A node refused a request, or stayed out of reach until the time-out. An add, a removal or
    /// a change to the allow-list may have happened in part, and is safe to repeat.
    #[error("{node} failed on the key {key}: {cause}")]
    Node {
        /// Its host and port.
        node: String,
        /// The Redis key that was wanted.
        key: String,
        /// What happened.
        cause: RedisError,
    },

    /// A request that cannot be repeated was sent, and no reply came. Repeating an add would be
    /// harmless, but would call its keys old if the first one had arrived.
    #[error("{node} did not say whether it changed the key {key}: {cause}")]
    Unanswered {
        /// Its host and port.
        node: String,
        /// The Redis key that was written to.
        key: String,
        /// What happened.
        cause: RedisError,
    },

    /// No filter has this name: it was never built, or was deleted, expired or evicted.
    #[error("there is no such filter on the server")]
    Missing,

    /// The filter's first build is still running, or has died.
    #[error("the filter's first build has not finished; if it was killed, build it again")]
    Unfinished,

    /// The name is taken.
    #[error("the name exists already on the server")]
    Exists,

    /// A Redis key holds something else than it should.
    #[error("the key {key} does not hold {expected}")]
    NotAFilter {
        /// The Redis key.
        key: String,
        /// What it should hold.
        expected: &'static str,
    },

    /// The name now stands for a filter with other settings, or one made after this one vanished.
    #[error("the filter was made anew, or replaced by one with other settings: open it again")]
    Changed,

    /// Part of the filter is gone.
    #[error(
        "the key {key} on {node} was evicted, deleted, overwritten or left incomplete: build the \
         filter again from its list"
    )]
    Lost {
        /// The host and port of the node that should have it.
        node: String,
        /// The Redis key.
        key: String,
    },

    /// A shard has a million removed keys, or a million on the allow-list, and takes no more.
    #[error("{reason}")]
    TooManyExceptions {
        /// Which of the two, and what to do.
        reason: &'static str,
        /// The refused key's place in its batch. Every key before it was taken.
        index: usize,
    },

    /// A rebuild kept writers waiting for longer than the time-out.
    #[error("a rebuild is swapping the filter's shards, so the change was refused: try again")]
    Busy,

    /// A build gave way, and left the filter as it was.
    #[error("the build was given up, because {0}")]
    Interrupted(&'static str),

    /// A cluster keeps the keys of a Redisson filter in different slots.
    #[error(
        "the keys beside {key} fall in different slots of the cluster: a name needs either no \
         braces or a whole {{tag}}, and a new name needs the same tag"
    )]
    Slots {
        /// One of the Redis keys.
        key: String,
    },
}

impl Error {
    /// The place in its batch of the key that caused the error, if one did.
    pub fn key_index(&self) -> Option<usize> {
        match self {
            Self::Filter(error) => error.key_index(),
            Self::TooManyExceptions { index, .. } => Some(*index),
            _ => None,
        }
    }

    pub(crate) fn setting(
        name: &'static str,
        expected: impl ToString,
        found: impl ToString,
    ) -> Self {
        let (expected, found) = (expected.to_string(), found.to_string());
        bloomline::Error::Setting { name, expected, found }.into()
    }

    pub(crate) fn full(capacity: u64, index: usize) -> Self {
        bloomline::Error::Full { capacity, index }.into()
    }

    /// Whether a server replied with this error code.
    pub(crate) fn has_code(&self, code: &str) -> bool {
        matches!(self, Self::Node { cause, .. } if cause.code() == Some(code))
    }
}
