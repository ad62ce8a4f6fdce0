//! Redisson's `RBloomFilter`: a string of bits, and a hash of settings beside it.

mod add;
mod bulk;
mod manage;

use std::sync::Arc;

use bloomline::Key;
use bloomline::engine::classic::Scheme;
use bloomline_compat::Extent;
use bloomline_compat::redisson::{Codec, Hash, Shape, config_key};
use futures_util::future::try_join_all;
use redis::{Cmd, FromRedisValue};

use self::add::Allowance;
pub use self::bulk::{RedissonBuild, RedissonSnapshot};
use crate::bitmap::{self, Remote};
use crate::client::{Request, on};
use crate::{Client, Error, Result};

/// The commands of a batch that are in flight at once.
const WINDOW: usize = 16;

/// A filter that Java's Redisson can add to and query at the same time.
///
/// It cannot grow or remove keys. Redisson does not record the [`Codec`], and the wrong one finds
/// none of Java's keys.
///
/// ```
/// use bloomline_redis::{Blocking, Codec};
///
/// # let server = test_servers::Launcher::new().server();
/// # let url = server.url();
/// let client = Blocking::connect(&url)?;
/// client.create_redisson("users", Codec::Kryo5, 1_000_000, 0.01)?;
/// let users = client.open_redisson("users", Codec::Kryo5)?;
/// assert!(users.insert("ada")?);
/// assert_eq!(users.contains_many(&["ada", "bob"])?, [true, false]);
/// # Ok::<(), bloomline_redis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Redisson {
    client: Client,
    name: String,
    config: String,
    /// Keys in the filter's slot that exist only within a script or a transaction.
    scratch: [String; 2],
    codec: Codec,
    shape: Shape,
    capacity: u64,
    rate: f64,
    allowance: Arc<tokio::sync::Mutex<Allowance>>,
}

/// What the bits of a [`Redisson`] filter say about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RedissonStats {
    /// The distinct keys that it most likely holds, as Java's `count` gives them.
    pub estimated_keys: u64,
    /// The textbook's rate for this fill. Redisson's positions are not independent, and the true
    /// rate is higher: by a tenth to a quarter, at 1%.
    pub estimated_rate: f64,
    /// The share of bits that are set.
    pub fill: f64,
    /// The length of the bits.
    pub bytes: u64,
}

impl Client {
    /// Opens a filter that Redisson or [`create_redisson`](Self::create_redisson) made.
    pub async fn open_redisson(&self, name: &str, codec: Codec) -> Result<Redisson> {
        let config = config_key(name);
        let fields = ["size", "hashIterations", "expectedInsertions", "falseProbability"];
        let request = Request::command(&config, on(&config, "HMGET")).arg(&fields);
        let found: [Option<String>; 4] = self.send(request).await?;
        let parsed = match &found {
            [None, None, None, None] => return Err(Error::Missing),
            [bits, hashes, capacity, rate] => {
                number(bits).zip(number(hashes)).zip(number(capacity).zip(number(rate)))
            }
        };
        let Some(((bits, hashes), (capacity, rate))) = parsed else {
            return Err(Error::NotAFilter { key: config, expected: "Redisson's settings" });
        };
        let filter = Redisson::new(self, name, codec, Shape::new(bits, hashes)?, capacity, rate);
        filter.check().await.map(|()| filter)
    }
}

/// A hash for each key, and the places of those that are made up because the key does not fit.
fn hash_leniently<K: Key>(codec: Codec, keys: &[K]) -> (Vec<Hash>, Vec<usize>) {
    let (mut encoded, mut misfits) = (Vec::new(), Vec::new());
    let hashes = keys.iter().enumerate().map(|(at, key)| {
        encoded.clear();
        misfits.extend(codec.encode(key, &mut encoded).is_err().then_some(at));
        Hash::of(&encoded)
    });
    (hashes.collect(), misfits)
}

fn number<T: std::str::FromStr>(field: &Option<String>) -> Option<T> {
    field.as_ref()?.parse().ok()
}

impl Redisson {
    fn new(
        client: &Client,
        name: &str,
        codec: Codec,
        shape: Shape,
        capacity: u64,
        rate: f64,
    ) -> Self {
        let (client, name, config) = (client.clone(), name.to_owned(), config_key(name));
        let (scratch, allowance) = ([1, 2].map(|n| format!("{config}:scratch{n}")), Arc::default());
        Self { client, name, config, scratch, codec, shape, capacity, rate, allowance }
    }

    /// The keys that it was sized for.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The rate that it was sized for.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Its bits and hash count.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// False if the key is certainly absent; true if it may be present.
    pub async fn contains(&self, key: impl Key) -> Result<bool> {
        Ok(self.contains_many(&[key]).await?[0])
    }

    /// [`contains`](Self::contains) for each key. One that does not fit the codec is absent.
    pub async fn contains_many<K: Key>(&self, keys: &[K]) -> Result<Vec<bool>> {
        let (hashes, misfits) = hash_leniently(self.codec, keys);
        let mut answers = self.look_up(&hashes).await?;
        misfits.into_iter().for_each(|at| answers[at] = false);
        Ok(answers)
    }

    async fn look_up(&self, hashes: &[Hash]) -> Result<Vec<bool>> {
        let step = bitmap::keys_per_command(&self.shape);
        let mut answers = Vec::with_capacity(hashes.len());
        for window in hashes.chunks(WINDOW * step) {
            let reads: Vec<_> = window.chunks(step).map(|part| self.holds(part)).collect();
            answers.extend(try_join_all(reads).await?.concat());
        }
        Ok(answers)
    }

    async fn holds(&self, hashes: &[Hash]) -> Result<Vec<bool>> {
        let command = bitmap::get(&self.name, bitmap::screen(&self.shape, hashes));
        bitmap::confirm(self, &self.shape, hashes, self.read(command).await?).await
    }

    /// Measures the filter, counting all of its bits.
    pub async fn stats(&self) -> Result<RedissonStats> {
        let (ones, gauge) = (self.ones().await?, self.shape.gauge());
        Ok(RedissonStats {
            estimated_keys: gauge.keys(ones),
            estimated_rate: gauge.rate(ones),
            fill: ones as f64 / gauge.bits as f64,
            bytes: self.shape.len_bytes(),
        })
    }

    async fn ones(&self) -> Result<u64> {
        bitmap::ones(self, self.shape.len_bytes()).await
    }

    /// `size` and `hashIterations`, as this filter has them.
    fn expected(&self) -> (u64, u32) {
        (self.shape.bits(), self.shape.hashes())
    }

    /// Fails if the filter is missing, changed or has lost its bits.
    async fn check(&self) -> Result<()> {
        self.read(on(&self.name, "EXISTS")).await
    }
}

impl Remote for Redisson {
    fn key(&self) -> &str {
        &self.name
    }

    async fn read<T: FromRedisValue + Send>(&self, command: Cmd) -> Result<T> {
        let fields = ["size", "hashIterations", "preallocated"];
        let commands =
            [on(&self.config, "HMGET").arg(&fields).take(), on(&self.name, "STRLEN"), command];
        let ((bits, hashes, preallocated), len_bytes, reply): ((_, _, Option<u64>), u64, _) =
            self.client.send(Request::read(&self.name, commands)).await?;
        match Option::zip(bits, hashes) {
            None => Err(Error::Missing),
            Some(found) if self.expected() != found => Err(Error::Changed),
            _ if preallocated > Some(len_bytes) => Err(self.client.lost(&self.name)),
            _ => Ok(reply),
        }
    }
}
