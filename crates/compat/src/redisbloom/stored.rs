//! Taking a chain apart and putting it together again.

use bloomline::Result;

use super::{Chain, Header, Layer, Storage};
use crate::sound;

/// The longest chunk that RedisBloom's `BF.SCANDUMP` returns.
pub const MAX_CHUNK_BYTES: usize = 16 << 20;

/// Why [`Chain::load_chunk`] refused a chunk. Nothing was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChunkError {
    /// The chunk is longer than all the bytes up to its iterator.
    #[error("the chunk starts before the filter")]
    BeforeStart,
    /// The chunk starts in no layer.
    #[error("the chunk starts after the last layer")]
    PastEnd,
    /// The chunk runs over the end of its layer.
    #[error("the chunk is too long for its layer")]
    TooLong,
}

impl<B: Storage> Chain<B> {
    /// Every stored field but the bits.
    pub fn header(&self) -> Header {
        let layers = self.layers.iter().map(|layer| *layer.header()).collect();
        Header::new(self.expansion, self.scaling, layers)
    }

    /// A chain with these fields and no bit set, for [`load_chunk`](Self::load_chunk) to fill.
    /// Checks the whole header before it allocates.
    pub fn from_header(header: &Header) -> Result<Self> {
        header.check()?;
        let layers = header.layers.iter().map(|&layer| Layer::zeroed(layer));
        Self::from_layers(header, layers.collect::<Result<_>>()?)
    }

    /// A chain of layers that already hold their bits, as when a snapshot is read.
    pub fn from_layers(header: &Header, layers: Vec<Layer<B>>) -> Result<Self> {
        header.check()?;
        sound(layers.iter().map(Layer::header).eq(&header.layers), "the layers are not its own")?;
        Ok(Self { layers, expansion: header.expansion, scaling: header.scaling() })
    }

    /// A copy, if there is memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::from_header(&self.header())?;
        for (to, from) in copy.layers.iter_mut().zip(&self.layers) {
            to.bytes_mut().copy_from_slice(from.bytes());
        }
        Ok(copy)
    }

    /// The reply to `BF.SCANDUMP` for an iterator from 1 up: the next iterator, and from 1 to
    /// `max_bytes` bytes of one layer. `None` at the end, and for 0, which stands for the header.
    pub fn chunk(&self, iterator: u64, max_bytes: usize) -> Option<(u64, &[u8])> {
        let (layer, start) = self.find(iterator.checked_sub(1)?)?;
        let rest = &self.layers[layer].bytes()[start..];
        let len = rest.len().min(max_bytes.clamp(1, MAX_CHUNK_BYTES));
        Some((iterator + len as u64, &rest[..len]))
    }

    /// Stores a pair that [`chunk`](Self::chunk) returned.
    pub fn load_chunk(&mut self, iterator: u64, chunk: &[u8]) -> Result<(), ChunkError> {
        self.place_of(iterator, chunk)?.copy_from_slice(chunk);
        Ok(())
    }

    /// Like [`load_chunk`](Self::load_chunk), but clears no bit, and so loses no key.
    pub fn merge_chunk(&mut self, iterator: u64, chunk: &[u8]) -> Result<(), ChunkError> {
        self.place_of(iterator, chunk)?.iter_mut().zip(chunk).for_each(|(to, from)| *to |= from);
        Ok(())
    }

    fn place_of(&mut self, iterator: u64, chunk: &[u8]) -> Result<&mut [u8], ChunkError> {
        let offset = iterator.checked_sub(chunk.len() as u64 + 1).ok_or(ChunkError::BeforeStart)?;
        let (layer, start) = self.find(offset).ok_or(ChunkError::PastEnd)?;
        let rest = &mut self.layers[layer].bytes_mut()[start..];
        rest.get_mut(..chunk.len()).ok_or(ChunkError::TooLong)
    }

    /// The layer that holds a byte of the whole chain, and the byte's offset there.
    fn find(&self, mut offset: u64) -> Option<(usize, usize)> {
        for (index, layer) in self.layers.iter().enumerate() {
            match offset.checked_sub(layer.header().bytes) {
                Some(beyond) => offset = beyond,
                None => return Some((index, offset as usize)),
            }
        }
        None
    }
}
