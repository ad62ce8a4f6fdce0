//! Sizing a filter for keys whose number is not known in advance.

use std::path::PathBuf;

use bloomline::engine::Spool;
use bloomline::{Error, Result};

use super::{Filter, Format};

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
    hashes: Spool<F::Cursor>,
    directory: PathBuf,
}

impl<F: Format> Collector<F> {
    /// What does not fit in memory goes to a nameless file in `directory`.
    pub fn new(codec: F::Codec, rate: f64, directory: impl Into<PathBuf>) -> Self {
        Self { codec, rate, hashes: Spool::default(), directory: directory.into() }
    }

    /// Keeps hashes from the collector's codec.
    pub fn insert_hashed(&mut self, hashes: &[F::Cursor]) -> Result<()> {
        self.hashes.push(hashes, &self.directory)
    }

    /// The filter. Its capacity is the number of distinct keys, or about 0.3% more if the list is
    /// long and some came twice.
    pub fn finish(self) -> Result<Filter<F>> {
        let mut capacity = self.hashes.distinct().max(1);
        loop {
            match self.fill(capacity) {
                // By rare chance, the count was too low or these keys set too many bits.
                Err(Error::Full { .. }) => capacity += capacity / 200 + 1,
                other => return other,
            }
        }
    }

    fn fill(&self, capacity: u64) -> Result<Filter<F>> {
        let mut filter = Filter::new(self.codec, capacity, self.rate)?;
        for run in self.hashes.runs(RUN) {
            filter.insert_hashed(&run?)?;
        }
        Ok(filter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dcso::{Bytes, Dcso};
    use crate::file::Encoding;
    use crate::guava::{Codec, Guava};

    #[test]
    fn a_list_with_or_without_repeats_gives_the_filter_of_a_sized_build() {
        fn check<F: Format>(codec: F::Codec, distinct: u64, times: usize, most: u64) {
            let keys: Vec<_> = (0..distinct).map(|number| format!("user{number}")).collect();
            let hashes = codec.hash_many(&keys).unwrap().repeat(times);
            let mut collector = Collector::<F>::new(codec, 0.01, std::env::temp_dir());
            hashes.chunks(1001).for_each(|run| collector.insert_hashed(run).unwrap());
            let collected = collector.finish().unwrap();
            let capacity = collected.load().capacity;
            assert!((distinct..=most).contains(&capacity), "{capacity} for {distinct}");
            let mut sized = Filter::<F>::new(codec, capacity, 0.01).unwrap();
            sized.insert_many(&keys).unwrap();
            assert!(sized.bitmap().bytes() == collected.bitmap().bytes());
            assert_eq!(sized.load(), collected.load());
        }
        for (distinct, times, most) in [(4000, 9, 4000), (70_000, 1, 70_000), (50_000, 3, 50_400)] {
            check::<Guava>(Codec::Utf8, distinct, times, most);
            check::<Dcso>(Bytes, distinct, times, most);
        }
    }
}
