//! One shard: its two keys, and the requests that read and change them.

mod read;
mod write;

use std::sync::atomic::{AtomicBool, AtomicU64};

use redis::FromRedisValue;

pub(super) use self::read::Counts;
pub(super) use self::write::{Action, Merge, NEW, Outcome, REFUSED};
use super::plan::{Part, Store};
use crate::client::{Request, SLOTS, slot_of};
use crate::{Client, Result, bitmap};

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

    /// The most entries for one request.
    pub(super) fn batch_len(&self) -> usize {
        match &self.part.store {
            Store::Bitmap(shape) => bitmap::keys_per_command(shape),
            Store::Bf(_) => ITEMS_PER_COMMAND,
        }
    }

    async fn send<T: FromRedisValue>(&self, request: Request<'_>) -> Result<T> {
        match self.client.send(request).await {
            Err(error) if error.has_code("WRONGTYPE") => Err(self.client.lost(&self.bits)),
            reply => reply,
        }
    }
}
