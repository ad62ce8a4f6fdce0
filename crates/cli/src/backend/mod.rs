//! The kinds of filter that a command can work on. A command parses and prints; a [`Backend`]
//! knows how one kind is kept, and [`Kind`] chooses it.

mod field;
mod foreign;
mod format;
mod native;
mod recipe;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bloomline::{KeyRule, Layout};
use bloomline_compat::{dcso, guava};

pub(crate) use self::field::Field;
use self::foreign::Foreign;
pub(crate) use self::format::Format;
use self::native::Native;
pub(crate) use self::recipe::Recipe;
use crate::input::Entries;

/// One filter, named but not yet opened. A kind refuses by name whatever it does not implement.
pub(crate) trait Backend {
    /// The options that chose this kind, for messages.
    fn name(&self) -> String;

    /// Makes the filter. It replaces an existing one only if `force`d.
    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()>;

    fn add(&self, entries: Entries) -> Result<()>;

    /// Opens the filter for questions, of which there may be only a `few`.
    fn lookup(&self, few: bool) -> Result<Lookup>;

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
    pub(crate) contains_many: Box<ContainsMany>,
}

type ContainsMany = dyn Fn(&[&[u8]], &mut [bool]) -> Result<()> + Send + Sync;

impl Lookup {
    fn new(
        rule: KeyRule,
        contains_many: impl Fn(&[&[u8]], &mut [bool]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { rule, contains_many: Box::new(contains_many) }
    }
}

/// The options of `rebuild`.
pub(crate) struct Rebuilding {
    pub(crate) if_needed: bool,
    pub(crate) layout: Option<Layout>,
    pub(crate) force: bool,
}

/// The options that say what kind of filter FILTER is.
#[derive(clap::Args)]
pub(crate) struct Kind {
    /// The filter is another system's
    #[arg(long)]
    format: Option<Format>,

    /// How that system turns keys into bytes. For guava: utf8, bytes, utf16, long or int
    #[arg(long, requires = "format")]
    codec: Option<String>,

    #[arg(skip)]
    known_rate: Option<f64>,

    #[arg(skip)]
    is_keyless: bool,
}

/// The option of commands that fill a filter whose file does not record its rate.
#[derive(clap::Args)]
pub(crate) struct KnownRate {
    /// With --format guava, the rate to keep. The default is the roundest that fits the file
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
        Ok(match self.format {
            None => Box::new(Native(path)),
            Some(format @ Format::Guava) => {
                let codec = self.guava_codec()?;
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

    /// For what only bloomline's own files can do.
    pub(crate) fn require_native(&self, command: &str, reason: &str) -> Result<()> {
        self.format
            .map_or(Ok(()), |format| bail!("{format} cannot be used with {command}: {reason}"))
    }

    fn guava_codec(&self) -> Result<guava::Codec> {
        let name = self.codec.as_deref().or(self.is_keyless.then_some("bytes")).context(
            "--format guava needs --codec utf8, bytes, utf16, long or int: the file does not \
             record its funnel, and the wrong one loses keys",
        )?;
        Ok(name.parse()?)
    }
}
