//! What a command answers. A reply is complete before any of it is sent.

use std::borrow::Cow;

#[derive(Debug, PartialEq)]
pub(crate) enum Reply<'k> {
    Ok,
    /// An integer in RESP2.
    Answer(bool),
    /// An array, which ends with the refusal if there is one.
    Answers(Vec<bool>, Option<Refusal>),
    Count(u64),
    /// A map; in RESP2, names and values in turn. `None` is null.
    Fields(Vec<(&'static str, Option<u64>)>),
    /// A map of one entry; in RESP2, an array of the value alone.
    Field(&'static str, Option<u64>),
    Lines(Vec<String>),
    /// An iterator and its bytes.
    Chunk(u64, Cow<'k, [u8]>),
}

/// An error reply. The wording is RedisBloom's, including the few that lack `ERR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Arity,
    /// Sent after `ERR`.
    Err(&'static str),
    /// Sent as it is.
    Bare(&'static str),
}

pub(super) const NOT_FOUND: Refusal = Refusal::Err("not found");
pub(super) const NO_MEMORY: Refusal = Refusal::Err("Insufficient memory to create filter");
pub(super) const HALF_LOADED: Refusal =
    Refusal::Err("filter is half loaded: send the rest of its chunks with BF.LOADCHUNK, or DEL it");

impl Refusal {
    pub(crate) const WRONG_TYPE: Self =
        Self::Bare("WRONGTYPE Operation against a key holding the wrong kind of value");

    pub(crate) fn text(self, command: &str) -> String {
        match self {
            Self::Arity => format!("ERR wrong number of arguments for '{command}' command"),
            Self::Err(text) => format!("ERR {text}"),
            Self::Bare(text) => text.to_owned(),
        }
    }
}
