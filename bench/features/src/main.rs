//! What exceptions, counters and threads cost:  bench/run features [KEYS...]

mod exceptions;
mod threads;

use bloomline::{Filter, Layout};
use harness::keys;

/// Timed operations in one pass.
const PASS: u64 = 2_000_000;

fn main() {
    for capacity in harness::sizes(&[10_000_000, 300_000_000]) {
        let timed = PASS.min(capacity / 4);
        let filter = nearly_full(Layout::Blocked, capacity, 2 * timed);
        exceptions::race(&filter, timed);
        threads::race(filter, timed);
    }
}

/// A filter at 1% with room left for `room` addresses. The rest is integers, which fill it fastest.
fn nearly_full(layout: Layout, capacity: u64, room: u64) -> Filter {
    let mut filter = Filter::builder().layout(layout).capacity(capacity).build().unwrap();
    for start in (room..capacity).step_by(PASS as usize) {
        filter.insert_many(&(start..capacity.min(start + PASS)).collect::<Vec<_>>()).unwrap();
    }
    filter
}

fn addresses(numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    keys::lines(numbers, keys::address)
}
