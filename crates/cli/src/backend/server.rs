//! The `--redis` option, and what the two kinds of filter on a server share.

use std::path::Path;

use anyhow::{Context, Result};
use bloomline_redis::{Blocking, Client, Error};

use crate::input::Refused;

const VARIABLE: &str = "BLOOMLINE_REDIS_URL";

/// The name of a filter, and the server or cluster that has it.
pub(super) struct Place {
    pub(super) name: Name,
    url: String,
}

#[derive(Clone)]
pub(super) struct Name(pub(super) String);

impl Place {
    /// The variable is read only when asked for, so that it never turns a file's name into a key.
    pub(super) fn new(url: &str, filter: &Path) -> Result<Self> {
        let url = match url {
            // Not `VarError`, whose message shows the value.
            "env" => std::env::var(VARIABLE)
                .ok()
                .with_context(|| format!("--redis env needs a URL in {VARIABLE}"))?,
            url => url.to_owned(),
        };
        let name = filter.to_str().context("with --redis, FILTER must be UTF-8")?;
        Ok(Self { name: Name(name.to_owned()), url })
    }

    /// Connects, and makes a first call.
    pub(super) fn with<T>(
        &self,
        call: impl FnOnce(&Blocking<Client>, &str) -> bloomline_redis::Result<T>,
    ) -> Result<T> {
        self.name.blame(call(&Blocking::connect(&self.url)?, &self.name.0))
    }
}

impl Name {
    /// Puts the filter's name before the cause of an error.
    pub(super) fn blame<T>(&self, result: bloomline_redis::Result<T>) -> Result<T> {
        let named = result.map_err(|error| match error {
            // Bare, so that one about a key is given its line.
            Error::Filter(error) => super::advise(error),
            Error::Exists => anyhow::anyhow!("{error}; --force replaces a filter"),
            Error::TooManyExceptions { reason, index } => Refused { index, reason }.into(),
            error => error.into(),
        });
        named.with_context(|| self.0.clone())
    }
}
