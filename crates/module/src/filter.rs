//! The value of a key: a chain, and whether all of its chunks have come.
//!
//! `BF.LOADCHUNK` brings a header first and the bits later. In between, the filter would call its
//! own keys absent. So the header leaves a mark where each chunk of `BF.SCANDUMP` will end, for
//! that chunk to overwrite. Being in the bits, the marks survive snapshots, AOF rewrites and
//! replication with no change to their formats.

use bloomline::Result;
use bloomline_compat::redisbloom::{Chain, ChunkError, Header, MAX_CHUNK_BYTES, Storage};

/// A real chunk ends with these bits about once in 2^64.
const MARK: &[u8; 8] = b"\xb1partia\xec";

pub(crate) struct Filter<B> {
    chain: Chain<B>,
    whole: bool,
}

impl<B: Storage> Filter<B> {
    pub(crate) fn new(chain: Chain<B>) -> Self {
        Self { whole: !is_marked(&chain), chain }
    }

    /// A filter that waits for its chunks.
    pub(crate) fn from_header(header: &Header) -> Result<Self> {
        let mut chain = Chain::from_header(header)?;
        let mut iterator = 1;
        for layer in &header.layers {
            for start in (0..layer.bytes).step_by(MAX_CHUNK_BYTES) {
                let len = (layer.bytes - start).min(MAX_CHUNK_BYTES as u64);
                iterator += len;
                if layer.items > 0 && len >= MARK.len() as u64 {
                    chain.load_chunk(iterator, MARK).expect("the mark fits its chunk");
                }
            }
        }
        Ok(Self::new(chain))
    }

    /// A whole filter may have taken keys that the chunk lacks, so it keeps its bits.
    pub(crate) fn load_chunk(&mut self, iterator: u64, chunk: &[u8]) -> Result<(), ChunkError> {
        if self.whole {
            self.chain.merge_chunk(iterator, chunk)?;
        } else {
            self.chain.load_chunk(iterator, chunk)?;
        }
        self.whole = !is_marked(&self.chain);
        Ok(())
    }

    /// The chain, to describe or to store.
    pub(crate) fn chain(&self) -> &Chain<B> {
        &self.chain
    }

    /// The chain, to ask or to add to, unless chunks are missing.
    pub(crate) fn whole(&mut self) -> Option<&mut Chain<B>> {
        self.whole.then_some(&mut self.chain)
    }

    /// The bytes of all layers' bits.
    pub(crate) fn len_bytes(&self) -> u64 {
        self.chain.layers().iter().map(|layer| layer.header().bytes).sum()
    }
}

fn is_marked<B: Storage>(chain: &Chain<B>) -> bool {
    let chunks = chain.layers().iter().flat_map(|layer| layer.bytes().chunks(MAX_CHUNK_BYTES));
    // Chunks mostly come in order, so the last mark is the last to go.
    chunks.rev().any(|chunk| chunk.ends_with(MARK))
}
