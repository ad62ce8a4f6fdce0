//! bloomline's sharded filter, on Redis.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use bloomline_redis::{Blocking, Build, Settings, ShardKind};

use super::server::Place;
use super::{Backend, Field, Lookup, Rebuilding, Recipe, SharedState, Volume, lines_of};
use crate::input::Entries;
use crate::output;

type Filter = Blocking<bloomline_redis::Sharded>;

const NO_LAYOUT: &str = "--redis cannot be used with --layout: its shards are classic";

pub(super) struct Sharded(pub(super) Place);

impl Sharded {
    fn open(&self) -> Result<Filter> {
        self.0.with(|client, name| client.open(name))
    }

    /// Sends each batch in its turn, so that nothing after a refused line is sent.
    fn change(
        &self,
        filter: Filter,
        entries: Entries,
        change: fn(&Filter, &[&[u8]]) -> bloomline_redis::Result<()>,
    ) -> Result<()> {
        let name = self.0.name.clone();
        let filter = entries.read(filter.hasher().rule(), filter, move |batch, turn| {
            name.blame(change(turn.take(), &batch.keys))
        })?;
        // The change is made, whatever comes of asking.
        if filter.needs_rebuild().is_ok_and(|needs| needs) {
            output::tell(super::rebuild_notice(&self.0.name.0));
        }
        Ok(())
    }

    fn finish(&self, build: Blocking<Build>, entries: Entries) -> Result<()> {
        const UNPOISONED: &str = "a worker's panic ends the job";
        let (rule, name) = (build.hasher().rule(), self.0.name.clone());
        // Shared, because a job that fails keeps its state, and the build must then be given up.
        let shared = Arc::new(Mutex::new(Some(build)));
        let read = entries.read(rule, Arc::clone(&shared), move |batch, turn| {
            let mut build = turn.take().lock().expect(UNPOISONED);
            build.as_mut().map_or(Ok(()), |build| name.blame(build.insert_many(&batch.keys)))
        });
        let build = shared.lock().expect(UNPOISONED).take().expect("it is taken only here");
        if let Err(error) = read {
            // The list's error is the one to report.
            let _ = build.abandon();
            return Err(error);
        }
        self.0.name.blame(build.finish())?;
        output::summarise(format_args!("{} is built", self.0.name.0));
        Ok(())
    }
}

/// Says so in two seconds, unless the result has been dropped by then.
fn tell_if_slow(notice: String) -> mpsc::Sender<()> {
    let (cancel, cancelled) = mpsc::channel();
    std::thread::spawn(move || {
        if cancelled.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            output::tell(notice);
        }
    });
    cancel
}

fn settings(recipe: &Recipe) -> Result<Settings> {
    ensure!(recipe.window.is_none(), "--redis cannot be used with --window: its keys never expire");
    ensure!(recipe.layout.is_none(), NO_LAYOUT);
    let settings = Settings::new()
        .rate(recipe.rate)
        .keys(recipe.rule.unwrap_or_default())
        .seed(recipe.seed.unwrap_or(0));
    let settings = recipe.capacity.map_or(settings, |keys| settings.capacity(keys));
    let settings = recipe.shards.map_or(settings, |shards| settings.shards(shards));
    Ok(if recipe.fixed { settings.kind(ShardKind::Bitmap) } else { settings })
}

impl Backend for Sharded {
    fn name(&self) -> String {
        "--redis".into()
    }

    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()> {
        let settings = settings(&recipe)?.replace(force);
        self.finish(self.0.with(|client, name| client.build(name, settings))?, entries)
    }

    fn add(&self, entries: Entries) -> Result<()> {
        let (filter, name) = (self.open()?, self.0.name.clone());
        if !filter.is_worth_copying(entries.lists.volume()?.keys_at_rest()) {
            return self.change(filter, entries, |filter, keys| filter.insert_many(keys));
        }
        let (rule, list) = (filter.hasher().rule(), name.blame(filter.extend())?);
        let list = entries.read(rule, list, move |batch, turn| {
            name.blame(turn.take().insert_many(&batch.keys))
        })?;
        self.0.name.blame(list.finish())
    }

    fn lookup(&self, volume: Volume) -> Result<Lookup> {
        let (filter, name) = (self.open()?, self.0.name.clone());
        let rule = filter.hasher().rule();
        if filter.is_worth_copying(volume.keys_at_rest()) {
            let snapshot = name.blame(filter.snapshot())?;
            return Ok(Lookup::of(rule, move |keys| Ok(snapshot.contains_many(keys))));
        }
        Ok(Lookup::of(rule, move |keys| name.blame(filter.contains_many(keys))))
    }

    fn shared_state(&self, recipe: Recipe) -> Result<SharedState> {
        let settings = settings(&recipe)?;
        let filter = self.0.with(|client, name| {
            let _notice = tell_if_slow(format!("waiting for {name} to be built"));
            client.open_or_create(name, settings)
        })?;
        let (rule, rate, name) = (filter.hasher().rule(), filter.rate(), self.0.name.clone());
        let mark = move |keys: &[&[u8]], new: &mut [bool]| name.blame(filter.dedupe(keys, new));
        Ok(SharedState { rule, rate, mark: Box::new(mark) })
    }

    fn describe(&self) -> Result<Vec<Field>> {
        let stats = self.0.name.blame(self.open()?.stats())?;
        let seed = stats.hasher.seed();
        Ok(vec![
            Field::text("shard_kind", &stats.kind.to_string()),
            Field::count("shards", stats.shards as u64),
            Field::text("keys", stats.hasher.rule().name()),
            Field::count("capacity", stats.capacity),
            Field::count("estimated_keys", stats.estimated_keys),
            Field::rate("rate", stats.rate),
            match stats.estimated_rate {
                Some(rate) => Field::rate("estimated_rate", rate),
                None => Field::new("estimated_rate", (), "unknown"),
            },
            Field::bytes(stats.bytes),
            Field::flag("fixed", stats.kind == ShardKind::Bitmap),
            Field::new("seed", seed, seed),
            Field::count("removed", stats.removed),
            Field::count("allowed", stats.allowed),
            Field::flag("needs_rebuild", stats.needs_rebuild),
        ])
    }

    fn remove(&self, entries: Entries, decrement: bool) -> Result<()> {
        ensure!(!decrement, "--redis cannot be used with --decrement: it has no counters");
        self.change(self.open()?, entries, |filter, keys| filter.remove_many(keys))
    }

    fn allow(&self, entries: Entries, undo: bool) -> Result<()> {
        match undo {
            true => self.change(self.open()?, entries, |filter, keys| filter.disallow_many(keys)),
            false => self.change(self.open()?, entries, |filter, keys| filter.allow_many(keys)),
        }
    }

    fn allowed(&self) -> Result<Vec<u8>> {
        Ok(lines_of(&self.0.name.blame(self.open()?.allowed())?))
    }

    fn rebuild(&self, entries: Entries, how: Rebuilding) -> Result<()> {
        ensure!(how.layout.is_none(), NO_LAYOUT);
        let (filter, name) = (self.open()?, &self.0.name);
        if how.if_needed && !name.blame(filter.needs_rebuild())? {
            output::summarise(format_args!("{} needs no rebuild", name.0));
            return Ok(());
        }
        let mut build = name.blame(filter.rebuild())?;
        if how.force {
            build.force();
        }
        if let Some(keys) = how.capacity {
            build.set_capacity(keys);
        }
        self.finish(build, entries)
    }
}
