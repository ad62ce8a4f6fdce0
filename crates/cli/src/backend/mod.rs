//! The kinds of filter that a command can work on. A command parses and prints; a [`Backend`]
//! knows how one kind is kept, and [`Kind`] chooses it.

mod field;
mod foreign;
mod format;
mod kind;
mod native;
mod recipe;
mod redisson;
mod server;
mod sharded;

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use bloomline::{Key, KeyRef, KeyRule, Layout};

pub(crate) use self::field::Field;
pub(crate) use self::format::Format;
pub(crate) use self::kind::{Kind, KnownRate};
pub(crate) use self::recipe::Recipe;
use crate::input::{Entries, Volume};

/// One filter, named but not yet opened. A kind refuses by name whatever it does not implement.
pub(crate) trait Backend {
    /// The options that chose this kind, for messages.
    fn name(&self) -> String;

    /// Makes the filter. It replaces an existing one only if `force`d.
    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()>;

    fn add(&self, entries: Entries) -> Result<()>;

    /// Opens the filter for questions.
    fn lookup(&self, volume: Volume) -> Result<Lookup>;

    /// Opens or makes a filter that several dedupers can use at once.
    fn shared_state(&self, _recipe: Recipe) -> Result<SharedState> {
        bail!("{} cannot be shared between dedupers", self.name())
    }

    fn describe(&self) -> Result<Vec<Field>>;

    /// Makes the filter from others of its kind.
    fn merge(&self, _inputs: &[PathBuf], _intersect: bool, _force: bool) -> Result<()> {
        bail!("{} cannot be used with merge", self.name())
    }

    fn remove(&self, _entries: Entries, _decrement: bool) -> Result<()> {
        bail!("{} cannot be used with remove: it has no place for removed keys", self.name())
    }

    fn allow(&self, _entries: Entries, _undo: bool) -> Result<()> {
        self.allowed().map(drop)
    }

    /// The allow-list, one entry a line.
    fn allowed(&self) -> Result<Vec<u8>> {
        bail!("{} cannot be used with allow: it has no place for an allow-list", self.name())
    }

    fn rebuild(&self, _entries: Entries, _how: Rebuilding) -> Result<()> {
        bail!("{} cannot be used with rebuild: use build --force", self.name())
    }
}

/// A filter that is open for questions from any thread.
pub(crate) struct Lookup {
    pub(crate) rule: KeyRule,
    pub(crate) contains_many: Box<AnswerMany>,
}

type AnswerMany = dyn Fn(&[&[u8]], &mut [bool]) -> Result<()> + Send + Sync;

impl Lookup {
    fn new(
        rule: KeyRule,
        contains_many: impl Fn(&[&[u8]], &mut [bool]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { rule, contains_many: Box::new(contains_many) }
    }

    /// From a function that returns its answers.
    fn of(
        rule: KeyRule,
        answer: impl Fn(&[&[u8]]) -> Result<Vec<bool>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(rule, move |keys, answers| answer(keys).map(|all| answers.copy_from_slice(&all)))
    }
}

/// The filter of a deduper, on a server.
pub(crate) struct SharedState {
    pub(crate) rule: KeyRule,
    pub(crate) rate: f64,
    /// Adds keys and says which were new. Those answers hold even if it fails.
    pub(crate) mark: Box<AnswerMany>,
}

/// The options of `rebuild`.
pub(crate) struct Rebuilding {
    pub(crate) if_needed: bool,
    pub(crate) capacity: Option<u64>,
    pub(crate) layout: Option<Layout>,
    pub(crate) force: bool,
}

/// An allow-list, one entry a line.
fn lines_of(keys: &[impl Key]) -> Vec<u8> {
    let mut lines = Vec::new();
    for key in keys {
        match key.as_key() {
            KeyRef::Bytes(bytes) => lines.extend(bytes),
            KeyRef::Int(int) => lines.extend(int.cast_signed().to_string().bytes()),
        }
        lines.push(b'\n');
    }
    lines
}

/// Names the option that gets past an error, if there is one.
fn advise(error: bloomline::Error) -> anyhow::Error {
    match error {
        bloomline::Error::ShortList { .. } => {
            anyhow!("{error}; if it is the right list, use --force")
        }
        error => error.into(),
    }
}

pub(crate) fn rebuild_notice(name: impl Display) -> String {
    format!("{name} needs a rebuild to be small and fast again: see bloomline rebuild --help")
}
