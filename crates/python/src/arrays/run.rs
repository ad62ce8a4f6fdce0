//! Keys with nulls between them.

use bloomline::{Key, Result};

use crate::batch::Sink;

/// Consecutive rows of a batch. A sink never sees the null ones, and they answer false.
pub(crate) struct Run<K> {
    keys: Vec<K>,
    /// The rows that are null, in order.
    nulls: Vec<usize>,
}

impl<K: Key> Run<K> {
    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self { keys: Vec::with_capacity(rows), nulls: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, key: K) {
        self.keys.push(key);
    }

    pub(crate) fn push_null(&mut self) {
        self.nulls.push(self.rows());
    }

    pub(crate) fn rows(&self) -> usize {
        self.keys.len() + self.nulls.len()
    }

    /// The row of a key, from its place among the keys.
    pub(crate) fn place(&self, key: usize) -> usize {
        self.nulls.iter().fold(key, |row, &null| row + usize::from(null <= row))
    }

    /// Sets an answer for each row.
    pub(crate) fn feed(&self, sink: &mut impl Sink, answers: &mut [bool]) -> Result<()> {
        sink.take(&self.keys, &mut answers[..self.keys.len()])?;
        // From the last null back, move the answers after each to their rows.
        let mut end = self.keys.len();
        for (earlier, &null) in self.nulls.iter().enumerate().rev() {
            let start = null - earlier;
            answers.copy_within(start..end, null + 1);
            answers[null] = false;
            end = start;
        }
        Ok(())
    }
}
