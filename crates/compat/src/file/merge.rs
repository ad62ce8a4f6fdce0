//! Union and intersection.

use bloomline::{Error, Result};

use super::{Filter, Format};

impl<F: Format> Filter<F> {
    /// Adds the keys of a filter with the same settings. It fails, changing nothing, if the two
    /// together hold more than the capacity.
    pub fn union_with(&mut self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.load.count, other.load.count);
        let ones = self.ones_with(other, |a, b| a | b)?;
        let (gauge, capacity) = (self.bitmap.shape().gauge(), self.load.capacity);
        let sum = ours.saturating_add(theirs);
        if ones > self.most_ones(F::HAS_COUNT && sum <= capacity) {
            let needed = gauge.keys(ones).max(capacity + 1);
            return Err(Error::UnionTooLarge { capacity, needed });
        }
        // The sum would count shared keys twice.
        let count = gauge.keys(ones).min(capacity).min(sum);
        self.combine(other, |a, b| a | b, count.max(ours).max(theirs));
        Ok(())
    }

    /// Keeps only the keys that a filter with the same settings also has.
    pub fn intersect_with(&mut self, other: &Self) -> Result<()> {
        let keys = self.bitmap.shape().gauge().keys(self.ones_with(other, |a, b| a & b)?);
        self.combine(other, |a, b| a & b, keys.min(self.load.count).min(other.load.count));
        Ok(())
    }

    /// The bits that a merge would leave set, if the two can be merged.
    fn ones_with(&self, other: &Self, merge: impl Fn(u64, u64) -> u64) -> Result<u64> {
        for ((field, left), (_, right)) in self.settings().into_iter().zip(other.settings()) {
            if left != right {
                return Err(Error::Unlike { field, left, right });
            }
        }
        if !(self.trailer == other.trailer || self.trailer.is_empty() || other.trailer.is_empty()) {
            return Err(Error::Unsupported("the filters differ in the data after their bits"));
        }
        let [ours, theirs] = [self, other].map(|filter| {
            filter.bitmap.bytes().as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
        });
        Ok(ours.zip(theirs).map(|(a, b)| u64::from(merge(a, b).count_ones())).sum())
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let shape = self.bitmap.shape();
        let mut settings = shape.settings(self.load);
        settings.push(("bits", shape.bits().to_string()));
        settings.push(("hashes", shape.hashes().to_string()));
        settings.push(("codec", format!("{:?}", self.codec)));
        settings
    }

    fn combine(&mut self, other: &Self, merge: impl Fn(u8, u8) -> u8, count: u64) {
        for (ours, &theirs) in self.bitmap.bytes_mut().iter_mut().zip(other.bitmap.bytes()) {
            *ours = merge(*ours, theirs);
        }
        (self.spare_bits, self.load.count) = (None, count);
        if self.trailer.is_empty() {
            self.trailer.clone_from(&other.trailer);
        }
    }
}
