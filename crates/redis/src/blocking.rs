//! The blocking form of every call: the async one, driven on the caller's thread.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use bloomline::Key;
use tokio::runtime::Runtime;

use crate::{
    Allowed, Build, Client, Codec, Extension, Redisson, RedissonBuild, RedissonSnapshot,
    RedissonStats, Result, Settings, Sharded, Snapshot, Stats,
};

/// A [`Client`], a filter or a build whose calls block. Any number of threads may share it.
///
/// Using or dropping it within an async task panics, as with any Tokio runtime.
#[derive(Clone, Debug)]
pub struct Blocking<T> {
    inner: T,
    runtime: Arc<Runtime>,
}

impl<T> Deref for Blocking<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> std::ops::DerefMut for Blocking<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

fn wrap<T>(runtime: &Arc<Runtime>, work: impl Future<Output = Result<T>>) -> Result<Blocking<T>> {
    Ok(Blocking { inner: runtime.block_on(work)?, runtime: Arc::clone(runtime) })
}

pub(crate) fn runtime() -> Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime.map_err(bloomline::Error::Io)?)
}

/// Methods that return a value after `->`, or after `=>` something that blocks in its turn.
macro_rules! forward {
    ($type:ident: $(fn $name:ident $(<$key:ident>)? ($($arg:ident: $kind:ty),*) $arrow:tt $out:ty;)*) => {
        impl Blocking<$type> {$(
            #[doc = concat!("As [`", stringify!($type), "::", stringify!($name), "`].")]
            pub fn $name $(<$key: Key>)? (&self, $($arg: $kind),*) -> Result<$out> {
                forward!($arrow self.runtime, self.inner.$name($($arg),*))
            }
        )*}
    };
    (-> $runtime:expr, $call:expr) => { $runtime.block_on($call) };
    (=> $runtime:expr, $call:expr) => { wrap(&$runtime, $call) };
}

impl Blocking<Client> {
    /// As [`Client::connect`].
    pub fn connect(url: &str) -> Result<Self> {
        wrap(&runtime()?.into(), Client::connect(url))
    }

    /// As [`Client::connect_with`].
    pub fn connect_with(server: redis::Client, timeout: Duration) -> Result<Self> {
        wrap(&runtime()?.into(), Client::connect_with(server, timeout))
    }
}

forward! { Client:
    fn open(name: &str) => Blocking<Sharded>;
    fn create(name: &str, settings: Settings) => Blocking<Sharded>;
    fn open_or_create(name: &str, settings: Settings) => Blocking<Sharded>;
    fn build(name: &str, settings: Settings) => Blocking<Build>;
    fn open_redisson(name: &str, codec: Codec) => Blocking<Redisson>;
    fn create_redisson(name: &str, codec: Codec, capacity: u64, rate: f64) => Blocking<Redisson>;
    fn build_redisson(name: &str, codec: Codec, capacity: u64, rate: f64, replace: bool)
        => Blocking<RedissonBuild>;
}

forward! { Sharded:
    fn contains<K>(key: K) -> bool;
    fn contains_many<K>(keys: &[K]) -> Vec<bool>;
    fn insert<K>(key: K) -> bool;
    fn insert_many<K>(keys: &[K]) -> ();
    fn insert_each<K>(keys: &[K], new: &mut [bool]) -> ();
    fn dedupe<K>(keys: &[K], new: &mut [bool]) -> ();
    fn remove_many<K>(keys: &[K]) -> ();
    fn allow_many<K>(keys: &[K]) -> ();
    fn disallow_many<K>(keys: &[K]) -> ();
    fn extend() => Blocking<Extension>;
    fn allowed() -> Vec<Allowed>;
    fn snapshot() -> Snapshot;
    fn stats() -> Stats;
    fn needs_rebuild() -> bool;
    fn rebuild() => Blocking<Build>;
    fn delete() -> ();
}

forward! { Redisson:
    fn contains<K>(key: K) -> bool;
    fn contains_many<K>(keys: &[K]) -> Vec<bool>;
    fn insert<K>(key: K) -> bool;
    fn insert_many<K>(keys: &[K]) -> ();
    fn insert_each<K>(keys: &[K], new: &mut [bool]) -> ();
    fn extend() => Blocking<RedissonBuild>;
    fn snapshot() -> RedissonSnapshot;
    fn stats() -> RedissonStats;
    fn expire(life: Duration) -> ();
    fn persist() -> ();
    fn rename(name: &str) => Blocking<Redisson>;
    fn delete() -> ();
}

impl Blocking<Build> {
    /// As [`Build::finish`].
    pub fn finish(self) -> Result<Blocking<Sharded>> {
        wrap(&self.runtime, self.inner.finish())
    }

    /// As [`Build::abandon`].
    pub fn abandon(self) -> Result<()> {
        self.runtime.block_on(self.inner.abandon())
    }
}

impl Blocking<Extension> {
    /// As [`Extension::finish`].
    pub fn finish(self) -> Result<()> {
        self.runtime.block_on(self.inner.finish())
    }
}

impl Blocking<RedissonBuild> {
    /// As [`RedissonBuild::finish`].
    pub fn finish(self) -> Result<Blocking<Redisson>> {
        wrap(&self.runtime, self.inner.finish())
    }
}
