//! The options that choose a [`Backend`].

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use bloomline::KeyRule;
use bloomline_compat::{dcso, guava};

use super::foreign::Foreign;
use super::native::Native;
use super::redisson::Redisson;
use super::server::Place;
use super::sharded::Sharded;
use super::{Backend, Format};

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
    #[arg(short = 'p', long, value_parser = crate::values::rate, allow_negative_numbers = true)]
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
