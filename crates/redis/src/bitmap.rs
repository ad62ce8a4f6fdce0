//! A Redis string as an array of bits. No command here takes long enough to stall a server.

use std::ops::Range;
use std::time::Duration;

use bloomline::engine::classic::{self, Scheme};
use bloomline_compat::{Bitmap, Extent};
use redis::{Cmd, FromRedisValue, ParsingError, Value};

use crate::Result;
use crate::client::on;

/// The bits that one command reads or sets. Lua passes a command at most 8,000 arguments.
const BITS_PER_COMMAND: usize = 1800;
/// The bytes that one command moves or counts.
const CHUNK_BYTES: u64 = 1 << 20;
/// Asking the server about one key takes as long as downloading about this many bytes.
const BYTES_PER_LOOKUP: u64 = 1000;
/// From so many bits, a lookup saves more on strangers than a second round trip costs members.
const SCREENED_BITS: usize = 400;
/// Bits are uploaded under another name, which a crash must not leave behind for ever.
pub(crate) const STAGING_LIFE: Duration = Duration::from_secs(3600);

pub(crate) fn keys_per_command(shape: &impl Scheme) -> usize {
    (BITS_PER_COMMAND / shape.hashes() as usize).max(1)
}

/// Whether so many lookups are quicker in a local copy of so many bytes.
pub(crate) fn is_worth_copying(len_bytes: u64, lookups: u64) -> bool {
    lookups.saturating_mul(BYTES_PER_LOOKUP) >= len_bytes
}

/// Every bit of each key in turn.
pub(crate) fn positions<S: Scheme>(
    shape: &S,
    hashes: impl IntoIterator<Item = S::Cursor>,
) -> impl Iterator<Item = u64> {
    hashes.into_iter().flat_map(|hash| classic::positions(shape, hash))
}

/// The bits of each key that a lookup reads at first. The server's time goes by the bit, and each
/// turns away half of the strangers, so of k bits a batch starts with log2(k).
fn screen_len(shape: &impl Scheme, keys: usize) -> u32 {
    let hashes = shape.hashes();
    if keys * (hashes as usize) < SCREENED_BITS { hashes } else { hashes.ilog2().max(1) }
}

/// The positions with which a lookup starts. [`confirm`] ends it.
pub(crate) fn screen<S: Scheme>(shape: &S, hashes: &[S::Cursor]) -> impl Iterator<Item = u64> {
    let len = screen_len(shape, hashes.len()) as usize;
    hashes.iter().flat_map(move |&hash| classic::positions(shape, hash).take(len))
}

/// Whether each key is held, given its bits from [`screen`]. Reads the rest for those that passed.
pub(crate) async fn confirm<S: Scheme>(
    remote: &impl Remote,
    shape: &S,
    hashes: &[S::Cursor],
    screened: Bits,
) -> Result<Vec<bool>> {
    let len = screen_len(shape, hashes.len());
    let mut held: Vec<bool> = screened.all_set(len).collect();
    if len < shape.hashes() && held.contains(&true) {
        let passed = hashes.iter().zip(&held).filter(|(_, held)| **held);
        let rest = passed.flat_map(|(&hash, _)| classic::positions(shape, hash).skip(len as usize));
        let command = get(remote.key(), rest);
        let rest: Bits = remote.read(command).await?;
        let passed = held.iter_mut().filter(|held| **held);
        passed.zip(rest.all_set(shape.hashes() - len)).for_each(|(held, rest)| *held = rest);
    }
    Ok(held)
}

/// Reads bits. The reply is [`Bits`].
pub(crate) fn get(key: &str, positions: impl Iterator<Item = u64>) -> Cmd {
    let mut command = on(key, "BITFIELD_RO");
    for position in positions {
        command.arg("GET").arg("u1").arg(position);
    }
    command
}

/// Sets bits. The reply is the [`Bits`] that they were.
pub(crate) fn set(key: &str, positions: impl Iterator<Item = u64>) -> Cmd {
    let mut command = on(key, "BITFIELD");
    for position in positions {
        command.arg("SET").arg("u1").arg(position).arg("1");
    }
    command
}

/// An array of ones and zeros, or of RESP3's booleans.
pub(crate) struct Bits(pub(crate) Vec<bool>);

impl Bits {
    /// For each key of `per_key` bits, whether all are set.
    pub(crate) fn all_set(&self, per_key: u32) -> impl Iterator<Item = bool> {
        self.0.chunks_exact(per_key as usize).map(|bits| !bits.contains(&false))
    }
}

impl FromRedisValue for Bits {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let bit = |reply: &Value| match *reply {
            Value::Int(bit) => Some(bit != 0),
            Value::Boolean(bit) => Some(bit),
            _ => None,
        };
        let bits = reply.as_sequence().and_then(|replies| replies.iter().map(bit).collect());
        bits.map(Self).ok_or_else(|| "the reply is not an array of bits".into())
    }
}

/// The pieces in which an array moves.
pub(crate) fn chunks(len_bytes: u64) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..len_bytes).step_by(CHUNK_BYTES as usize);
    starts.map(move |start| start as usize..(start + CHUNK_BYTES).min(len_bytes) as usize)
}

fn on_range(key: &str, name: &str, range: &Range<usize>) -> Cmd {
    on(key, name).arg(range.start).arg(range.end - 1).take()
}

/// A string that is read together with a proof that it is still the filter's.
pub(crate) trait Remote: Sync {
    fn key(&self) -> &str;

    fn read<T: FromRedisValue + Send>(
        &self,
        command: Cmd,
    ) -> impl Future<Output = Result<T>> + Send;
}

/// Counts the set bits.
pub(crate) async fn ones(remote: &impl Remote, len_bytes: u64) -> Result<u64> {
    let mut ones = 0;
    for range in chunks(len_bytes) {
        ones += remote.read::<u64>(on_range(remote.key(), "BITCOUNT", &range)).await?;
    }
    Ok(ones)
}

/// A copy with every bit that was set before the call.
pub(crate) async fn download<S: Extent>(remote: &impl Remote, shape: S) -> Result<Bitmap<S>> {
    let chunks = chunks(shape.len_bytes());
    let mut bitmap = Bitmap::zeroed(shape)?;
    for range in chunks {
        // Redisson's string ends at its last set bit.
        let bytes: Vec<u8> = remote.read(on_range(remote.key(), "GETRANGE", &range)).await?;
        bitmap.bytes_mut()[range].iter_mut().zip(bytes).for_each(|(ours, theirs)| *ours = theirs);
    }
    Ok(bitmap)
}
