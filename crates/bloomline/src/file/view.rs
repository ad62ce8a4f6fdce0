//! Lookups in a file that is mapped, not loaded.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

use super::decode::{Removed, decode};
use super::frame::{Frame, SEGMENT_BYTES, Section};
use crate::hash::Digest;
use crate::layer::Layer;
use crate::memory::{Memory, map};
use crate::rule::Entry;
use crate::{Filter, Hasher, Key, Result};

/// A read-only filter in a mapped file. It opens at once whatever the size, and processes that
/// view one file share its memory.
///
/// Each 64 KiB of the file is checked when a lookup first needs it, so damage is an error and never
/// a wrong answer. A view keeps showing the file that it opened, even after a save replaces it.
/// The one way to break it is to overwrite or truncate that file in place, as `cp` does.
///
/// ```
/// # use bloomline::{Filter, View};
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("spam.bloom");
/// Filter::builder().build_from(&["a@example.org"])?.save(&path)?;
/// assert!(View::open(&path)?.contains("a@example.org")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct View {
    /// Its layers are unchecked parts of `file`, and it lacks the removed keys.
    filter: Filter,
    removed: Vec<Removed>,
    /// In the order of the filter's layers.
    layers: Vec<Section>,
    file: Arc<Mmap>,
    frame: Frame,
    is_verified: Vec<AtomicBool>,
    /// For large batches: the filter with every segment checked and its removed keys loaded.
    whole: OnceLock<Filter>,
}

impl View {
    /// Maps a file and checks its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = File::open(super::lock::resolve(path.as_ref())?)?;
        let (mut frame, head) = Frame::read(&mut file)?;
        let (file, mut layers) = (map(&file)?, Vec::new());
        let (filter, removed) = decode(&head, &mut frame, |_, section| {
            layers.push(section);
            Ok(Memory::mapped(&file, section.start..section.start + section.len))
        })?;
        let is_verified = (0..frame.segments()).map(|_| AtomicBool::new(false)).collect();
        Ok(Self { filter, removed, layers, file, frame, is_verified, whole: OnceLock::new() })
    }

    /// The key rule and the seed.
    pub fn hasher(&self) -> Hasher {
        self.filter.hasher()
    }

    /// [`Filter::contains`], or an error if a part of the file that it needs is damaged.
    pub fn contains(&self, key: impl Key) -> Result<bool> {
        match self.whole.get() {
            Some(whole) => Ok(whole.contains(key)),
            None => self.filter.look_up(key.as_key(), |entry, hash| {
                Ok(self.holds(entry, hash)? && !self.is_removed(entry)?)
            }),
        }
    }

    /// [`Filter::contains_many`]. A batch with more keys than the file has segments would touch
    /// most of them, so it checks them all, once.
    pub fn contains_many<K: Key>(&self, keys: &[K], answers: &mut [bool]) -> Result<()> {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        if keys.len() > self.frame.segments() || self.whole.get().is_some() {
            self.whole()?.contains_many(keys, answers);
            return Ok(());
        }
        for (key, answer) in keys.iter().zip(answers) {
            *answer = self.contains(key)?;
        }
        Ok(())
    }

    /// Checks every byte, and gives the filter for all its read-only calls, still without copying
    /// its layers.
    pub fn whole(&self) -> Result<&Filter> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        #[cfg(unix)]
        let _ = self.file.advise(memmap2::Advice::Normal);
        for &section in self.removed.iter().map(|removed| &removed.section).chain(&self.layers) {
            (0..section.len)
                .step_by(SEGMENT_BYTES)
                .try_for_each(|offset| self.verify(section, offset))?;
        }
        Ok(self.whole.get_or_init(|| {
            let mut whole = self.filter.clone();
            self.removed
                .iter()
                .for_each(|removed| whole.restore_removed(removed, self.bytes(removed.section)));
            whole
        }))
    }

    fn bytes(&self, section: Section) -> &[u8] {
        &self.file[section.start..][..section.len]
    }

    /// Checks the segment around an offset, unless that has been done.
    fn verify(&self, section: Section, offset: usize) -> Result<()> {
        let is_verified = &self.is_verified[section.first_segment + offset / SEGMENT_BYTES];
        if !is_verified.load(Relaxed) {
            let start = offset - offset % SEGMENT_BYTES;
            let end = section.len.min(start + SEGMENT_BYTES);
            self.frame.verify(section, start, &self.bytes(section)[start..end])?;
            is_verified.store(true, Relaxed);
        }
        Ok(())
    }

    fn section_of(&self, layer: &Layer) -> Section {
        let mut sections = self.filter.generations.layers().zip(&self.layers);
        *sections
            .find(|&(known, _)| std::ptr::eq(known, layer))
            .expect("the layer is this view's")
            .1
    }

    fn holds(&self, entry: Entry<'_>, hash: u64) -> Result<bool> {
        let live = self.filter.generations.live(self.filter.now());
        for layer in live.flat_map(|generation| &generation[entry.class()].layers) {
            let section = self.section_of(layer);
            layer.touches(hash, |offset| self.verify(section, offset))?;
            if layer.contains(hash) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A binary search that checks each segment before it reads from it.
    fn is_removed(&self, entry: Entry<'_>) -> Result<bool> {
        let Digest { hash, check } = Digest::of(entry.key, self.hasher().seed());
        for removed in &self.removed {
            let digests: &[[u64; 2]] = bytemuck::cast_slice(self.bytes(removed.section));
            let (mut low, mut high) = (0, removed.len);
            while low < high {
                let middle = low.midpoint(high);
                self.verify(removed.section, middle * 16)?;
                match digests[middle].cmp(&[hash, check]) {
                    std::cmp::Ordering::Less => low = middle + 1,
                    std::cmp::Ordering::Greater => high = middle,
                    std::cmp::Ordering::Equal => return Ok(true),
                }
            }
        }
        Ok(false)
    }
}
