//! Long lists: the bits are set or probed in this process, and moved in chunks.

use bloomline::Key;
use bloomline_compat::Extent;
use bloomline_compat::redisson::{Bitmap, Codec, Hash, Shape};

use super::{Redisson, hash_leniently};
use crate::client::{Request, on};
use crate::{Client, Error, Result, bitmap};

/// Keys on their way into a [`Redisson`] filter. Nothing is sent until [`finish`](Self::finish).
#[derive(Debug)]
pub struct RedissonBuild {
    filter: Redisson,
    goal: Goal,
    bitmap: Bitmap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    Create,
    Replace,
    Merge,
}

/// A local copy of a [`Redisson`] filter. It has every key that was added before it was asked for.
#[derive(Debug)]
pub struct RedissonSnapshot {
    codec: Codec,
    bitmap: Bitmap,
}

impl Client {
    /// Starts a new filter, which appears whole or not at all. If the name is taken it fails with
    /// [`Error::Exists`], unless it may `replace` the filter there.
    pub async fn build_redisson(
        &self,
        name: &str,
        codec: Codec,
        capacity: u64,
        rate: f64,
        replace: bool,
    ) -> Result<RedissonBuild> {
        let shape = Shape::for_capacity(capacity, rate)?;
        let filter = Redisson::new(self, name, codec, shape, capacity, rate);
        let exists = Request::command(name, on(name, "EXISTS")).arg(&filter.config);
        if self.send::<u8>(exists).await? > 0 && !replace {
            return Err(Error::Exists);
        }
        let goal = if replace { Goal::Replace } else { Goal::Create };
        Ok(RedissonBuild { filter, goal, bitmap: Bitmap::zeroed(shape)? })
    }
}

impl Redisson {
    /// Starts a long list of adds. Keys that others add meanwhile are kept.
    pub async fn extend(&self) -> Result<RedissonBuild> {
        self.check().await?;
        let bitmap = Bitmap::zeroed(self.shape)?;
        Ok(RedissonBuild { filter: self.clone(), goal: Goal::Merge, bitmap })
    }

    /// Whether so many keys are handled sooner through a [`snapshot`](Self::snapshot) or
    /// [`extend`](Self::extend) than in batches.
    pub fn is_worth_copying(&self, keys: u64) -> bool {
        bitmap::is_worth_copying(self.shape.len_bytes(), keys)
    }

    /// Downloads the bits.
    pub async fn snapshot(&self) -> Result<RedissonSnapshot> {
        let bitmap = bitmap::download(self, self.shape).await?;
        Ok(RedissonSnapshot { codec: self.codec, bitmap })
    }

    /// `bitmap` includes the bits that the server had. Others may have added since, so each chunk
    /// may take only its share of the room that is left.
    async fn merge(&self, bitmap: &Bitmap) -> Result<()> {
        let len_bytes = self.shape.len_bytes();
        let room = self.most_ones().saturating_sub(bitmap.ones());
        for range in bitmap::chunks(len_bytes) {
            let (first, chunk) = (range.start, &bitmap.bytes()[range]);
            let ones: u64 = chunk.iter().map(|byte| u64::from(byte.count_ones())).sum();
            if ones > 0 {
                let ceiling = ones + room * chunk.len() as u64 / len_bytes;
                let request = self.action("merge", &[&self.scratch[0], &self.scratch[1]]);
                self.manage(request.arg(first).arg(chunk).arg(ceiling)).await?;
            }
        }
        Ok(())
    }
}

impl RedissonBuild {
    /// Takes a batch of keys, or none of it if one does not fit the codec.
    pub fn insert_many<K: Key>(&mut self, keys: &[K]) -> Result<()> {
        self.insert_hashed(&self.filter.codec.hash_many(keys)?);
        Ok(())
    }

    /// Takes a batch that [`Codec::hash_many`] has hashed, perhaps on another thread.
    pub fn insert_hashed(&mut self, hashes: &[Hash]) {
        self.bitmap.insert_many(hashes, &mut vec![false; hashes.len()]);
    }

    /// Sends the bits. If they would take the filter past its capacity, none is sent. If others
    /// fill it meanwhile, it fails in the same way, but may have sent some.
    pub async fn finish(mut self) -> Result<Redisson> {
        let filter = self.filter;
        let mut held = 0;
        if self.goal == Goal::Merge {
            let theirs = filter.snapshot().await?.bitmap;
            self.bitmap.bytes_mut().iter_mut().zip(theirs.bytes()).for_each(|(a, b)| *a |= b);
            held = theirs.ones();
        }
        if self.bitmap.ones() > filter.most_ones().max(held) {
            return Err(Error::full(filter.capacity, 0));
        }
        if self.goal == Goal::Merge {
            filter.merge(&self.bitmap).await?;
            *filter.allowance.lock().await = Default::default();
            return Ok(filter);
        }
        let Redisson { client, codec, shape, capacity, rate, .. } = &filter;
        let name = format!("{}:staged:{:016x}", filter.config, crate::random());
        let staged = Redisson::new(client, &name, *codec, *shape, *capacity, *rate);
        staged.create(bitmap::STAGING_LIFE).await?;
        let published = async {
            staged.merge(&self.bitmap).await?;
            staged.move_to(&filter.name, "publish", self.goal == Goal::Replace).await
        };
        let published = published.await;
        if published.is_err() {
            // If this fails too, the keys expire.
            let _ = staged.delete().await;
        }
        published
    }
}

impl RedissonSnapshot {
    /// As [`Redisson::contains_many`].
    pub fn contains_many<K: Key>(&self, keys: &[K]) -> Vec<bool> {
        let (hashes, misfits) = hash_leniently(self.codec, keys);
        let mut answers = vec![false; keys.len()];
        self.bitmap.contains_many(&hashes, &mut answers);
        misfits.into_iter().for_each(|at| answers[at] = false);
        answers
    }
}
