//! `BF.SCANDUMP` and `BF.LOADCHUNK`.

use bloomline::Error;
use bloomline_compat::redisbloom::{ChunkError, Header, MAX_CHUNK_BYTES};

use super::reply::{NO_MEMORY, NOT_FOUND};
use super::{Key, Refusal, Reply, Result, existing};
use crate::filter::Filter;
use crate::settings::number;

const NOT_NUMERIC: &str = "Second argument must be numeric";
const BAD_DATA: Refusal = Refusal::Err("received bad data");

pub(super) fn scan<'k>(key: &'k mut impl Key, iterator: &[u8]) -> Result<Reply<'k>> {
    let chain = existing(key)?.chain();
    let iterator: i64 = number(iterator).ok_or(Refusal::Bare(NOT_NUMERIC))?;
    if iterator == 0 {
        return Ok(Reply::Chunk(1, chain.header().encode().into()));
    }
    let chunk = iterator.try_into().ok().and_then(|at| chain.chunk(at, MAX_CHUNK_BYTES));
    let (next, bytes) = chunk.unwrap_or_default();
    Ok(Reply::Chunk(next, bytes.into()))
}

pub(super) fn load(key: &mut impl Key, iterator: &[u8], chunk: &[u8]) -> Result<()> {
    let iterator: i64 = number(iterator).ok_or(Refusal::Err(NOT_NUMERIC))?;
    let Some(filter) = key.filter()? else {
        return if iterator == 1 { load_header(key, chunk) } else { Err(NOT_FOUND) };
    };
    let iterator = iterator.try_into().map_err(|_| BAD_DATA)?;
    filter.load_chunk(iterator, chunk).map_err(|error| match error {
        ChunkError::BeforeStart => BAD_DATA,
        ChunkError::PastEnd => Refusal::Err("invalid offset - no link found"),
        ChunkError::TooLong => Refusal::Err("invalid chunk - Too big for current filter"),
    })
}

fn load_header(key: &mut impl Key, bytes: &[u8]) -> Result<()> {
    let refusal = |error| match error {
        Error::OutOfMemory { .. } => NO_MEMORY,
        Error::Unsupported(encoding) => Refusal::Err(encoding),
        _ => BAD_DATA,
    };
    let header = Header::decode(bytes).map_err(refusal)?;
    if !key.has_room(header.layers.iter().map(|layer| layer.bytes).sum()) {
        return Err(NO_MEMORY);
    }
    key.store(Filter::from_header(&header).map_err(refusal)?);
    Ok(())
}
