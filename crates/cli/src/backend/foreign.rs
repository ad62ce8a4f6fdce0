//! A filter in Guava's or DCSO's file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bloomline::{Error, KeyRule};
use bloomline_compat::file::{self, Collector, Encoding, Filter};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Backend, Field, Format, Lookup, Recipe, Volume, format};
use crate::filter_file::{Locked, advised, fold_files, named};
use crate::input::{Entries, Refused};

const NEEDS_RATE: &str = "a Guava file does not record its rate, and so many keys would break the \
    strictest that it may have: give -p with the rate that it was made for (by default 1% in \
    bloomline, and 3% in Guava)";

type WithRate<F> = fn(Filter<F>, f64) -> bloomline::Result<Filter<F>>;

pub(super) struct Foreign<F: file::Format> {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) codec: F::Codec,
    /// Tells `--skip-invalid` which lines the codec cannot take. It changes no key.
    pub(super) rule: KeyRule,
    /// The rate that the user knows and the file does not, and how to apply it.
    pub(super) rate: Option<(f64, WithRate<F>)>,
}

impl<F: file::Format> Foreign<F> {
    /// Also says whether the file was gzipped.
    fn open(&self, path: &Path) -> Result<(Filter<F>, bool)> {
        let (reader, is_gzip) = named(path, format::unwrap(path))?;
        let read = Filter::read(self.codec, reader).map_err(|error| match error {
            Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Error::Damaged("its gzip stream is cut short".to_owned())
            }
            other => other,
        });
        let filter = advised(path, Some(self.format), read)?;
        match self.rate {
            Some((rate, with_rate)) => Ok((with_rate(filter, rate)?, is_gzip)),
            None => Ok((filter, is_gzip)),
        }
    }

    fn has_gzip_name(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "gz")
    }

    fn insert(&self, filter: Filter<F>, entries: Entries) -> Result<Filter<F>> {
        let codec = self.codec;
        entries.read(self.rule, filter, move |batch, turn| {
            let hashes = codec.hash_many(&batch.keys)?;
            let filter = turn.take();
            match filter.insert_hashed(&hashes) {
                Err(Error::Full { index, .. }) if !filter.knows_rate() => {
                    Err(Refused { index, reason: NEEDS_RATE }.into())
                }
                other => Ok(other.map(drop)?),
            }
        })
    }

    /// A filter of just the size for the distinct keys.
    fn collect(&self, rate: f64, entries: Entries, file: &Locked) -> Result<Filter<F>> {
        let codec = self.codec;
        let collector = Collector::new(codec, rate, file.directory());
        let collector = entries.read(self.rule, collector, move |batch, turn| {
            let hashes = codec.hash_many(&batch.keys)?;
            Ok(turn.take().insert_hashed(&hashes)?)
        })?;
        Ok(collector.finish()?)
    }
}

fn finish<F: file::Format>(file: Locked, filter: &Filter<F>, is_gzip: bool) -> Result<()> {
    file.replace(|out| {
        if !is_gzip {
            return filter.write(out);
        }
        let mut out = GzEncoder::new(out, Compression::fast());
        filter.write(&mut out).and_then(|()| out.try_finish())
    })?;
    let bitmap = filter.bitmap();
    file.summarise(bitmap.shape().gauge().keys(bitmap.ones()))
}

impl<F: file::Format> Backend for Foreign<F> {
    fn name(&self) -> String {
        self.format.to_string()
    }

    fn build(&self, recipe: Recipe, entries: Entries, force: bool) -> Result<()> {
        recipe.require_bare_array(&self.name())?;
        let file = Locked::new_file(&self.path, force)?;
        entries.lists.protect_from(&self.path)?;
        let filter = match recipe.capacity {
            Some(keys) => self.insert(Filter::new(self.codec, keys, recipe.rate)?, entries)?,
            None => self.collect(recipe.rate, entries, &file)?,
        };
        finish(file, &filter, self.has_gzip_name())
    }

    fn add(&self, entries: Entries) -> Result<()> {
        let file = Locked::new(&self.path)?;
        let (filter, is_gzip) = self.open(&self.path)?;
        finish(file, &self.insert(filter, entries)?, is_gzip)
    }

    fn lookup(&self, _: Volume) -> Result<Lookup> {
        let (filter, _) = self.open(&self.path)?;
        Ok(Lookup::new(self.rule, move |keys, answers| {
            filter.contains_many(keys, answers);
            Ok(())
        }))
    }

    fn describe(&self) -> Result<Vec<Field>> {
        let (filter, is_gzip) = self.open(&self.path)?;
        let (bitmap, load) = (filter.bitmap(), filter.load());
        let (gauge, ones) = (bitmap.shape().gauge(), bitmap.ones());
        Ok(vec![
            Field::text("format", self.format.name()),
            Field::count("capacity", load.capacity),
            Field::count("estimated_keys", gauge.keys(ones)),
            Field::rate("rate", load.rate),
            Field::flag("rate_is_guess", !filter.knows_rate()),
            Field::rate("estimated_rate", gauge.rate(ones)),
            Field::rate("fill", ones as f64 / gauge.bits as f64),
            Field::bytes(bitmap.bytes().len() as u64),
            Field::count("bits", gauge.bits),
            Field::count("hashes", gauge.hashes.into()),
            Field::flag("gzip", is_gzip),
        ])
    }

    fn merge(&self, inputs: &[PathBuf], intersect: bool, force: bool) -> Result<()> {
        let file = Locked::new_file(&self.path, force)?;
        let join = if intersect { Filter::intersect_with } else { Filter::union_with };
        let open = |path: &Path| self.open(path).map(|(filter, _)| filter);
        let merged =
            fold_files(inputs, open, Ok, |mut merged, other| match join(&mut merged, other) {
                Err(Error::UnionTooLarge { .. }) if !merged.knows_rate() => {
                    Err(Error::Unsupported(NEEDS_RATE))
                }
                joined => joined.map(|()| merged),
            })?;
        // A file that is merged into keeps its wrapping.
        let was_gzip = format::unwrap(&self.path).map(|(_, is_gzip)| is_gzip);
        finish(file, &merged, was_gzip.unwrap_or(self.has_gzip_name()))
    }
}
