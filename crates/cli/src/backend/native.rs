//! A filter in bloomline's own file.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bloomline::{Collector, Filter, Growth, Layout, Merge};

use super::{Backend, Field, Lookup, Rebuilding, Recipe, Volume, advise, lines_of};
use crate::filter_file::{Locked, fold_files, named, open, view};
use crate::input::{Entries, Refused};
use crate::output;

pub(super) struct Native(pub(super) PathBuf);

impl Backend for Native {
    fn name(&self) -> String {
        "a file".into()
    }

    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()> {
        let file = Locked::new_file(&self.0, force)?;
        entries.lists.protect_from(&self.0)?;
        let filter = collect(recipe.builder().collector()?, entries, &file)?.finish()?;
        file.finish(&filter)
    }

    fn add(&self, entries: Entries) -> Result<()> {
        let file = Locked::new(&self.0)?;
        let filter = file.open()?;
        let hasher = filter.hasher();
        let filter = entries.read(hasher.rule(), filter, move |batch, turn| {
            let (hashed, mut new) = (hasher.hash(&batch.keys)?, vec![false; batch.keys.len()]);
            Ok(turn.take().insert_hashed(&hashed, &mut new)?)
        })?;
        file.finish(&filter)
    }

    fn lookup(&self, volume: Volume) -> Result<Lookup> {
        if matches!(volume, Volume::Arguments) {
            let (view, path) = (view(&self.0)?, self.0.clone());
            return Ok(Lookup::new(view.hasher().rule(), move |keys, answers| {
                named(&path, view.contains_many(keys, answers))
            }));
        }
        let filter = open(&self.0)?;
        Ok(Lookup::new(filter.hasher().rule(), move |keys, answers| {
            filter.contains_many(keys, answers);
            Ok(())
        }))
    }

    fn describe(&self) -> Result<Vec<Field>> {
        let view = view(&self.0)?;
        let filter = named(&self.0, view.whole())?;
        let (stats, seed, window) = (filter.stats(), filter.hasher().seed(), filter.window());
        let shown =
            window.map_or("none".into(), |time| humantime::format_duration(time).to_string());
        Ok(vec![
            Field::text("layout", filter.layout().name()),
            Field::text("keys", filter.hasher().rule().name()),
            Field::count("capacity", filter.capacity()),
            Field::count("estimated_keys", stats.estimated_keys),
            Field::rate("rate", stats.rate),
            Field::rate("estimated_rate", stats.estimated_rate),
            Field::rate("fill", stats.fill),
            Field::bytes(stats.bytes),
            Field::count("layers", stats.layers as u64),
            Field::flag("fixed", filter.growth() == Growth::Fixed),
            Field::new("seed", seed, seed),
            Field::new("window", window.map(|time| time.as_secs_f64()), shown),
            Field::count("removed", stats.removed as u64),
            Field::count("allowed", stats.allowed as u64),
            Field::flag("needs_rebuild", stats.needs_rebuild),
        ])
    }

    fn merge(&self, inputs: &[PathBuf], intersect: bool, force: bool) -> Result<()> {
        let file = Locked::new_file(&self.0, force)?;
        let start = if intersect { Merge::intersection } else { Merge::union };
        file.finish(&fold_files(inputs, open, start, Merge::with)?.finish()?)
    }

    fn remove(&self, entries: Entries, decrement: bool) -> Result<()> {
        let file = Locked::new(&self.0)?;
        let filter = file.open()?;
        let (name, layout) = (self.0.display(), filter.layout());
        ensure!(
            !decrement || layout == Layout::Counting,
            "--decrement needs --layout counting, and {name} is {layout}"
        );
        let filter = for_each_key(entries, filter, move |filter, key, index| {
            if decrement {
                let reason =
                    "it is not in the filter, so it cannot be decremented; nothing was changed";
                ensure!(filter.decrement(key)?, Refused { index, reason });
            } else {
                filter.remove(key);
            }
            Ok(())
        })?;
        file.finish(&filter)
    }

    fn allow(&self, entries: Entries, undo: bool) -> Result<()> {
        let file = Locked::new(&self.0)?;
        let filter = for_each_key(entries, file.open()?, move |filter, key, _| {
            if undo {
                filter.disallow(key)
            } else {
                filter.allow(key)
            };
            Ok(())
        })?;
        file.finish(&filter)
    }

    fn allowed(&self) -> Result<Vec<u8>> {
        Ok(lines_of(&open(&self.0)?.allowed()))
    }

    fn rebuild(&self, entries: Entries, how: Rebuilding) -> Result<()> {
        let (file, name) = (Locked::new(&self.0)?, self.0.display());
        let old = file.open()?;
        if how.if_needed && !old.needs_rebuild() {
            output::summarise(format_args!("{name} needs no rebuild"));
            return Ok(());
        }
        let mut collector = old.rebuilder();
        drop(old);
        if let Some(layout) = how.layout {
            collector = collector.change_layout(layout)?;
        }
        if how.force {
            collector = collector.force();
        }
        let rebuilt = collect(collector, entries, &file)?.finish();
        file.finish(&named(&self.0, rebuilt.map_err(advise))?)
    }
}

/// Gives a collector all the keys.
fn collect(collector: Collector, entries: Entries, file: &Locked) -> Result<Collector> {
    let hasher = collector.hasher();
    entries.read(hasher.rule(), collector.spill_to(file.directory()), move |batch, turn| {
        let hashed = hasher.hash(&batch.keys)?;
        Ok(turn.take().insert_hashed(&hashed)?)
    })
}

/// Calls `change` with each key and its place in its batch, having checked that it fits the rule.
fn for_each_key(
    entries: Entries,
    filter: Filter,
    change: impl Fn(&mut Filter, &[u8], usize) -> Result<()> + Send + Sync + 'static,
) -> Result<Filter> {
    let hasher = filter.hasher();
    entries.read(hasher.rule(), filter, move |batch, turn| {
        hasher.hash(&batch.keys)?;
        let filter = turn.take();
        batch.keys.iter().enumerate().try_for_each(|(index, key)| change(filter, key, index))
    })
}
