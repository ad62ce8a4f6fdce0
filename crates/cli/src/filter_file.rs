//! The FILTER argument: opening, locking and saving, with the file's name in every error.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bloomline::{Error, Filter, Lock, View};
use indicatif::{DecimalBytes, HumanCount};

use crate::output;

/// Puts a file's name before the cause of an error.
pub(crate) fn named<T>(path: &Path, result: Result<T, impl Into<anyhow::Error>>) -> Result<T> {
    result.map_err(Into::into).with_context(|| path.display().to_string())
}

pub(crate) fn open(path: &Path) -> Result<Filter> {
    named(path, Filter::open(path))
}

pub(crate) fn view(path: &Path) -> Result<View> {
    named(path, View::open(path))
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
        named(&self.path, self.lock.open())
    }

    pub(crate) fn save(&self, filter: &Filter) -> Result<()> {
        named(&self.path, self.lock.save(filter).context("cannot save"))
    }

    /// Saves a command's result, and says what it now holds.
    pub(crate) fn finish(self, filter: &Filter) -> Result<()> {
        self.save(filter)?;
        let (name, len_bytes) = (self.path.display(), self.lock.path().metadata()?.len());
        output::summarise(format_args!(
            "{name}: {} keys in {}",
            HumanCount(filter.len()),
            DecimalBytes(len_bytes)
        ));
        if filter.needs_rebuild() {
            output::tell(format_args!(
                "{name} needs a rebuild to be small and fast again: see bloomline rebuild --help"
            ));
        }
        Ok(())
    }
}
