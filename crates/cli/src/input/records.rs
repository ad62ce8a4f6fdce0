//! Gathering one key from each record of a chunk, for CSV and JSON Lines alike.

use std::fmt::Display;
use std::ops::{ControlFlow, Range};

use bloomline::KeyRule;

use super::{Purpose, count_lines};

/// A record in its chunk, with its line end.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A record that ends the job.
pub(super) struct Fault {
    /// In its chunk.
    pub(super) lines_before: u64,
    pub(super) reason: String,
}

pub(super) struct Records<'a> {
    pub(super) text: &'a [u8],
    purpose: Purpose,
    keys: Vec<&'a [u8]>,
    spans: Vec<Span>,
    unescaped: &'a mut Vec<u8>,
    /// The keys that are in `unescaped`, which can be borrowed only once it has stopped growing.
    deferred: Vec<(usize, Range<usize>)>,
    skipped: u64,
    fault: Option<Fault>,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a [u8], unescaped: &'a mut Vec<u8>, purpose: Purpose) -> Self {
        unescaped.clear();
        let (keys, spans, deferred) = (Vec::new(), Vec::new(), Vec::new());
        Self { text, purpose, keys, spans, unescaped, deferred, skipped: 0, fault: None }
    }

    pub(super) fn reserve(&mut self, records: usize) {
        self.keys.reserve(records);
        self.spans.reserve(records);
    }

    #[inline]
    pub(super) fn push(&mut self, record: Span, key: &'a [u8]) {
        self.keys.push(key);
        self.spans.push(record);
    }

    /// For a key that does not stand in the text as it is.
    pub(super) fn push_copy(&mut self, record: Span, key: &[u8]) {
        let start = self.unescaped.len();
        self.unescaped.extend_from_slice(key);
        self.deferred.push((self.keys.len(), start..self.unescaped.len()));
        self.push(record, b"");
    }

    /// For a record whose key is empty or missing. There is nothing to store; to be printed, it
    /// stands for itself, between bytes that no rule takes for text. The `<` keeps `mail` from
    /// reading them as the name before an `<address>` in another column.
    pub(super) fn push_keyless(&mut self, record: Span, reason: impl Display) -> ControlFlow<()> {
        if self.purpose != Purpose::Print {
            return self
                .refuse(record, format_args!("{reason}; --skip-invalid passes over such records"));
        }
        let whole = self.text[record.range()].trim_ascii_end();
        self.push_copy(record, &[&b"<\xff"[..], whole, b"\xff"].concat());
        ControlFlow::Continue(())
    }

    /// For a malformed record, after which the next can still be read.
    pub(super) fn refuse(&mut self, record: Span, reason: impl Display) -> ControlFlow<()> {
        if self.purpose == Purpose::StoreValid {
            self.skipped += 1;
            return ControlFlow::Continue(());
        }
        self.fail(record.start as usize, reason);
        ControlFlow::Break(())
    }

    /// Ends the job at this offset.
    pub(super) fn fail(&mut self, at: usize, reason: impl Display) {
        let lines_before = count_lines(&self.text[..at]);
        self.fault = Some(Fault { lines_before, reason: reason.to_string() });
    }

    /// The keys, their records, the number skipped, and what stopped the reading.
    pub(super) fn finish(self, rule: KeyRule) -> (Vec<&'a [u8]>, Vec<Span>, u64, Option<Fault>) {
        let Self { mut keys, mut spans, unescaped, .. } = self;
        let unescaped: &'a [u8] = unescaped;
        for (index, range) in self.deferred {
            keys[index] = &unescaped[range];
        }
        let before = keys.len();
        if self.purpose == Purpose::StoreValid {
            (keys, spans) =
                keys.into_iter().zip(spans).filter(|(key, _)| rule.check(key).is_ok()).unzip();
        }
        let skipped = self.skipped + (before - keys.len()) as u64;
        (keys, spans, skipped, self.fault)
    }
}
