//! One shard: its two keys, and the requests that read and change them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bloomline_compat::{Bitmap, Extent};
use redis::{Cmd, FromRedisValue, Value};

use super::entry::{Digest, Exception, Verdict, pack};
use super::plan::{Part, Shape, Store};
use crate::bitmap::{self, Bits, Remote};
use crate::client::{Lua, Request, SLOTS, lua, on, slot_of};
use crate::{Client, Error, Result};

static SHARD: Lua = lua!("shard.lua");

/// The seal of a `BF.*` shard. Every other item is eight bytes long.
const SEAL: &str = "bloomline";
const ITEMS_PER_COMMAND: usize = 1000;

/// The names of a shard's state and bits, which share a tag.
///
/// A generation's shards lie at even distances around the slots, so that nodes get equal shares.
pub(super) fn keys_of(name: &str, id: &str, index: usize, shards: usize) -> [String; 2] {
    const TOLERANCE: usize = SLOTS / 64;
    // A brace in the name would take the place of the tag.
    let name = name.replace('{', "%7B").replace('}', "%7D");
    let wanted = slot_of(id) + index * SLOTS / shards;
    let mut tags = (0..).map(|salt: u32| format!("{{{id}.{index}.{salt}}}"));
    let tag = tags.find(|tag| (slot_of(tag) + 2 * SLOTS - wanted) % SLOTS < TOLERANCE);
    let tag = tag.expect("one tag in 64 fits");
    ["state", "bits"].map(|key| format!("{name}:{tag}:{key}"))
}

#[derive(Debug)]
pub(super) struct Shard {
    client: Client,
    state: String,
    bits: String,
    pub(super) part: Part,
    /// As last seen. It spares sending the digests to a shard that has no use for them.
    has_exceptions: AtomicBool,
    /// Only for the build that fills it: the keys and exceptions that the server has acknowledged.
    staged: Option<AtomicU64>,
}

/// A change to entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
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
pub(super) enum Outcome {
    /// For an add, with a code for each entry: [`NEW`], [`REFUSED`] or neither.
    Done(Vec<u8>),
    /// Nothing, because the build with this id is about to replace the shard.
    Frozen(String),
}

pub(super) const NEW: u8 = b'1';
pub(super) const REFUSED: u8 = b'2';

/// A shard's counters.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counts {
    /// The entries that were new to the bits.
    pub(super) keys: u64,
    pub(super) removed: u64,
    pub(super) allowed: u64,
    /// Removals since the last rebuild.
    pub(super) recent: u64,
}

impl Shard {
    pub(super) fn new(client: &Client, [state, bits]: [String; 2], part: Part) -> Self {
        Self {
            client: client.clone(),
            state,
            bits,
            part,
            has_exceptions: false.into(),
            staged: None,
        }
    }

    /// Lets this process fill the shard, which is lost to all others until it is marked ready.
    pub(super) fn stage(&mut self) {
        self.staged = Some(0.into());
    }

    fn tally(&self, entries: impl FnOnce() -> u64) {
        if let Some(staged) = &self.staged {
            staged.fetch_add(entries(), Ordering::Relaxed);
        }
    }

    /// The most entries for one request.
    pub(super) fn batch_len(&self) -> usize {
        match &self.part.store {
            Store::Bitmap(shape) => bitmap::keys_per_command(shape),
            Store::Bf(_) => ITEMS_PER_COMMAND,
        }
    }

    fn script(&self, action: &str) -> Request<'_> {
        let script = SHARD.call(&[&self.state, &self.bits]);
        match self.staged {
            Some(_) => script.arg(format!("staged:{action}")),
            None => script.arg(action),
        }
    }

    async fn send<T: FromRedisValue>(&self, request: Request<'_>) -> Result<T> {
        match self.client.send(request).await {
            Err(error) if error.has_code("WRONGTYPE") => Err(self.client.lost(&self.bits)),
            reply => reply,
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

    pub(super) async fn create(&self) -> Result<()> {
        let create = self.script("create");
        let create = match self.part.store {
            Store::Bitmap(shape) => create.arg(shape.bits),
            Store::Bf(rate) => create.arg((SEAL, rate, self.part.capacity)),
        };
        self.run(create).await.map(drop)
    }

    /// Fills a shard that nobody uses yet with a bitmap that `keys` new entries went into.
    pub(super) async fn upload(&self, bitmap: &Bitmap<Shape>, keys: u64) -> Result<()> {
        for range in bitmap::chunks(bitmap.shape().len_bytes()) {
            let (first, chunk) = (range.start, &bitmap.bytes()[range]);
            if chunk.iter().any(|&byte| byte != 0) {
                let write = Request::command(&self.bits, on(&self.bits, "SETRANGE"));
                self.send::<()>(write.arg(first).arg(chunk)).await?;
            }
        }
        // A state that this recreates lacks the other counters, and so is still known to be lost.
        let count = Request::command(&self.state, on(&self.state, "HSET")).arg(("keys", keys));
        self.send::<()>(count).await?;
        self.tally(|| keys);
        // A failover before that write may have left a hole. A later one that loses bits loses it.
        let ones = bitmap::ones(self, bitmap.shape().len_bytes()).await?;
        if ones == bitmap.ones() { Ok(()) } else { Err(self.client.lost(&self.bits)) }
    }

    /// Ends the filling, unless the server has forgotten some of it.
    pub(super) async fn mark_ready(&self) -> Result<()> {
        let entries = self.staged.as_ref().map_or(0, |staged| staged.load(Ordering::Relaxed));
        self.run(self.script("ready").arg(entries)).await?;
        self.check_whole().await
    }

    /// Takes the shard through a step of a rebuild: `begin`, `freeze` or `thaw`.
    pub(super) async fn step(&self, step: &str, owner: &str, more: &[&str]) -> Result<()> {
        self.run(self.script(step).arg(owner).arg(more)).await.map(drop)
    }

    /// `spellings` are for [`Action::Allow`].
    pub(super) async fn change(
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
                let positions = bitmap::positions(shape, digests.iter().map(|digest| digest[0]));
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

    /// What the shard says of each entry, and whether it is frozen, and so may be out of date.
    pub(super) async fn look_up(&self, digests: &[Digest]) -> Result<(Vec<Verdict>, bool)> {
        loop {
            let asks = self.has_exceptions.load(Ordering::Relaxed);
            let mut state = on(&self.state, "HMGET");
            state.arg(&["ready", "removed", "allowed", "phase"]);
            for digest in digests.iter().filter(|_| asks) {
                state.arg(&pack(digest));
            }
            let (probe, per_key) = self.probe(digests);
            let request = Request::read(&self.state, [state, probe]);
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
                let verdicts = bits.all_set(per_key).enumerate().map(|(at, is_held)| {
                    let value = exceptions.get(at).and_then(Option::as_deref);
                    Verdict::of(is_held, value.map(Exception::flags).unwrap_or_default())
                });
                return Ok((verdicts.collect(), phase.as_deref() == Some(b"frozen")));
            }
        }
    }

    /// A command that reads so many bits for each entry, and then the seal.
    fn probe(&self, digests: &[Digest]) -> (Cmd, u32) {
        let hashes = digests.iter().map(|digest| digest[0]);
        match &self.part.store {
            Store::Bitmap(shape) => {
                let positions = bitmap::positions(shape, hashes).chain([shape.bits]);
                (bitmap::get(&self.bits, positions), shape.hashes)
            }
            Store::Bf(_) => {
                let mut command = on(&self.bits, "BF.MEXISTS");
                hashes.for_each(|hash| _ = command.arg(&hash.to_le_bytes()));
                (command.arg(SEAL).take(), 1)
            }
        }
    }

    /// Whether the bits hold each entry, whatever the exceptions say.
    pub(super) async fn holds(&self, digests: &[Digest]) -> Result<Vec<bool>> {
        let mut held = Vec::with_capacity(digests.len());
        for digests in digests.chunks(self.batch_len()) {
            let (probe, per_key) = self.probe(digests);
            let mut bits: Bits = self.read(probe).await?;
            bits.0.pop();
            held.extend(bits.all_set(per_key));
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

    pub(super) async fn counts(&self) -> Result<Counts> {
        let read = on(&self.state, "HMGET").arg(&["keys", "removed", "allowed", "recent"]).take();
        let (keys, removed, allowed, recent) = self.read_state(read).await?;
        Ok(Counts { keys, removed, allowed, recent })
    }

    /// Every exception that the shard has throughout the call.
    pub(super) async fn exceptions(&self) -> Result<HashMap<Digest, Exception>> {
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
    pub(super) async fn journal(&self, first: u64) -> Result<(Vec<u64>, u64)> {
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
    pub(super) async fn measure(&self) -> Result<(u64, Option<f64>)> {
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
    pub(super) async fn check_whole(&self) -> Result<()> {
        self.look_up(&[]).await.map(drop)
    }
}

impl Remote for Shard {
    fn key(&self) -> &str {
        &self.bits
    }

    async fn read<T: FromRedisValue + Send>(&self, command: Cmd) -> Result<T> {
        let request = Request::read(&self.bits, [self.probe(&[]).0, command]);
        let (seal, reply): (Bits, T) = self.send(request).await?;
        if seal.0 == [true] { Ok(reply) } else { Err(self.client.lost(&self.bits)) }
    }
}
