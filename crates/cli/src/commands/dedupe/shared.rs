//! `dedupe --redis`: the server marks a line before it is printed, so that no other deduper prints
//! it too. Whatever stops the command in between loses the line, so a first signal waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::backend::SharedState;
use crate::input::Lists;
use crate::output;

pub(super) fn print_new(lists: Lists, state: SharedState) -> Result<()> {
    let (may_die, caught) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicUsize::new(0)));
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        flag::register_conditional_default(signal, Arc::clone(&may_die))?;
        flag::register(signal, Arc::clone(&may_die))?;
    }
    let job = lists.start(state.rule, (), move |batch, turn| {
        let mut new = vec![false; batch.keys.len()];
        turn.take();
        may_die.store(false, SeqCst);
        let marked = (state.mark)(&batch.keys, &mut new);
        let written = output::write(&batch.select(&new, true));
        may_die.store(true, SeqCst);
        match caught.load(SeqCst) {
            0 => written.and(marked),
            signal => Ok(low_level::emulate_default_handler(signal as i32)?),
        }
    })?;
    job.finish()
}
