//! Saving and loading. `docs/file-format.md` gives the bytes.

mod decode;
mod encode;
mod frame;
mod lock;
mod view;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::decode::{Removed, decode};
use self::encode::Encoded;
use self::frame::Frame;
pub use self::frame::MAGIC;
pub use self::lock::Lock;
pub use self::view::View;
use crate::hash::Digest;
use crate::memory::Memory;
use crate::{Error, Filter, KeyRule, Layout, Result};

/// A value's code in the file is its place here, so these only ever get longer.
const RULE_CODES: &[KeyRule] =
    &[KeyRule::Exact, KeyRule::Text, KeyRule::Int, KeyRule::Url, KeyRule::Mail, KeyRule::Word];
const LAYOUT_CODES: &[Layout] =
    &[Layout::Blocked, Layout::Classic, Layout::Compact, Layout::Counting];

/// The seal that each file had when a filter was last loaded from it or saved to it.
///
/// Boxed, so that a `&Filter` has no mutable part and a loop of lookups reads its fields once.
#[derive(Debug, Default)]
pub(crate) struct Origins(Box<Mutex<HashMap<PathBuf, u64>>>);

impl Origins {
    fn seals(&self) -> MutexGuard<'_, HashMap<PathBuf, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A clone is a second writer, so it keeps its own record.
impl Clone for Origins {
    fn clone(&self) -> Self {
        Self(Box::new(Mutex::new(self.seals().clone())))
    }
}

impl Filter {
    /// Loads a file and checks every byte of it. It takes no lock.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = lock::resolve(path.as_ref())?;
        let (filter, seal) = Self::read(&mut File::open(&path)?)?;
        filter.origins.seals().insert(path, seal);
        Ok(filter)
    }

    /// Writes the filter to a temporary file, syncs that, and renames it to `path`.
    ///
    /// It will not discard another writer's keys: it fails with [`Error::Changed`] if the file has
    /// changed since this filter was loaded from it or saved to it, and with [`Error::Locked`]
    /// while someone holds its [`Lock`]. [`update`](Self::update) waits its turn instead.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Lock::try_acquire(path)?.save(self)
    }

    /// Loads a file, changes it and saves it, holding its [`Lock`] throughout. If `change` fails,
    /// the file stays as it was.
    ///
    /// ```
    /// # use bloomline::Filter;
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("spam.bloom");
    /// # Filter::new(1000, 0.01)?.save(&path)?;
    /// let was_new = Filter::update(&path, |filter| filter.insert("a@example.org"))?;
    /// assert!(was_new && Filter::open(&path)?.contains("a@example.org"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn update<T>(
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let lock = Lock::acquire(path)?;
        let mut filter = lock.open()?;
        let result = change(&mut filter)?;
        lock.save(&filter)?;
        Ok(result)
    }

    /// Puts a rebuilt or merged filter in this one's place, and returns the old one.
    ///
    /// Unlike an assignment, it keeps this one's record of the files that it has loaded and saved,
    /// from which [`save`](Self::save) tells another writer's changes from its own.
    pub fn replace(&mut self, mut successor: Self) -> Self {
        std::mem::swap(&mut self.origins, &mut successor.origins);
        std::mem::replace(self, successor)
    }

    /// The length of the file that [`save`](Self::save) would write.
    pub fn len_bytes(&self) -> u64 {
        Encoded::of(self).len_bytes() as u64
    }

    /// Writes the bytes of that file to a stream.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        Encoded::of(self).write(&mut out).map(drop)
    }

    /// The bytes of that file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let encoded = Encoded::of(self);
        let mut bytes = Vec::with_capacity(encoded.len_bytes());
        encoded.write(&mut bytes).expect("a vector takes every write");
        bytes
    }

    /// Loads what [`to_bytes`](Self::to_bytes) or [`save`](Self::save) wrote, and checks every byte.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(&mut Cursor::new(bytes)).map(|(filter, _)| filter)
    }

    fn read(file: &mut (impl Read + Seek)) -> Result<(Self, u64)> {
        let (mut frame, head) = Frame::read(file)?;
        let mut load = |frame: &Frame, section: frame::Section| {
            let mut memory = Memory::zeroed(section.len as u64)?;
            frame.load(file, section, memory.bytes_mut())?;
            Ok(memory)
        };
        let (mut filter, removed) = decode(&head, &mut frame, &mut load)?;
        for removed in &removed {
            filter.restore_removed(removed, load(&frame, removed.section)?.bytes());
        }
        Ok((filter, frame.seal))
    }

    fn restore_removed(&mut self, removed: &Removed, section: &[u8]) {
        let digests = bytemuck::cast_slice(section)[..removed.len].iter();
        self.exceptions.restore(
            removed.epoch,
            digests.map(|&[hash, check]: &[u64; 2]| Digest { hash, check }),
        );
    }

    fn save_under(&self, lock: &Lock) -> Result<()> {
        let mut seals = self.origins.seals();
        if let Some(&known) = seals.get(lock.path()) {
            match File::open(lock.path()) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                file => {
                    if frame::stored_seal(&mut file?).ok() != Some(known) {
                        return Err(Error::Changed);
                    }
                }
            }
        }
        seals.insert(lock.path().to_owned(), lock.replace(|out| Encoded::of(self).write(out))?);
        Ok(())
    }
}
