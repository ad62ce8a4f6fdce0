//! The hash at a filter's name, which says what its shards are. `docs/redis.md` lists the fields.

use std::collections::HashMap;
use std::str::FromStr;

use bloomline::engine::entries;
use bloomline::{Hasher, KeyRule};

use super::plan::{MAX_BYTES, Part, Shape, Store};
use super::settings::ShardKind;
use crate::client::{Lua, Request, SLOTS, lua, on};
use crate::{Client, Error, Result};

static MANIFEST: Lua = lua!("manifest.lua");

pub(super) const FORMAT: (&str, &str) = ("format", "bloomline-sharded-1");
const EXPECTED: &str = "a sharded filter that this release of bloomline can read";
/// The prefixes of the fields of each [`Part`].
const PARTS: [&str; 2] = ["keys", "groups"];

/// A generation of shards: its settings, which never change.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Design {
    pub(super) id: String,
    pub(super) hasher: Hasher,
    pub(super) capacity: u64,
    pub(super) rate: f64,
    pub(super) kind: ShardKind,
    /// Keys, then groups if the rule has them.
    pub(super) parts: Vec<Part>,
}

impl Design {
    pub(super) fn shards(&self) -> usize {
        self.parts.iter().map(|part| part.shards as usize).sum()
    }

    /// The part of each shard in turn.
    pub(super) fn shard_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().flat_map(|part| (0..part.shards).map(move |_| part))
    }

    pub(super) fn fields(&self) -> Vec<(String, String)> {
        let mut fields = Vec::new();
        let mut put = |name: &str, value: String| fields.push((name.to_owned(), value));
        put("rule", self.hasher.rule().to_string());
        put("seed", self.hasher.seed().to_string());
        put("capacity", self.capacity.to_string());
        put("rate", format!("{:e}", self.rate));
        put("kind", self.kind.to_string());
        for (prefix, part) in PARTS.iter().zip(&self.parts) {
            let mut put = |name, value| put(&format!("{prefix}.{name}"), value);
            put("shards", part.shards.to_string());
            put("capacity", part.capacity.to_string());
            put("limit", part.limit.to_string());
            match part.store {
                Store::Bf(rate) => put("rate", format!("{rate:e}")),
                Store::Bitmap(Shape { bits, hashes }) => {
                    put("bits", bits.to_string());
                    put("hashes", hashes.to_string());
                }
            }
        }
        fields
    }
}

/// The manifest as it was at one moment. It is empty if there was none.
#[derive(Debug)]
pub(super) struct Manifest {
    name: String,
    fields: HashMap<String, String>,
}

impl Manifest {
    /// Fails if the name holds anything else.
    pub(super) async fn read(client: &Client, name: &str) -> Result<Self> {
        let other = || Error::NotAFilter { key: name.to_owned(), expected: EXPECTED };
        // A stranger's hash may be huge, so it is not read whole.
        let peek = [on(name, "EXISTS"), on(name, "HGET").arg(FORMAT.0).take()];
        match client.send::<(bool, Option<Vec<u8>>)>(Request::read(name, peek)).await {
            Ok((true, format)) if format.as_deref() != Some(FORMAT.1.as_bytes()) => Err(other()),
            Err(error) if error.has_code("WRONGTYPE") => Err(other()),
            peeked => peeked,
        }?;
        Self::reread(client, name).await
    }

    pub(super) async fn reread(client: &Client, name: &str) -> Result<Self> {
        let fields = client.send(Request::command(name, on(name, "HGETALL"))).await?;
        Ok(Self { name: name.to_owned(), fields })
    }

    /// The script, about to act for the generation `id`.
    pub(super) fn action<'a>(name: &'a str, action: &str, id: &str) -> Request<'a> {
        MANIFEST.call(&[name]).arg(action).arg(id)
    }

    /// The id of the generation in use.
    pub(super) fn generation(&self) -> Option<&str> {
        self.fields.get("generation").map(String::as_str)
    }

    /// The id of the first generation, which tells a filter from a later one of the same name.
    pub(super) fn origin(&self) -> Result<String> {
        self.get("origin", |_| true)
    }

    /// The id of the generation that is being built.
    pub(super) fn owner(&self) -> Option<&str> {
        self.fields.get("owner").map(String::as_str)
    }

    /// Every generation that may have keys on the server, with its number of shards.
    pub(super) fn generations(&self) -> impl Iterator<Item = (&str, usize)> {
        self.fields.iter().filter_map(|(field, shards)| {
            Some((field.strip_prefix("shards:")?, shards.parse().ok().filter(|&n| n <= 2 * SLOTS)?))
        })
    }

    /// The levels at which the filter has, or has had, a group.
    pub(super) fn levels(&self) -> Vec<u16> {
        self.fields.keys().filter_map(|field| field.strip_prefix("level:")?.parse().ok()).collect()
    }

    pub(super) fn design(&self) -> Result<Design> {
        let none = if self.owner().is_some() { Error::Unfinished } else { Error::Missing };
        let id = self.generation().ok_or(none)?.to_owned();
        let rule = self.get("rule", |_| true)?;
        let kind = match &*self.get::<String>("kind", |kind| kind == "bf" || kind == "bitmap")? {
            "bf" => ShardKind::Bf,
            _ => ShardKind::Bitmap,
        };
        let prefixes = &PARTS[..if rule == KeyRule::Mail { 2 } else { 1 }];
        Ok(Design {
            id,
            hasher: entries::hasher(rule, self.get("seed", |_| true)?)?,
            capacity: self.get("capacity", |_| true)?,
            rate: self.get("rate", |_| true)?,
            kind,
            parts: prefixes.iter().map(|prefix| self.part(prefix, kind)).collect::<Result<_>>()?,
        })
    }

    fn part(&self, prefix: &str, kind: ShardKind) -> Result<Part> {
        let field = |name| format!("{prefix}.{name}");
        let store = match kind {
            ShardKind::Bf => Store::Bf(self.get(&field("rate"), |_| true)?),
            ShardKind::Bitmap => Store::Bitmap(Shape {
                bits: self.get(&field("bits"), |bits| (1..=8 * MAX_BYTES as u64).contains(bits))?,
                hashes: self.get(&field("hashes"), |hashes| (1..=255).contains(hashes))?,
            }),
        };
        Ok(Part {
            shards: self.get(&field("shards"), |shards| (1..=SLOTS as u32).contains(shards))?,
            capacity: self.get(&field("capacity"), |_| true)?,
            limit: self.get(&field("limit"), |_| true)?,
            store,
        })
    }

    fn get<T: FromStr>(&self, field: &str, is_valid: impl Fn(&T) -> bool) -> Result<T> {
        let value = self.fields.get(field).and_then(|text| text.parse().ok()).filter(is_valid);
        value.ok_or_else(|| Error::NotAFilter { key: self.name.clone(), expected: EXPECTED })
    }
}
