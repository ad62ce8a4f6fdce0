//! What the tests share.

use std::fmt::Debug;
use std::ops::Range;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bloomline_redis::{Blocking, Client, Result, ShardKind, Sharded};
use test_servers::{Launcher, Server};

pub(crate) const KINDS: [ShardKind; 2] = [ShardKind::Bitmap, ShardKind::Bf];

/// Servers on which a filter gets this kind of shard.
pub(crate) fn launcher(kind: ShardKind) -> Launcher {
    let module = std::env::var_os("BLOOMLINE_TEST_MODULE");
    match kind {
        ShardKind::Bitmap => Launcher::new(),
        ShardKind::Bf => {
            Launcher::new().module(module.unwrap_or(test_servers::our_module().into()))
        }
    }
}

pub(crate) fn plain() -> (Server, Blocking<Client>) {
    start(ShardKind::Bitmap)
}

pub(crate) fn start(kind: ShardKind) -> (Server, Blocking<Client>) {
    let server = launcher(kind).server();
    let client = connect(&server.url(), Duration::from_secs(60));
    (server, client)
}

pub(crate) fn connect(url: &str, timeout: Duration) -> Blocking<Client> {
    Blocking::connect_with(redis::Client::open(url).unwrap(), timeout).unwrap()
}

pub(crate) fn keys(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("key-{number}")).collect()
}

pub(crate) fn count(answers: &[bool]) -> usize {
    answers.iter().filter(|&&answer| answer).count()
}

#[track_caller]
pub(crate) fn assert_holds(filter: &Blocking<Sharded>, keys: &[String]) {
    assert_eq!(count(&filter.contains_many(keys).unwrap()), keys.len());
}

#[track_caller]
pub(crate) fn assert_rate(strangers: &[bool], rate: f64) {
    let (hits, expected) = (count(strangers), strangers.len() as f64 * rate);
    assert!(hits as f64 <= expected + 4.0 * expected.sqrt() + 3.0, "{hits} against {expected}");
}

#[track_caller]
pub(crate) fn assert_fails<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

/// The sorted names of a server's keys that match a pattern.
pub(crate) fn names(server: &Server, pattern: &str) -> Vec<String> {
    let mut names: Vec<String> = server.call(&["KEYS", pattern]);
    names.sort();
    names
}

/// Calls `step` with 0, 1, 2 and so on until `disturb` returns, and says how often.
pub(crate) fn meanwhile(mut step: impl FnMut(usize) + Send, disturb: impl FnOnce()) -> usize {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let has_ended = AtomicBool::new(false);
    step(0);
    std::thread::scope(|scope| {
        let rounds = (1..).take_while(|_| !has_ended.load(Ordering::Relaxed));
        let stepping = scope.spawn(|| 1 + rounds.map(step).count());
        let stop = Stop(&has_ended);
        disturb();
        drop(stop);
        stepping.join().unwrap()
    })
}

/// Runs `work` while the present build of the filter `f` seems to have been silent for a minute.
pub(crate) fn silenced<T>(server: &Server, work: impl FnOnce() -> T) -> T {
    const AGE: &str = "if redis.call('HGET', 'f', 'owner') == ARGV[1] then \
                       redis.call('HINCRBY', 'f', 'beat', -60) end";
    let (owner, mut done): (String, _) = (server.call(&["HGET", "f", "owner"]), None);
    let age = |_| {
        server.call::<()>(&["EVAL", AGE, "0", &owner]);
        std::thread::sleep(Duration::from_millis(50));
    };
    meanwhile(age, || done = Some(work()));
    done.unwrap()
}

pub(crate) fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// Runs `work`, and calls `between` after each reply, before the next request can leave.
pub(crate) fn stepwise<T>(
    server: &Server,
    work: impl AsyncFnOnce(Client) -> Result<T>,
    mut between: impl FnMut() + Send,
) -> Result<T> {
    let mut work = pin!(async {
        let server = redis::Client::open(server.url()).unwrap();
        work(Client::connect_with(server, Duration::from_secs(60)).await?).await
    });
    runtime().block_on(std::future::poll_fn(|context| {
        // On another thread, where blocking calls are allowed.
        std::thread::scope(|scope| scope.spawn(&mut between).join().unwrap());
        work.as_mut().poll(context)
    }))
}
