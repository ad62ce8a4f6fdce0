//! bloomline's own shared filter: a manifest, and shards that keys reach by their hash.

mod build;
mod carry;
mod change;
mod entry;
mod extension;
mod generation;
mod heartbeat;
mod list;
mod lookup;
mod manifest;
mod plan;
mod settings;
mod shard;
mod stats;
mod swap;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bloomline::Hasher;

pub use self::build::Build;
pub use self::entry::Allowed;
pub use self::extension::Extension;
use self::generation::Generation;
pub use self::lookup::Snapshot;
use self::manifest::Manifest;
pub use self::settings::{Settings, ShardKind};
pub use self::stats::Stats;
use crate::{Client, Error, Result};

/// A rebuild tells readers through the shards. A manifest that is evicted cannot, so it is read
/// again after this long.
const TRUST: Duration = Duration::from_secs(1);
/// The keys of a batch that are routed at once.
const WINDOW: usize = 1 << 16;

/// A filter in shards that spread over a cluster, with a file's key rules, removals and
/// allow-list. Clones share their connections, and follow a rebuild by themselves.
///
/// A batch is not atomic: after an error, some of it may have taken effect.
#[derive(Clone, Debug)]
pub struct Sharded {
    client: Client,
    name: Arc<str>,
    origin: Arc<str>,
    view: Arc<Mutex<View>>,
}

/// What the manifest last said.
#[derive(Clone, Debug)]
struct View {
    generation: Arc<Generation>,
    levels: Arc<[u16]>,
    asked: Instant,
}

impl Client {
    /// Opens a sharded filter.
    pub async fn open(&self, name: &str) -> Result<Sharded> {
        let asked = Instant::now();
        let manifest = Manifest::read(self, name).await?;
        let generation = Arc::new(Generation::new(self, name, manifest.design()?));
        let view = View { generation, levels: manifest.levels().into(), asked };
        let (origin, view) = (manifest.origin()?.into(), Arc::new(Mutex::new(view)));
        Ok(Sharded { client: self.clone(), name: name.into(), origin, view })
    }
}

impl Sharded {
    /// The key rule and the seed.
    pub fn hasher(&self) -> Hasher {
        self.last_view().generation.design.hasher
    }

    /// The rate promised.
    pub fn rate(&self) -> f64 {
        self.last_view().generation.design.rate
    }

    /// Deletes the filter with all of its shards.
    pub async fn delete(&self) -> Result<()> {
        Manifest::read(&self.client, &self.name).await?;
        self.client.send::<()>(Manifest::action(&self.name, "retire", "")).await?;
        swap::sweep(&self.client, &self.name).await
    }

    fn last_view(&self) -> View {
        self.view.lock().expect("no panic holds the lock").clone()
    }

    async fn view(&self) -> Result<View> {
        let view = self.last_view();
        if view.asked.elapsed() < TRUST { Ok(view) } else { self.fresh_view().await }
    }

    async fn fresh_view(&self) -> Result<View> {
        let asked = Instant::now();
        self.adopt(&Manifest::reread(&self.client, &self.name).await?, asked)
    }

    fn adopt(&self, manifest: &Manifest, asked: Instant) -> Result<View> {
        let mut generation = self.last_view().generation;
        if manifest.generation() != Some(&generation.design.id) {
            let (old, new) = (&generation.design, manifest.design()?);
            if new.hasher != old.hasher || manifest.origin()? != *self.origin {
                return Err(Error::Changed);
            }
            generation = Arc::new(Generation::new(&self.client, &self.name, new));
        }
        let view = View { generation, levels: manifest.levels().into(), asked };
        let mut last = self.view.lock().expect("no panic holds the lock");
        if last.asked <= asked {
            *last = view.clone();
        }
        Ok(view)
    }

    /// Whether a rebuild has replaced these shards.
    async fn has_moved_on(&self, from: &Generation) -> Result<bool> {
        Ok(self.fresh_view().await?.generation.design.id != from.design.id)
    }

    /// Reads all the shards of one generation, starting again if a rebuild replaces it meanwhile.
    async fn read_whole<T, F: Future<Output = Result<T>>>(
        &self,
        read: impl Fn(View) -> F,
    ) -> Result<T> {
        loop {
            let view = self.fresh_view().await?;
            match read(view.clone()).await {
                Err(Error::Lost { .. }) if self.has_moved_on(&view.generation).await? => {}
                result => return result,
            }
        }
    }
}
