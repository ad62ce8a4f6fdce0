//! Key rules: what makes two keys the same. Each rule's output is part of the file format.
//!
//! A rule is defined by its `in_full` function, which rests on libraries. A fast path before it
//! answers for the common keys, and is tested to agree with it.

mod entry;
#[cfg(any(feature = "mail", feature = "url"))]
mod idn;
mod int;
#[cfg(feature = "mail")]
mod mail;
mod matches;
#[cfg(any(feature = "text", feature = "url"))]
mod scan;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "url")]
mod url;

use std::fmt;
use std::str::FromStr;

pub(crate) use self::entry::{Class, Entry, Level, Levels, MAX_GROUP_PROBES};
pub(crate) use self::matches::Matches;
use crate::key::OwnedKey;
use crate::settings::by_name;
use crate::{Error, Key, KeyRef, Result};

/// Why a key does not fit a rule.
pub(crate) type Reason = &'static str;

/// What makes two keys the same. A filter stores its rule and applies it to every key.
///
/// `Text` and `Word` need the Cargo feature `text`; `Url` needs `url`; `Mail` needs `mail`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyRule {
    /// The bytes as given.
    #[default]
    Exact,
    /// UTF-8, trimmed, under Unicode's `NFKC_Casefold`: case, width and invisible characters are
    /// ignored.
    Text,
    /// Decimal text is the integer that it spells.
    Int,
    /// An absolute URL as a browser normalises it, without its fragment.
    Url,
    /// An address, a domain, an IP address or a CIDR range. A lookup also matches a listed domain
    /// above it, or a listed range around it.
    Mail,
    /// `Text`, with typographic apostrophes made plain.
    Word,
}

impl KeyRule {
    /// Every rule.
    pub const ALL: &[Self] =
        &[Self::Exact, Self::Text, Self::Int, Self::Url, Self::Mail, Self::Word];

    /// The name used by the command line and by [`FromStr`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Text => "text",
            Self::Int => "int",
            Self::Url => "url",
            Self::Mail => "mail",
            Self::Word => "word",
        }
    }

    /// Refuses, with [`Error::InvalidKey`], a key that could not be added under this rule.
    pub fn check(self, key: impl Key) -> Result<()> {
        self.entry(key.as_key(), &mut Vec::new())
            .map(drop)
            .map_err(|reason| self.invalid(reason, 0))
    }

    pub(crate) fn invalid(self, reason: Reason, index: usize) -> Error {
        Error::InvalidKey { rule: self, reason, index }
    }

    pub(crate) fn check_built_in(self) -> Result<()> {
        match self {
            Self::Text | Self::Word if !cfg!(feature = "text") => Err(Error::Unsupported(
                "the text and word rules need bloomline's Cargo feature `text`",
            )),
            Self::Url if !cfg!(feature = "url") => {
                Err(Error::Unsupported("the url rule needs bloomline's Cargo feature `url`"))
            }
            Self::Mail if !cfg!(feature = "mail") => {
                Err(Error::Unsupported("the mail rule needs bloomline's Cargo feature `mail`"))
            }
            _ => Ok(()),
        }
    }

    /// What adding the key stores. `scratch` is used only if the key is not normal already.
    #[inline]
    #[cfg_attr(
        not(any(feature = "text", feature = "url")),
        allow(unused_variables, clippy::ptr_arg)
    )]
    pub(crate) fn entry<'a>(
        self,
        key: KeyRef<'a>,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Entry<'a>, Reason> {
        let normal = match (self, key) {
            (Self::Url | Self::Mail, KeyRef::Int(_)) => return Err("it is an integer"),
            (Self::Exact, _) | (_, KeyRef::Int(_)) => key,
            (Self::Int, KeyRef::Bytes(bytes)) => KeyRef::Int(int::parse(bytes)?),
            #[cfg(feature = "text")]
            (Self::Text, KeyRef::Bytes(bytes)) => KeyRef::Bytes(text::text(bytes, scratch)?),
            #[cfg(feature = "text")]
            (Self::Word, KeyRef::Bytes(bytes)) => KeyRef::Bytes(text::word(bytes, scratch)?),
            #[cfg(feature = "url")]
            (Self::Url, KeyRef::Bytes(bytes)) => KeyRef::Bytes(url::normalise(bytes, scratch)?),
            #[cfg(feature = "mail")]
            (Self::Mail, KeyRef::Bytes(bytes)) => return mail::entry(bytes, scratch),
            #[allow(unreachable_patterns)]
            _ => return Err("the rule's Cargo feature is off"),
        };
        Ok(Entry::key(normal))
    }

    /// Passes `visit` each entry that a lookup of the key matches: its own, and the groups around
    /// it whose level is in use. An invalid key has none.
    #[inline(always)]
    #[cfg_attr(not(feature = "mail"), allow(unused_variables))]
    pub(crate) fn matches(
        self,
        key: KeyRef<'_>,
        levels: &Levels,
        scratch: &mut Vec<u8>,
        mut visit: impl FnMut(Entry<'_>),
    ) {
        #[cfg(feature = "mail")]
        if let (Self::Mail, KeyRef::Bytes(bytes)) = (self, key) {
            return mail::matches(bytes, levels, scratch, visit);
        }
        if let Ok(entry) = self.entry(key, scratch) {
            visit(entry);
        }
    }

    /// A key that people can read, and whose entry is this one.
    pub(crate) fn spell(self, entry: Entry<'_>) -> OwnedKey {
        #[cfg(feature = "mail")]
        if let (Self::Mail, KeyRef::Bytes(bytes)) = (self, entry.key) {
            return OwnedKey::Bytes(mail::spell(bytes).into());
        }
        entry.key.into()
    }
}

impl fmt::Display for KeyRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for KeyRule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("the key rule", Self::ALL, name)
    }
}

/// Seeded strings of up to `most` of `parts`, which are separated by `|`.
#[cfg(all(test, any(feature = "text", feature = "url")))]
fn jumbles(parts: &str, most: usize) -> impl Iterator<Item = String> {
    let (parts, mut rng) = (parts.split('|').collect::<Vec<_>>(), fastrand::Rng::with_seed(4));
    // Favouring the first parts keeps many of the strings valid.
    std::iter::repeat_with(move || {
        let among = rng.usize(1..=parts.len());
        (0..rng.usize(..=most)).map(|_| parts[rng.usize(..among)]).collect()
    })
}
