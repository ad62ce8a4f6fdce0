//! Adding keys, as far as the filter's capacity.

use std::time::{Duration, Instant};

use bloomline::Key;
use bloomline::engine::classic::Scheme;
use bloomline_compat::Extent;
use bloomline_compat::redisson::Hash;
use futures_util::future::join_all;
use redis::Value;

use super::{Redisson, WINDOW};
use crate::bitmap::{self, Bits};
use crate::client::Request;
use crate::{Error, Result};

// A bare BITFIELD is twice as fast as Lua, but no check can stop it within a transaction. So if the
// filter is not the expected one, a script puts a key of another type in the way, and a second
// script puts things back. They go as text, since an unknown hash would not stop it either.
const BEFORE: &str = "\
local f = redis.call('HMGET', KEYS[1], 'size', 'hashIterations', 'preallocated')
if f[1] ~= ARGV[1] or f[2] ~= ARGV[2] or f[3] and redis.call('STRLEN', KEYS[2]) < f[3] + 0 then
  if redis.call('EXISTS', KEYS[2]) == 1 then redis.call('RENAME', KEYS[2], KEYS[3]) end
  redis.call('SADD', KEYS[2], KEYS[3])
end";
// It also hands on an expiry that Java set before there were any bits.
const AFTER: &str = "\
if redis.call('TYPE', KEYS[2]).ok == 'set' then redis.call('SREM', KEYS[2], KEYS[3]) end
if redis.call('EXISTS', KEYS[3]) == 1 then return redis.call('RENAME', KEYS[3], KEYS[2]) end
local life = redis.call('PTTL', KEYS[1])
if life > 0 and redis.call('PTTL', KEYS[2]) == -1 then redis.call('PEXPIRE', KEYS[2], life) end";

/// How many more keys this process may add before it counts the bits again.
#[derive(Debug, Default)]
pub(super) struct Allowance {
    keys: usize,
    /// Others add too, so it also runs out with time.
    until: Option<Instant>,
}

impl Allowance {
    /// So many writers may each take their part of the room without overfilling the filter.
    const WRITERS: u64 = 8;
    const LEAST_INTERVAL: Duration = Duration::from_secs(1);
    /// Counting may take one part in this many of the time.
    const INTERVAL_IN_COUNTS: u32 = 50;
}

impl Redisson {
    /// Adds a key, and returns true if it was new.
    pub async fn insert(&self, key: impl Key) -> Result<bool> {
        let mut new = [false];
        self.insert_each(&[key], &mut new).await.map(|()| new[0])
    }

    /// Adds keys. If one does not fit the codec, none is added. If the filter fills up, those
    /// before [`Error::key_index`] are added.
    pub async fn insert_many<K: Key>(&self, keys: &[K]) -> Result<()> {
        self.add(&self.codec.hash_many(keys)?, &mut vec![false; keys.len()], true).await
    }

    /// As [`insert_many`](Self::insert_many), setting each of `new` to whether its key was new.
    /// At most one caller is told so. After an error, the keys marked new are still new.
    ///
    /// # Panics
    ///
    /// If the slices differ in length.
    pub async fn insert_each<K: Key>(&self, keys: &[K], new: &mut [bool]) -> Result<()> {
        assert_eq!(keys.len(), new.len(), "one answer for each key");
        new.fill(false);
        self.add(&self.codec.hash_many(keys)?, new, false).await
    }

    pub(super) async fn add(
        &self,
        hashes: &[Hash],
        new: &mut [bool],
        is_repeatable: bool,
    ) -> Result<()> {
        let (mut done, step) = (0, bitmap::keys_per_command(&self.shape));
        while done < hashes.len() {
            let granted = self.reserve((hashes.len() - done).min(WINDOW * step)).await?;
            if granted == 0 {
                let absent = self.look_up(&hashes[done..]).await?.iter().position(|held| !held);
                return absent.map_or(Ok(()), |at| Err(Error::full(self.capacity, done + at)));
            }
            let (hashes, new) = (&hashes[done..][..granted], &mut new[done..][..granted]);
            let parts = hashes.chunks(step).zip(new.chunks_mut(step));
            let sends: Vec<_> =
                parts.map(|(part, new)| self.set(part, new, is_repeatable)).collect();
            join_all(sends).await.into_iter().collect::<Result<()>>()?;
            self.allowance.lock().await.keys += new.iter().filter(|&&new| !new).count();
            done += granted;
        }
        Ok(())
    }

    async fn set(&self, hashes: &[Hash], new: &mut [bool], is_repeatable: bool) -> Result<()> {
        let keys = [&self.config, &self.name, &self.scratch[0]];
        let script = |source| redis::cmd("EVAL").arg(source).arg(keys.len()).arg(&keys).take();
        let commands = [
            script(BEFORE).arg(self.expected()).take(),
            bitmap::set(&self.name, bitmap::positions(&self.shape, hashes.iter().copied())),
            script(AFTER),
        ];
        let request = Request::transaction(&self.name, commands).repeatable(is_repeatable);
        match self.client.send::<(Value, Bits, Value)>(request).await {
            Ok((_, were, _)) => {
                new.iter_mut().zip(were.all_set(self.shape.hashes())).for_each(|(new, held)| {
                    *new = !held;
                });
                Ok(())
            }
            Err(error) if error.has_code("WRONGTYPE") => {
                self.check().await.and(Err(Error::Changed))
            }
            Err(error) => Err(error),
        }
    }

    /// Takes room for up to `wanted` new keys. Zero means that the filter is full.
    async fn reserve(&self, wanted: usize) -> Result<usize> {
        let (mut allowance, start) = (self.allowance.lock().await, Instant::now());
        if allowance.keys == 0 || allowance.until.is_none_or(|until| until <= start) {
            let clear = self.most_ones().saturating_sub(self.ones().await?);
            let keys = clear.div_ceil(u64::from(self.shape.hashes()) * Allowance::WRITERS);
            let interval = start.elapsed() * Allowance::INTERVAL_IN_COUNTS;
            let until = Some(start + interval.max(Allowance::LEAST_INTERVAL));
            *allowance = Allowance { keys: keys as usize, until };
        }
        let granted = wanted.min(allowance.keys);
        allowance.keys -= granted;
        Ok(granted)
    }

    /// With more bits set, the filter is past its capacity.
    pub(super) fn most_ones(&self) -> u64 {
        self.shape.gauge().most_ones(self.capacity)
    }
}
