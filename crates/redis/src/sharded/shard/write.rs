//! Changing a shard, mostly through its script.

use std::sync::atomic::Ordering;

use bloomline_compat::{Bitmap, Extent};
use redis::Cmd;

use super::{SEAL, Shard};
use crate::client::{Lua, Request, lua, on};
use crate::sharded::entry::{Digest, hashes, pack};
use crate::sharded::list::Local;
use crate::sharded::plan::{Shape, Store};
use crate::{Error, Result, bitmap};

static WRITE: Lua = lua!("write.lua");

/// A change to entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    /// An add whose caller will act on which entries were new.
    AddOnce,
    Remove,
    /// A removal that a rebuild hands on, and that does not count toward the next one.
    Keep,
    Allow,
    Disallow,
}

/// What came of a change.
pub(crate) enum Outcome {
    /// With a code for each entry: [`NEW`], [`REFUSED`] or neither.
    Done(Vec<u8>),
    /// Nothing, because the build with this id is about to replace the shard.
    Frozen(String),
}

pub(crate) const NEW: u8 = b'1';
pub(crate) const REFUSED: u8 = b'2';

/// What came of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merge {
    Done,
    /// Nothing, because another has come between, and keys that both have would count twice.
    Overtaken,
    /// Nothing, because a rebuild must be told each key, or room is short.
    Refused,
}

impl Shard {
    /// Lets this process fill the shard, which is lost to all others until it is marked ready.
    pub(crate) fn stage(&mut self) {
        self.staged = Some(0.into());
    }

    fn tally(&self, entries: impl FnOnce() -> u64) {
        if let Some(staged) = &self.staged {
            staged.fetch_add(entries(), Ordering::Relaxed);
        }
    }

    fn script(&self, action: &str) -> Request<'_> {
        let script = WRITE.call(&[&self.state, &self.bits]);
        match self.staged {
            Some(_) => script.arg(format!("staged:{action}")),
            None => script.arg(action),
        }
    }

    async fn run(&self, script: Request<'_>) -> Result<Outcome> {
        let (status, detail): (String, String) = self.send(script).await?;
        match &*status {
            "done" => Ok(Outcome::Done(detail.into_bytes())),
            "frozen" => Ok(Outcome::Frozen(detail)),
            "lost" => Err(self.client.lost(&detail)),
            _ => Err(Error::Interrupted(
                "another build took over, or a shard took a million adds meanwhile",
            )),
        }
    }

    pub(crate) async fn create(&self) -> Result<()> {
        let create = self.script("create");
        let create = match self.part.store {
            Store::Bitmap(shape) => create.arg(shape.bits),
            Store::Bf(rate) => create.arg((SEAL, rate, self.part.capacity)),
        };
        self.run(create).await.map(drop)
    }

    /// Fills a shard that nobody uses yet.
    pub(crate) async fn upload(&self, local: &Local) -> Result<()> {
        let (bitmap, keys) = (&local.bitmap, local.added);
        for write in writes(&self.bits, bitmap) {
            self.send::<()>(Request::command(&self.bits, write)).await?;
        }
        // A state that this recreates lacks the other counters, and so is still known to be lost.
        let count = Request::command(&self.state, on(&self.state, "HSET")).arg(("keys", keys));
        self.send::<()>(count).await?;
        self.tally(|| keys);
        // A failover before that write may have left a hole. A later one that loses bits loses it.
        let ones = bitmap::ones(self, bitmap.shape().len_bytes()).await?;
        if ones == bitmap.ones() { Ok(()) } else { Err(self.client.lost(&self.bits)) }
    }

    /// Sets all the bits of `local` at once. It is a copy from when the shard had had so many merges.
    pub(crate) async fn merge(&self, local: &Local, merges: u64) -> Result<Merge> {
        if local.added == 0 {
            return Ok(Merge::Done);
        }
        let staged = &format!("{}:staged:{:016x}", self.bits, crate::random());
        let expire = on(staged, "EXPIRE").arg(bitmap::STAGING_LIFE.as_secs()).take();
        let merge = async {
            for write in writes(staged, &local.bitmap) {
                self.send::<()>(Request::transaction(staged, [write, expire.clone()])).await?;
            }
            let (seal, ones) = (local.bitmap.shape().bits, local.bitmap.ones());
            let merge = WRITE.call(&[&self.state, &self.bits, staged]).arg("merge");
            self.run(merge.arg((merges, self.part.limit, local.added, ones, seal))).await
        };
        let merged = merge.await;
        // If this fails, the key expires.
        let _ = self.send::<()>(Request::command(staged, on(staged, "UNLINK"))).await;
        match merged {
            Ok(Outcome::Done(detail)) if detail == b"merged" => Ok(Merge::Done),
            Ok(Outcome::Done(detail)) if detail == b"overtaken" => Ok(Merge::Overtaken),
            Err(error) if !error.has_code("OOM") => Err(error),
            _ => Ok(Merge::Refused),
        }
    }

    /// Ends the filling, unless the server has forgotten some of it.
    pub(crate) async fn mark_ready(&self) -> Result<()> {
        let entries = self.staged.as_ref().map_or(0, |staged| staged.load(Ordering::Relaxed));
        self.run(self.script("ready").arg(entries)).await?;
        self.check_whole().await
    }

    /// Takes the shard through a step of a rebuild: `begin`, `freeze` or `thaw`.
    pub(crate) async fn step(&self, step: &str, owner: &str, more: &[&str]) -> Result<()> {
        self.run(self.script(step).arg(owner).arg(more)).await.map(drop)
    }

    /// `spellings` are for [`Action::Allow`].
    pub(crate) async fn change(
        &self,
        action: Action,
        digests: &[Digest],
        spellings: &[&[u8]],
    ) -> Result<Outcome> {
        let name = match action {
            Action::Add | Action::AddOnce => "add",
            Action::Remove => "remove",
            Action::Keep => "keep",
            Action::Allow => "allow",
            Action::Disallow => "disallow",
        };
        let request = self.script(name).arg(digests.iter().flat_map(pack).collect::<Vec<u8>>());
        let request = match (name, &self.part.store) {
            ("add", Store::Bf(_)) => request.arg((self.part.limit, SEAL, 0)),
            ("add", Store::Bitmap(shape)) => {
                let positions = bitmap::positions(shape, hashes(digests));
                positions
                    .fold(request.arg((self.part.limit, shape.bits, shape.hashes)), Request::arg)
            }
            _ => request.arg(spellings),
        };
        let outcome = self.run(request.repeatable(action != Action::AddOnce)).await?;
        if let Outcome::Done(codes) = &outcome {
            self.tally(|| match name {
                "add" => codes.iter().filter(|&&code| code == NEW).count() as u64,
                _ => digests.len() as u64,
            });
        }
        Ok(outcome)
    }
}

/// The commands that write a bitmap over zeros.
fn writes<'a>(key: &'a str, bitmap: &'a Bitmap<Shape>) -> impl Iterator<Item = Cmd> + Send + 'a {
    bitmap::chunks(bitmap.shape().len_bytes()).filter_map(move |range| {
        let (first, chunk) = (range.start, &bitmap.bytes()[range]);
        chunk
            .iter()
            .any(|&byte| byte != 0)
            .then(|| on(key, "SETRANGE").arg(first).arg(chunk).take())
    })
}
