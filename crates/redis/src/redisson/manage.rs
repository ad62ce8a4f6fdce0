//! Creating, expiring, renaming and deleting: whatever must reach both keys at once.

use std::time::Duration;

use bloomline_compat::Extent;
use bloomline_compat::redisson::{Codec, Shape, config_key, rate_text};

use super::Redisson;
use crate::client::{Lua, Request, lua, on};
use crate::{Client, Error, Result};

static MANAGE: Lua = lua!("manage.lua");

/// Redis's limit.
const MAX_STRING_BYTES: u64 = 512 << 20;

impl Client {
    /// Makes an empty filter as Java's `tryInit` does, and takes all of its memory at once. It
    /// fails with [`Error::Exists`] if either of its keys does.
    pub async fn create_redisson(
        &self,
        name: &str,
        codec: Codec,
        capacity: u64,
        rate: f64,
    ) -> Result<Redisson> {
        let shape = Shape::for_capacity(capacity, rate)?;
        let filter = Redisson::new(self, name, codec, shape, capacity, rate);
        filter.create(Duration::ZERO).await.map(|()| filter)
    }
}

impl Redisson {
    /// With a life of zero it stays for good.
    pub(super) async fn create(&self, life: Duration) -> Result<()> {
        // One byte more than adds can reach, so that a string which they recreate is too short.
        let len_bytes = (self.shape.len_bytes() + 1).min(MAX_STRING_BYTES);
        let (bits, hashes) = self.expected();
        let request = MANAGE
            .call(&[&self.config, &self.name])
            .arg(("create", len_bytes - 1, millis(life)))
            .arg(("size", bits, "hashIterations", hashes, "expectedInsertions", self.capacity))
            .arg(("falseProbability", rate_text(self.rate), "preallocated", len_bytes));
        self.manage(request.repeatable(false)).await
    }

    /// Deletes the filter after this long.
    pub async fn expire(&self, life: Duration) -> Result<()> {
        self.manage(self.action("expire", &[]).arg(millis(life))).await
    }

    /// Cancels an expiry.
    pub async fn persist(&self) -> Result<()> {
        self.manage(self.action("persist", &[])).await
    }

    /// Gives the filter another name, and returns it under that one. It fails with
    /// [`Error::Exists`] if the name is taken.
    pub async fn rename(&self, name: &str) -> Result<Self> {
        self.move_to(name, "rename", false).await
    }

    pub(super) async fn move_to(&self, name: &str, action: &str, replaces: bool) -> Result<Self> {
        let config = config_key(name);
        let request = self.action(action, &[&config, name]);
        let request = request.arg(if replaces { "replace" } else { "keep" }).repeatable(false);
        match self.manage(request).await {
            Err(Error::NotAFilter { expected, .. }) => {
                Err(Error::NotAFilter { key: name.to_owned(), expected })
            }
            moved => moved,
        }?;
        Ok(Self::new(&self.client, name, self.codec, self.shape, self.capacity, self.rate))
    }

    /// Deletes both of the filter's keys.
    pub async fn delete(&self) -> Result<()> {
        let unlink = Request::command(&self.name, on(&self.name, "UNLINK")).arg(&self.config);
        self.client.send(unlink).await
    }

    pub(super) fn action<'a>(&'a self, action: &str, more_keys: &[&'a str]) -> Request<'a> {
        let keys = [&[&*self.config, &*self.name], more_keys].concat();
        MANAGE.call(&keys).arg(action).arg(self.expected())
    }

    pub(super) async fn manage(&self, request: Request<'_>) -> Result<()> {
        match &*self.client.send::<String>(request).await? {
            "done" => Ok(()),
            "exists" => Err(Error::Exists),
            "missing" => Err(Error::Missing),
            "changed" => Err(Error::Changed),
            "full" => Err(Error::full(self.capacity, 0)),
            "lost" => Err(self.client.lost(&self.name)),
            _ => Err(Error::NotAFilter { key: self.name.clone(), expected: "a Redisson filter" }),
        }
    }
}

/// Rounded up, and within what Redis takes.
fn millis(life: Duration) -> u64 {
    life.as_nanos().div_ceil(1_000_000).min(1 << 52) as u64
}
