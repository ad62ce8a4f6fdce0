//! What the tests share.

use std::fmt::Debug;
use std::ops::Range;

use bloomline::{Builder, Filter, Key, Layout};

/// The layouts whose first layer takes adds.
pub(crate) const WRITABLE: [Layout; 3] = [Layout::Blocked, Layout::Classic, Layout::Counting];
/// The layouts that grow from an empty first layer.
pub(crate) const GROWING: [Layout; 2] = [Layout::Blocked, Layout::Classic];

/// No test adds an integer from here up.
pub(crate) const STRANGERS: u64 = 1 << 40;

pub(crate) fn builder(layout: Layout, rate: f64) -> Builder {
    Filter::builder().layout(layout).rate(rate)
}

pub(crate) fn ints(range: Range<u64>) -> Vec<u64> {
    range.collect()
}

/// A filter sized for the integers below `keys`, and holding them.
pub(crate) fn filled(layout: Layout, keys: u64, rate: f64) -> Filter {
    builder(layout, rate).build_from(&ints(0..keys)).unwrap()
}

pub(crate) fn answers<K: Key>(filter: &Filter, keys: &[K]) -> Vec<bool> {
    let mut answers = vec![false; keys.len()];
    filter.contains_many(keys, &mut answers);
    answers
}

pub(crate) fn hits<K: Key>(filter: &Filter, keys: &[K]) -> usize {
    answers(filter, keys).into_iter().filter(|&hit| hit).count()
}

#[track_caller]
pub(crate) fn assert_holds(filter: &Filter, members: Range<u64>) {
    let members = ints(members);
    assert_eq!(hits(filter, &members), members.len(), "a member was missed");
}

/// Of q strangers at rate p, at most qp + 4 sqrt(qp) + 3 may pass.
#[track_caller]
pub(crate) fn assert_few(hits: usize, strangers: usize, rate: f64, case: impl Debug) {
    let expected = strangers as f64 * rate;
    assert!(
        hits as f64 <= expected + 4.0 * expected.sqrt() + 3.0,
        "{hits} of {strangers} passed at {rate}: {case:?}"
    );
}

/// The promised rate holds both for sampled strangers and by the filter's own bits.
#[track_caller]
pub(crate) fn assert_rate(filter: &Filter, strangers: u64) {
    let stats = filter.stats();
    let runs = (STRANGERS..STRANGERS + strangers).step_by(50_000);
    let passed = runs
        .map(|start| hits(filter, &ints(start..(start + 50_000).min(STRANGERS + strangers))))
        .sum();
    assert!(stats.estimated_rate <= stats.rate, "{}: {stats:?}", filter.layout());
    assert_few(passed, strangers as usize, stats.estimated_rate, (filter.layout(), &stats));
}

/// The message of an error.
#[track_caller]
pub(crate) fn refusal<T: Debug>(result: bloomline::Result<T>) -> String {
    result.unwrap_err().to_string()
}
