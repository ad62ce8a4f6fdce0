//! Sizing a filter for keys whose number is not known in advance.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use bloomline::{Error, Result};
use bytemuck::Zeroable;
use tempfile::SpooledTempFile;

use super::{Filter, Format};

/// Hashes beyond this many bytes go to disk.
const MEMORY_BYTES: usize = if cfg!(test) { 1 << 16 } else { 128 << 20 };

/// The most fingerprints that a [`Sample`] holds. Half as many distinct keys are counted exactly.
const SAMPLE_LEN: usize = MEMORY_BYTES / 8;

/// Hashes read back at a time.
const RUN: usize = 1 << 14;

/// Takes any number of hashes in bounded memory, and then makes a filter of just their size.
///
/// ```
/// use bloomline_compat::dcso::{Bytes, Dcso};
/// use bloomline_compat::file::{Collector, Encoding};
///
/// let mut collector = Collector::<Dcso>::new(Bytes, 0.01, std::env::temp_dir());
/// collector.insert_hashed(&Bytes.hash_many(&["a", "b", "a"])?)?;
/// assert_eq!(collector.finish()?.load().capacity, 2);
/// # Ok::<(), bloomline::Error>(())
/// ```
#[derive(Debug)]
pub struct Collector<F: Format> {
    codec: F::Codec,
    rate: f64,
    /// In their order, on which DCSO's count depends.
    hashes: SpooledTempFile,
    len: u64,
    sample: Sample,
}

impl<F: Format> Collector<F> {
    /// What does not fit in memory goes to a nameless file in `directory`.
    pub fn new(codec: F::Codec, rate: f64, directory: impl AsRef<Path>) -> Self {
        let hashes = SpooledTempFile::new_in(MEMORY_BYTES, directory);
        Self { codec, rate, hashes, len: 0, sample: Sample::default() }
    }

    /// Keeps hashes from the collector's codec.
    pub fn insert_hashed(&mut self, hashes: &[F::Cursor]) -> Result<()> {
        self.hashes.write_all(bytemuck::cast_slice(hashes)).map_err(Error::Spill)?;
        self.len += hashes.len() as u64;
        for hash in hashes {
            self.sample.add(bytemuck::pod_read_unaligned(&bytemuck::bytes_of(hash)[..8]));
        }
        Ok(())
    }

    /// The filter. Its capacity is the number of distinct keys, or about 0.2% more if there are
    /// over 8M and some came twice.
    pub fn finish(mut self) -> Result<Filter<F>> {
        let mut capacity = std::mem::take(&mut self.sample).distinct().min(self.len).max(1);
        loop {
            match self.fill(capacity) {
                // By rare chance, these keys set too many bits.
                Err(Error::Full { .. }) => capacity += capacity / 200 + 1,
                other => return other,
            }
        }
    }

    fn fill(&mut self, capacity: u64) -> Result<Filter<F>> {
        let mut filter = Filter::new(self.codec, capacity, self.rate)?;
        let mut buffer = [F::Cursor::zeroed(); RUN];
        for start in (0..self.len).step_by(RUN) {
            let run = &mut buffer[..(self.len - start).min(RUN as u64) as usize];
            self.read(start, run).map_err(Error::Spill)?;
            filter.insert_hashed(run)?;
        }
        Ok(filter)
    }

    fn read(&mut self, start: u64, run: &mut [F::Cursor]) -> io::Result<()> {
        self.hashes.seek(io::SeekFrom::Start(start * size_of::<F::Cursor>() as u64))?;
        self.hashes.read_exact(bytemuck::cast_slice_mut(run))
    }
}

/// The fingerprints that start with `level` zero bits: one distinct key in 2^level.
#[derive(Debug, Default)]
struct Sample {
    fingerprints: Vec<u64>,
    level: u32,
}

impl Sample {
    fn add(&mut self, hash: u64) {
        // FNV leaves a key's last byte in the low bits.
        let fingerprint = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        if fingerprint.leading_zeros() < self.level {
            return;
        }
        self.fingerprints.push(fingerprint);
        if self.fingerprints.len() == SAMPLE_LEN {
            self.drop_repeats();
            while self.fingerprints.len() > SAMPLE_LEN / 2 {
                self.level += 1;
                self.fingerprints.retain(|kept| kept.leading_zeros() >= self.level);
            }
        }
    }

    fn drop_repeats(&mut self) {
        self.fingerprints.sort_unstable();
        self.fingerprints.dedup();
    }

    /// Exact at level 0, and otherwise four standard deviations high.
    fn distinct(mut self) -> u64 {
        self.drop_repeats();
        let kept = self.fingerprints.len() as u64;
        if self.level == 0 { kept } else { (kept + 4 * kept.isqrt()) << self.level }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dcso::{Bytes, Dcso};
    use crate::file::Encoding;
    use crate::guava::{Codec, Guava};

    #[test]
    fn a_list_beyond_memory_gives_the_filter_of_a_sized_build() {
        fn check<F: Format>(codec: F::Codec, distinct: u64, times: usize, most: u64) {
            let keys: Vec<_> = (0..distinct).map(|number| format!("user{number}")).collect();
            let hashes = codec.hash_many(&keys).unwrap().repeat(times);
            let mut collector = Collector::<F>::new(codec, 0.01, std::env::temp_dir());
            hashes.chunks(1001).for_each(|run| collector.insert_hashed(run).unwrap());
            assert!(collector.hashes.is_rolled());
            let collected = collector.finish().unwrap();
            let capacity = collected.load().capacity;
            assert!((distinct..=most).contains(&capacity), "{capacity} for {distinct}");
            let mut sized = Filter::<F>::new(codec, capacity, 0.01).unwrap();
            sized.insert_many(&keys).unwrap();
            assert!(sized.bitmap().bytes() == collected.bitmap().bytes());
            assert_eq!(sized.load(), collected.load());
        }
        // The tests' sample is small, and its margin wide.
        for (distinct, times, most) in [(4000, 9, 4000), (50_000, 1, 50_000), (50_000, 3, 57_000)] {
            check::<Guava>(Codec::Utf8, distinct, times, most);
            check::<Dcso>(Bytes, distinct, times, most);
        }
    }
}
