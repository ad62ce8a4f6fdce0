//! The FILTER argument: opening, locking and saving, with the file's name in every error.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bloomline::{Error, Filter, Lock, View};
use indicatif::{DecimalBytes, HumanCount};

use crate::backend::{Format, rebuild_notice};
use crate::output;

/// Puts a file's name before the cause of an error.
pub(crate) fn named<T>(path: &Path, result: Result<T, impl Into<anyhow::Error>>) -> Result<T> {
    result.map_err(Into::into).with_context(|| path.display().to_string())
}

/// As [`named`] for opening a file as `format`. A file of another kind gets advice instead.
pub(crate) fn advised<T>(
    path: &Path,
    format: Option<Format>,
    opened: bloomline::Result<T>,
) -> Result<T> {
    if matches!(opened, Err(Error::NotAFilter | Error::Damaged(_)))
        && let Some(advice) = Format::advice(path, format)
    {
        let tried = format.map_or("bloomline", Format::name);
        bail!("{}: not a {tried} filter; {advice}", path.display());
    }
    named(path, opened)
}

/// Opens the files one at a time, and joins each to what the first has started.
pub(crate) fn fold_files<F, M>(
    paths: &[PathBuf],
    open: impl Fn(&Path) -> Result<F>,
    start: impl FnOnce(F) -> bloomline::Result<M>,
    join: impl Fn(M, &F) -> bloomline::Result<M>,
) -> Result<M> {
    let (first, others) = paths.split_first().context("there is nothing to merge")?;
    others.iter().try_fold(named(first, start(open(first)?))?, |joined, path| {
        join(joined, &open(path)?)
            .with_context(|| format!("{} and {}", first.display(), path.display()))
    })
}

pub(crate) fn open(path: &Path) -> Result<Filter> {
    advised(path, None, Filter::open(path))
}

pub(crate) fn view(path: &Path) -> Result<View> {
    advised(path, None, View::open(path))
}

/// A filter's file, locked from loading to saving.
pub(crate) struct Locked {
    lock: Lock,
    /// As the user wrote it.
    path: PathBuf,
}

impl Locked {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let lock = match Lock::try_acquire(path) {
            Err(Error::Locked) => {
                output::tell(format_args!(
                    "{}: waiting for another writer to finish",
                    path.display()
                ));
                Lock::acquire(path)
            }
            lock => lock,
        };
        Ok(Self { lock: named(path, lock)?, path: path.to_owned() })
    }

    /// For a command that makes a new file, and must not destroy one by a slip.
    pub(crate) fn new_file(path: &Path, force: bool) -> Result<Self> {
        let file = Self::new(path)?;
        ensure!(force || !file.exists(), "{} exists already; --force replaces it", path.display());
        Ok(file)
    }

    pub(crate) fn exists(&self) -> bool {
        self.lock.path().exists()
    }

    /// Has room for the filter, so it is also the place for temporary files.
    pub(crate) fn directory(&self) -> PathBuf {
        self.lock.path().with_file_name(".")
    }

    pub(crate) fn open(&self) -> Result<Filter> {
        advised(&self.path, None, self.lock.open())
    }

    pub(crate) fn save(&self, filter: &Filter) -> Result<()> {
        named(&self.path, self.lock.save(filter).context("cannot save"))
    }

    /// Saves a file of another format.
    pub(crate) fn replace(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        named(&self.path, self.lock.replace(write).context("cannot save"))
    }

    /// Says what the saved file holds.
    pub(crate) fn summarise(&self, keys: u64) -> Result<()> {
        let (name, size) = (self.path.display(), DecimalBytes(self.lock.path().metadata()?.len()));
        output::summarise(format_args!("{name}: {} keys in {size}", HumanCount(keys)));
        Ok(())
    }

    /// Saves a command's result, and says what it now holds.
    pub(crate) fn finish(self, filter: &Filter) -> Result<()> {
        self.save(filter)?;
        self.summarise(filter.len())?;
        if filter.needs_rebuild() {
            output::tell(rebuild_notice(self.path.display()));
        }
        Ok(())
    }
}
