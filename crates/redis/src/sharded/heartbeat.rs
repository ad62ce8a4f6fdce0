//! Showing others that a build is alive.
//!
//! A build spends most of its time in its caller's hands, waiting for a list, while no runtime need
//! be running. So it beats on a thread and a connection of its own.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::swap::Swap;
use crate::{Error, Result, blocking};

const INTERVAL: Duration = Duration::from_secs(1);

/// It stops when it is dropped. The default never beats.
#[derive(Debug, Default)]
pub(super) struct Heartbeat {
    thread: Option<JoinHandle<Result<()>>>,
    _hang_up: Option<mpsc::Sender<()>>,
}

impl Heartbeat {
    pub(super) fn start(swap: &Swap) -> Result<Self> {
        let (mut swap, (hang_up, line)) = (swap.clone(), mpsc::channel());
        swap.client = swap.client.unconnected();
        let beat = move || {
            let runtime = blocking::runtime()?;
            while line.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // A server that is out of reach may be back before the list has ended.
                if let Err(ousted @ Error::Interrupted(_)) = runtime.block_on(swap.beat()) {
                    return Err(ousted);
                }
            }
            Ok(())
        };
        let thread = thread::Builder::new().spawn(beat).map_err(bloomline::Error::Io)?;
        Ok(Self { thread: Some(thread), _hang_up: Some(hang_up) })
    }

    /// Fails if the build has been ousted, which spares it the rest of its list.
    pub(super) fn check(&mut self) -> Result<()> {
        let ended = self.thread.take_if(|thread| thread.is_finished());
        ended.map_or(Ok(()), |thread| thread.join().expect("a heartbeat does not panic"))
    }
}
