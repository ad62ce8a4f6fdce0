//! A filter of fixed size in another program's file: what [`guava`](crate::guava) and
//! [`dcso`](crate::dcso) share.

mod collect;
mod format;
mod merge;

use std::io::{self, Read, Write};

use bloomline::engine::classic;
use bloomline::{Error, Key, Result};

use crate::{Bitmap, sound};
pub use collect::Collector;
pub use format::{Encoding, Format, Load};

/// Keys hashed at a time.
const BATCH: usize = 1024;

/// A filter that another program can read and write. It cannot grow, so it refuses a new key once
/// its count or its bits show that it has reached its capacity.
#[derive(Clone, Debug)]
pub struct Filter<F: Format> {
    pub(crate) bitmap: Bitmap<F>,
    codec: F::Codec,
    pub(crate) load: Load,
    pub(crate) knows_rate: bool,
    /// How many more bits may be set, once an add has needed to know.
    pub(crate) spare_bits: Option<u64>,
    pub(crate) trailer: Vec<u8>,
}

impl<F: Format> Filter<F> {
    /// An empty filter, sized as the other program would size it.
    pub fn new(codec: F::Codec, capacity: u64, rate: f64) -> Result<Self> {
        let bitmap = Bitmap::zeroed(F::sized(capacity, rate)?)?;
        let load = Load { capacity, rate, count: 0 };
        let mut filter =
            Self { bitmap, codec, load, knows_rate: true, spare_bits: None, trailer: Vec::new() };
        filter.spare_bits = Some(filter.most_ones(F::HAS_COUNT));
        Ok(filter)
    }

    /// Reads to the end of `reader`. These formats have no checksum: a file that is cut short or
    /// has an impossible header is refused, but a changed bit in the array cannot be noticed.
    pub fn read(codec: F::Codec, mut reader: impl Read) -> Result<Self> {
        let mut header = Vec::new();
        reader.by_ref().take(F::HEADER_BYTES as u64).read_to_end(&mut header)?;
        let (shape, load) = F::decode(&header)?;
        let len = shape.len_bytes();
        let mut array = reader.by_ref().take(len);
        // Large memory is mapped lazily, so a header that lies costs nothing.
        let mut bitmap = Bitmap::zeroed(shape);
        match &mut bitmap {
            Ok(bitmap) => match array.read_exact(bitmap.bytes_mut()) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                other => other?,
            },
            Err(_) => _ = io::copy(&mut array, &mut io::sink())?,
        }
        let found = len - array.limit();
        sound(found == len, &format!("it is cut short, with {found} of {len} bytes of bits"))?;
        let mut trailer = Vec::new();
        reader.take(if F::HAS_TRAILER { u64::MAX } else { 1 }).read_to_end(&mut trailer)?;
        sound(F::HAS_TRAILER || trailer.is_empty(), "it is longer than its header says")?;
        Ok(Self {
            bitmap: bitmap?,
            codec,
            load,
            knows_rate: F::HAS_RATE,
            spare_bits: None,
            trailer,
        })
    }

    /// Writes the file. [`bloomline::Lock::replace`] makes that safe against crashes.
    pub fn write(&self, mut writer: impl Write) -> io::Result<()> {
        writer.write_all(&self.bitmap.shape().encode(self.load))?;
        writer.write_all(self.bitmap.bytes())?;
        writer.write_all(&self.trailer)
    }

    /// How keys become bytes.
    pub fn codec(&self) -> F::Codec {
        self.codec
    }

    /// The capacity, rate and count.
    pub fn load(&self) -> Load {
        self.load
    }

    /// False if the file does not record its rate, and [`load`](Self::load) holds the strictest
    /// that it can have been made for.
    pub fn knows_rate(&self) -> bool {
        self.knows_rate
    }

    /// The array, and through it m, k and the fill.
    pub fn bitmap(&self) -> &Bitmap<F> {
        &self.bitmap
    }

    /// False if the key is certainly absent, as is one that the codec cannot encode.
    pub fn contains(&self, key: impl Key) -> bool {
        let hash = self.codec.hash(key.as_key(), &mut Vec::new());
        hash.is_ok_and(|hash| self.bitmap.contains(hash))
    }

    /// [`contains`](Self::contains) for each key. Panics unless there is one answer for each.
    pub fn contains_many<K: Key>(&self, keys: &[K], answers: &mut [bool]) {
        assert_eq!(keys.len(), answers.len(), "one answer for each key");
        for (keys, answers) in keys.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
            if let Ok(hashes) = self.codec.hash_many(keys) {
                self.bitmap.contains_many(&hashes, answers);
                continue;
            }
            let mut scratch = Vec::new();
            let hash = |key: &K| self.codec.hash(key.as_key(), &mut scratch).ok();
            let hashes: Vec<_> = keys.iter().map(hash).collect();
            let cursors = hashes.iter().map(|hash| hash.unwrap_or_default());
            classic::contains_many(self.bitmap.shape(), self.bitmap.bytes(), cursors, answers);
            answers.iter_mut().zip(hashes).for_each(|(answer, hash)| *answer &= hash.is_some());
        }
    }

    /// Adds a key, and returns true if it was new.
    pub fn insert(&mut self, key: impl Key) -> Result<bool> {
        let hash = self.codec.hash(key.as_key(), &mut Vec::new())?;
        Ok(self.insert_runs(&[hash], &mut [false])? > 0)
    }

    /// Adds each key in turn, and returns how many were new. A key that the codec cannot encode
    /// stops the batch before any is added; after [`Error::Full`], those before it were added.
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<usize> {
        self.insert_hashed(&self.codec.hash_many(keys)?)
    }

    /// [`insert_many`](Self::insert_many) for hashes from this filter's [codec](Self::codec).
    pub fn insert_hashed(&mut self, hashes: &[F::Cursor]) -> Result<usize> {
        self.insert_runs(hashes, &mut [false; BATCH])
    }

    /// Adds runs that are sure to fit, each no longer than the spare room `new`.
    fn insert_runs(&mut self, hashes: &[F::Cursor], new: &mut [bool]) -> Result<usize> {
        let count_spare = || self.most_ones(F::HAS_COUNT).saturating_sub(self.bitmap.ones());
        let spare_bits = self.spare_bits.unwrap_or_else(count_spare);
        let spare_bits = self.spare_bits.insert(spare_bits);
        let (capacity, bits_a_key) = (self.load.capacity, u64::from(self.bitmap.shape().hashes()));
        let (mut done, mut added) = (0, 0);
        while let Some(&hash) = hashes.get(done) {
            let spare_keys = capacity.saturating_sub(self.load.count);
            let sure_to_fit = spare_keys.min(*spare_bits / bits_a_key);
            if sure_to_fit == 0 {
                let needed = clear_bits(&self.bitmap, hash);
                if needed > 0 && (spare_keys == 0 || needed > *spare_bits) {
                    return Err(Error::Full { capacity, index: done });
                }
            }
            let len = (sure_to_fit.clamp(1, new.len() as u64) as usize).min(hashes.len() - done);
            *spare_bits -= self.bitmap.insert_many(&hashes[done..][..len], &mut new[..len]);
            let count = new[..len].iter().filter(|&&new| new).count();
            self.load.count += count as u64;
            (done, added) = (done + len, added + count);
        }
        Ok(added)
    }

    /// The most bits that may be set. `is_counted` says that a count also keeps the capacity.
    fn most_ones(&self, is_counted: bool) -> u64 {
        let (gauge, capacity) = (self.bitmap.shape().gauge(), self.load.capacity);
        if !self.knows_rate {
            return gauge.ones_at(self.load.rate);
        }
        // A count is the better judge, as FNV spreads related keys more evenly than chance. The
        // bits still decide at loose rates, where many keys go uncounted as false positives.
        let slack = if is_counted { capacity.isqrt() + capacity / 200 } else { 0 };
        gauge.most_ones(capacity + slack)
    }
}

/// How many of a key's positions are clear.
fn clear_bits<F: Format>(bitmap: &Bitmap<F>, hash: F::Cursor) -> u64 {
    let bits = classic::positions(bitmap.shape(), hash).map(F::locate);
    bits.filter(|&(byte, mask)| bitmap.bytes()[byte] & mask == 0).count() as u64
}
