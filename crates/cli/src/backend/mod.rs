//! The kinds of filter that a command can work on. A command parses and prints; a [`Backend`]
//! knows how one kind is kept, and [`Kind`] chooses it.

mod field;
mod foreign;
mod format;
mod native;
mod recipe;
mod redisson;
mod server;
mod sharded;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bloomline::{Key, KeyRef, KeyRule, Layout};
use bloomline_compat::{dcso, guava};

pub(crate) use self::field::Field;
use self::foreign::Foreign;
pub(crate) use self::format::Format;
use self::native::Native;
pub(crate) use self::recipe::Recipe;
use self::redisson::Redisson;
use self::server::Place;
use self::sharded::Sharded;
use crate::input::{Entries, Volume};

/// One filter, named but not yet opened. A kind refuses by name whatever it does not implement.
pub(crate) trait Backend {
    /// The options that chose this kind, for messages.
    fn name(&self) -> String;

    /// Makes the filter. It replaces an existing one only if `force`d.
    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()>;

    fn add(&self, entries: Entries, volume: Volume) -> Result<()>;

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

/// The options that say what kind of filter FILTER is.
#[derive(clap::Args)]
pub(crate) struct Kind {
    /// The filter is another system's
    #[arg(long)]
    format: Option<Format>,

    /// How that system turns keys into bytes. For guava: utf8, bytes, utf16, long or int. For
    /// redisson: kryo5, kryo5-long, kryo5-int, string, jackson or bytes
    #[arg(long, requires = "format")]
    codec: Option<String>,

    /// FILTER is a name on this server or cluster: redis://[USER:PASSWORD@]HOST[:PORT][/DB],
    /// rediss:// for TLS, or env for the URL in BLOOMLINE_REDIS_URL
    #[arg(long, value_name = "URL")]
    redis: Option<String>,

    #[arg(skip)]
    known_rate: Option<f64>,

    #[arg(skip)]
    is_keyless: bool,
}

/// The option of commands that fill a filter whose file does not record its rate.
#[derive(clap::Args)]
pub(crate) struct KnownRate {
    /// With --format guava, the rate that the filter was made for. The default is the strictest
    /// that fits the file
    #[arg(id = "rate", short = 'p', long, value_parser = crate::values::rate, allow_negative_numbers = true)]
    rate: Option<f64>,
}

impl Kind {
    pub(crate) fn with(self, known: KnownRate) -> Self {
        Self { known_rate: known.rate, ..self }
    }

    /// For a command that hashes no key, and so needs no codec.
    pub(crate) fn keyless(self) -> Self {
        Self { is_keyless: true, ..self }
    }

    pub(crate) fn backend(self, filter: &Path) -> Result<Box<dyn Backend>> {
        let (path, rate) = (filter.to_owned(), self.known_rate);
        ensure!(
            rate.is_none() || self.format == Some(Format::Guava),
            "-p is only for --format guava: any other filter records its own rate"
        );
        if let Some(url) = &self.redis {
            return self.on_server(Place::new(url, filter)?);
        }
        Ok(match self.format {
            None => Box::new(Native(path)),
            Some(format @ Format::Redisson) => bail!("{format} needs --redis: it has no file"),
            Some(format @ Format::Guava) => {
                let codec = self.codec(
                    "--format guava needs --codec utf8, bytes, utf16, long or int: the file does \
                     not record its funnel, and the wrong one loses keys",
                )?;
                let rule = match codec {
                    guava::Codec::Bytes => KeyRule::Exact,
                    guava::Codec::Utf8 | guava::Codec::Utf16 => KeyRule::Text,
                    guava::Codec::Long | guava::Codec::Int => KeyRule::Int,
                };
                let rate = rate.map(|rate| (rate, guava::Filter::with_rate as _));
                Box::new(Foreign::<guava::Guava> { path, format, codec, rule, rate })
            }
            Some(format @ Format::Dcso) => {
                ensure!(
                    self.codec.is_none_or(|codec| codec == "bytes"),
                    "--format dcso needs no --codec: its keys are always bytes"
                );
                let (codec, rule) = (dcso::Bytes, KeyRule::Exact);
                Box::new(Foreign::<dcso::Dcso> { path, format, codec, rule, rate: None })
            }
        })
    }

    fn on_server(&self, place: Place) -> Result<Box<dyn Backend>> {
        Ok(match self.format {
            None => Box::new(Sharded(place)),
            Some(Format::Redisson) => {
                let codec = self.codec(
                    "--format redisson needs --codec kryo5 (Redisson's default), kryo5-long, \
                     kryo5-int, string, jackson or bytes: the server does not record it, and the \
                     wrong one loses keys",
                )?;
                Box::new(Redisson { place, codec })
            }
            Some(format) => bail!("--redis cannot be used with {format}: that is a file"),
        })
    }

    pub(crate) fn is_on_server(&self) -> bool {
        self.redis.is_some()
    }

    /// For what only bloomline's own files can do.
    pub(crate) fn require_native(&self, command: &str, reason: &str) -> Result<()> {
        ensure!(self.redis.is_none(), "--redis cannot be used with {command}: that is for files");
        self.format
            .map_or(Ok(()), |format| bail!("{format} cannot be used with {command}: {reason}"))
    }

    fn codec<C: FromStr<Err = bloomline::Error>>(&self, if_none: &'static str) -> Result<C> {
        Ok(self
            .codec
            .as_deref()
            .or(self.is_keyless.then_some("bytes"))
            .context(if_none)?
            .parse()?)
    }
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
