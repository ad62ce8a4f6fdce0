//! Redisson's filter, on Redis.

use anyhow::{Context, Result, ensure};
use bloomline::KeyRule;
use bloomline_compat::Extent;
use bloomline_redis::{Blocking, Codec, RedissonBuild};

use super::server::Place;
use super::{Backend, Field, Format, Lookup, Recipe, SharedState, Volume};
use crate::input::Entries;

type Filter = Blocking<bloomline_redis::Redisson>;

pub(super) struct Redisson {
    pub(super) place: Place,
    pub(super) codec: Codec,
}

impl Redisson {
    fn open(&self) -> Result<Filter> {
        self.place.with(|client, name| client.open_redisson(name, self.codec))
    }

    /// Tells `--skip-invalid` which lines the codec cannot take. It changes no key.
    fn rule(&self) -> KeyRule {
        match self.codec {
            Codec::Bytes => KeyRule::Exact,
            Codec::Kryo5 | Codec::String | Codec::Jackson => KeyRule::Text,
            Codec::Kryo5Long | Codec::Kryo5Int => KeyRule::Int,
        }
    }

    fn finish(&self, build: Blocking<RedissonBuild>, entries: Entries) -> Result<()> {
        let codec = self.codec;
        let build = entries.read(self.rule(), build, move |batch, turn| {
            let hashes = codec.hash_many(&batch.keys)?;
            turn.take().insert_hashed(&hashes);
            Ok(())
        })?;
        self.place.name.blame(build.finish()).map(drop)
    }
}

impl Backend for Redisson {
    fn name(&self) -> String {
        Format::Redisson.to_string()
    }

    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()> {
        let kind = self.name();
        recipe.require_bare_array(&kind)?;
        ensure!(recipe.shards.is_none(), "{kind} cannot be used with --shards: it is one string");
        let capacity = recipe.capacity.with_context(|| {
            format!("{kind} needs -n: it cannot grow, so it is sized for all the keys to come")
        })?;
        let build = self.place.with(|client, name| {
            client.build_redisson(name, self.codec, capacity, recipe.rate, force)
        })?;
        self.finish(build, entries)
    }

    fn add(&self, entries: Entries) -> Result<()> {
        let (filter, name) = (self.open()?, self.place.name.clone());
        if filter.is_worth_copying(entries.lists.volume()?.keys_at_rest()) {
            return self.finish(name.blame(filter.extend())?, entries);
        }
        let added = entries.read(self.rule(), filter, move |batch, turn| {
            name.blame(turn.take().insert_many(&batch.keys))
        });
        added.map(drop)
    }

    fn lookup(&self, volume: Volume) -> Result<Lookup> {
        let (filter, name) = (self.open()?, self.place.name.clone());
        if filter.is_worth_copying(volume.keys_at_rest()) {
            let snapshot = name.blame(filter.snapshot())?;
            return Ok(Lookup::of(self.rule(), move |keys| Ok(snapshot.contains_many(keys))));
        }
        Ok(Lookup::of(self.rule(), move |keys| name.blame(filter.contains_many(keys))))
    }

    /// The filter must exist, since its size is for Java's side to agree on too.
    fn shared_state(&self, recipe: Recipe) -> Result<SharedState> {
        recipe.require_bare_array(&self.name())?;
        let (filter, name) = (self.open()?, self.place.name.clone());
        let rate = filter.rate();
        let mark =
            move |keys: &[&[u8]], new: &mut [bool]| name.blame(filter.insert_each(keys, new));
        Ok(SharedState { rule: KeyRule::Exact, rate, mark: Box::new(mark) })
    }

    fn describe(&self) -> Result<Vec<Field>> {
        let filter = self.open()?;
        let (stats, gauge) = (self.place.name.blame(filter.stats())?, filter.shape().gauge());
        Ok(vec![
            Field::text("format", Format::Redisson.name()),
            Field::count("capacity", filter.capacity()),
            Field::count("estimated_keys", stats.estimated_keys),
            Field::rate("rate", filter.rate()),
            Field::rate("estimated_rate", stats.estimated_rate),
            Field::rate("fill", stats.fill),
            Field::bytes(stats.bytes),
            Field::count("bits", gauge.bits),
            Field::count("hashes", gauge.hashes.into()),
        ])
    }
}
