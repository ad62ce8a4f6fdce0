//! Putting a table's header before the first record that is printed, whichever thread has that.

use std::sync::{Condvar, Mutex};

const UNPOISONED: &str = "nothing panics under this lock";

#[derive(Default)]
pub(super) struct Heading {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    batches_done: u64,
    is_claimed: bool,
}

/// One batch's chance to print the header.
pub(super) struct Ticket<'a> {
    heading: &'a Heading,
    header: &'a [u8],
    number: u64,
}

impl Heading {
    pub(super) fn ticket<'a>(&'a self, header: &'a [u8], number: u64) -> Ticket<'a> {
        Ticket { heading: self, header, number }
    }

    /// Called at the end of each batch's turn.
    pub(super) fn advance(&self) {
        self.state.lock().expect(UNPOISONED).batches_done += 1;
        self.changed.notify_all();
    }
}

impl<'a> Ticket<'a> {
    /// The header, unless an earlier batch took it. It waits only while that is undecided.
    pub(super) fn claim(&self) -> Option<&'a [u8]> {
        let state = self.heading.state.lock().expect(UNPOISONED);
        let is_undecided =
            |state: &mut State| !state.is_claimed && state.batches_done < self.number;
        let mut state = self.heading.changed.wait_while(state, is_undecided).expect(UNPOISONED);
        (!std::mem::replace(&mut state.is_claimed, true)).then_some(self.header)
    }
}
