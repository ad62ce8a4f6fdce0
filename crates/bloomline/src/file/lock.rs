//! One writer at a time, and replacing a file in one step.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Filter, Result};

/// The right to replace one file, held until it is dropped. The file need not exist yet.
///
/// Writers that hold it from [`open`](Self::open) to [`save`](Self::save) take turns, and none
/// loses another's keys. Readers need no lock. It is the system's lock on an empty file beside the
/// target, so it ends with its process.
#[derive(Debug)]
pub struct Lock {
    target: PathBuf,
    _held: File,
}

impl Lock {
    /// Takes the lock, waiting for whoever has it.
    pub fn acquire(path: impl AsRef<Path>) -> Result<Self> {
        Self::take(path.as_ref(), |file| Ok(file.lock()?))
    }

    /// Takes the lock, or fails with [`Error::Locked`].
    pub fn try_acquire(path: impl AsRef<Path>) -> Result<Self> {
        Self::take(path.as_ref(), |file| match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Locked),
            other => Ok(other.map_err(io::Error::from)?),
        })
    }

    fn take(path: &Path, lock: impl Fn(&File) -> Result<()>) -> Result<Self> {
        let target = resolve(path)?;
        let name = beside(&target, "lock");
        loop {
            let file = File::options().create(true).append(true).open(&name)?;
            lock(&file)?;
            // The last holder deletes the name as it leaves; a lock on its file guards nothing.
            if is_named(&file, &name)? {
                return Ok(Self { target, _held: file });
            }
        }
    }

    /// The file, as an absolute path without links.
    pub fn path(&self) -> &Path {
        &self.target
    }

    /// Loads the filter.
    pub fn open(&self) -> Result<Filter> {
        Filter::open(&self.target)
    }

    /// [`Filter::save`], for the holder of the lock.
    pub fn save(&self, filter: &Filter) -> Result<()> {
        filter.save_under(self)
    }

    /// Replaces the file with what `write` writes, keeping its permissions. Whatever happens, the
    /// path leads to the whole old file or the whole new one.
    pub fn replace<T>(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        // One fixed name, so that killed writers leave one stray file at most.
        let draft = beside(&self.target, "tmp");
        let _ = fs::remove_file(&draft);
        let replace = || {
            let file = File::create_new(&draft)?;
            if let Ok(old) = fs::metadata(&self.target) {
                keep_owner(&file, &old);
                file.set_permissions(old.permissions())?;
            }
            let mut out = BufWriter::new(file);
            let written = write(&mut out)?;
            out.into_inner()?.sync_all()?;
            fs::rename(&draft, &self.target)?;
            #[cfg(unix)]
            File::open(self.target.with_file_name("."))?.sync_all()?;
            Ok(written)
        };
        replace().inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Elsewhere `is_named` cannot tell, so the name must stay.
        if cfg!(unix) {
            let _ = fs::remove_file(beside(&self.target, "lock"));
        }
    }
}

/// One name for a file however it is reached, so that its writers share a lock and a save goes
/// through a symbolic link instead of replacing it.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    loop {
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => return fs::canonicalize(path),
            Ok(_) => return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file")),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Err(error) => match (fs::read_link(&path), path.parent().zip(path.file_name())) {
                (Ok(link), _) => path.set_file_name(link),
                (_, Some((parent, name))) => return Ok(fs::canonicalize(parent)?.join(name)),
                _ => return Err(error),
            },
        }
    }
}

/// `dir/.name.suffix`
fn beside(target: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([target.file_name().unwrap_or_default(), ".".as_ref(), suffix.as_ref()]);
    target.with_file_name(name)
}

#[cfg(unix)]
fn is_named(file: &File, name: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    match fs::metadata(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        named => Ok(named?.ino() == file.metadata()?.ino()),
    }
}

#[cfg(not(unix))]
fn is_named(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}

/// A rebuild run by root must not lock a service out of its own filter. Others may not give a
/// file away, and need not.
#[cfg(unix)]
fn keep_owner(file: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(file, None, Some(old.gid())));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &fs::Metadata) {}
