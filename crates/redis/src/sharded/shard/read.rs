//! Reading a shard, each time with a proof that it is whole.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use bloomline_compat::Extent;
use redis::{Cmd, FromRedisValue, Value};

use super::{SEAL, Shard};
use crate::Result;
use crate::bitmap::{self, Bits, Remote};
use crate::client::{Request, on};
use crate::sharded::entry::{Digest, Exception, Verdict, hashes, pack};
use crate::sharded::plan::Store;

/// A shard's counters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counts {
    /// The entries that were new to the bits.
    pub(crate) keys: u64,
    pub(crate) removed: u64,
    pub(crate) allowed: u64,
    /// Removals since the last rebuild.
    pub(crate) recent: u64,
    /// Long lists that were added to it whole.
    pub(crate) merges: u64,
    pub(crate) is_rebuilding: bool,
}

impl Shard {
    /// What the shard says of each entry, and whether it is frozen, and so may be out of date.
    pub(crate) async fn look_up(&self, digests: &[Digest]) -> Result<(Vec<Verdict>, bool)> {
        loop {
            let asks = self.has_exceptions.load(Ordering::Relaxed);
            let mut state = on(&self.state, "HMGET");
            state.arg(&["ready", "removed", "allowed", "phase"]);
            for digest in digests.iter().filter(|_| asks) {
                state.arg(&pack(digest));
            }
            let request = Request::read(&self.state, [state, self.probe(digests)]);
            let (fields, mut bits): (Vec<Option<Vec<u8>>>, Bits) = self.send(request).await?;
            let [Some(_), Some(removed), Some(allowed), phase, exceptions @ ..] = &fields[..]
            else {
                return Err(self.client.lost(&self.state));
            };
            if bits.0.pop() != Some(true) {
                return Err(self.client.lost(&self.bits));
            }
            let has_exceptions = removed != b"0" || allowed != b"0";
            self.has_exceptions.store(has_exceptions, Ordering::Relaxed);
            if asks || !has_exceptions {
                let held = self.confirm(digests, bits).await?;
                let verdicts = held.into_iter().enumerate().map(|(at, is_held)| {
                    let value = exceptions.get(at).and_then(Option::as_deref);
                    Verdict::of(is_held, value.map(Exception::flags).unwrap_or_default())
                });
                return Ok((verdicts.collect(), phase.as_deref() == Some(b"frozen")));
            }
        }
    }

    /// A command that starts to look entries up, and then reads the seal.
    fn probe(&self, digests: &[Digest]) -> Cmd {
        match &self.part.store {
            Store::Bitmap(shape) => {
                bitmap::get(&self.bits, bitmap::screen(shape, &hashes(digests)).chain([shape.bits]))
            }
            Store::Bf(_) => {
                let mut command = on(&self.bits, "BF.MEXISTS");
                digests.iter().for_each(|digest| _ = command.arg(&digest[0].to_le_bytes()));
                command.arg(SEAL).take()
            }
        }
    }

    /// Whether each entry is held, from the reply to [`probe`](Self::probe) less the seal.
    async fn confirm(&self, digests: &[Digest], probed: Bits) -> Result<Vec<bool>> {
        match &self.part.store {
            Store::Bitmap(shape) => bitmap::confirm(self, shape, &hashes(digests), probed).await,
            Store::Bf(_) => Ok(probed.0),
        }
    }

    /// Whether the bits hold each entry, whatever the exceptions say.
    pub(crate) async fn holds(&self, digests: &[Digest]) -> Result<Vec<bool>> {
        let mut held = Vec::with_capacity(digests.len());
        for digests in digests.chunks(self.batch_len()) {
            let mut bits: Bits = self.read(self.probe(digests)).await?;
            bits.0.pop();
            held.extend(self.confirm(digests, bits).await?);
        }
        Ok(held)
    }

    async fn read_state<T: FromRedisValue>(&self, command: Cmd) -> Result<T> {
        let commands = [on(&self.state, "HEXISTS").arg("ready").take(), command];
        let (exists, reply): (bool, Value) =
            self.send(Request::read(&self.state, commands)).await?;
        let parsed = redis::from_redis_value(reply).ok().filter(|_| exists);
        parsed.ok_or_else(|| self.client.lost(&self.state))
    }

    pub(crate) async fn counts(&self) -> Result<Counts> {
        let fields = ["keys", "removed", "allowed", "recent", "merges", "phase"];
        let read = on(&self.state, "HMGET").arg(&fields).take();
        let (keys, removed, allowed, recent, merges, phase) = self.read_state(read).await?;
        let (merges, is_rebuilding) =
            (Option::unwrap_or(merges, 0), Option::<String>::is_some(&phase));
        Ok(Counts { keys, removed, allowed, recent, merges, is_rebuilding })
    }

    pub(crate) async fn removed(&self) -> Result<Vec<Digest>> {
        let exceptions = self.exceptions().await?.into_iter();
        Ok(exceptions
            .filter_map(|(digest, found)| found.flags.is_removed.then_some(digest))
            .collect())
    }

    /// Every exception that the shard has throughout the call.
    pub(crate) async fn exceptions(&self) -> Result<HashMap<Digest, Exception>> {
        let (mut cursor, mut all) = (0, HashMap::new());
        loop {
            let scan = on(&self.state, "HSCAN").arg((cursor, "COUNT", 1000)).take();
            let (next, fields): (u64, HashMap<Vec<u8>, Vec<u8>>) = self.read_state(scan).await?;
            all.extend(fields.iter().filter_map(|(field, value)| Exception::parse(field, value)));
            if next == 0 {
                return Ok(all);
            }
            cursor = next;
        }
    }

    /// The hashes that were added during a rebuild, from a page on, and the page still being filled.
    pub(crate) async fn journal(&self, first: u64) -> Result<(Vec<u64>, u64)> {
        const PAGES_PER_COMMAND: u64 = 256;
        let last: Option<u64> = self.read_state(on(&self.state, "HGET").arg("page").take()).await?;
        let (last, mut hashes) = (last.unwrap_or(first), Vec::new());
        for start in (first..=last).step_by(PAGES_PER_COMMAND as usize) {
            let numbers = start..=last.min(start + PAGES_PER_COMMAND - 1);
            let fields: Vec<_> = numbers.map(|number| format!("page:{number}")).collect();
            let read = on(&self.state, "HMGET").arg(fields).take();
            for page in self.read_state::<Vec<Option<Vec<u8>>>>(read).await?.iter().flatten() {
                hashes.extend(page.as_chunks().0.iter().map(|&hash| u64::from_le_bytes(hash)));
            }
        }
        Ok((hashes, last))
    }

    /// The memory that the bits take, and for a bitmap the rate that they give.
    pub(crate) async fn measure(&self) -> Result<(u64, Option<f64>)> {
        if let Store::Bitmap(shape) = self.part.store {
            let ones = bitmap::ones(self, shape.len_bytes()).await?;
            return Ok((shape.len_bytes(), Some(shape.gauge().rate(ones))));
        }
        self.check_whole().await?;
        let info: HashMap<String, Value> = self.read(on(&self.bits, "BF.INFO")).await?;
        let size = info.get("Size").and_then(|size| redis::from_redis_value_ref(size).ok());
        Ok((size.unwrap_or(0), None))
    }

    /// Fails unless the shard has its seal and is marked ready.
    pub(crate) async fn check_whole(&self) -> Result<()> {
        self.look_up(&[]).await.map(drop)
    }
}

impl Remote for Shard {
    fn key(&self) -> &str {
        &self.bits
    }

    async fn read<T: FromRedisValue + Send>(&self, command: Cmd) -> Result<T> {
        let request = Request::read(&self.bits, [self.probe(&[]), command]);
        let (seal, reply): (Bits, T) = self.send(request).await?;
        if seal.0 == [true] { Ok(reply) } else { Err(self.client.lost(&self.bits)) }
    }
}
