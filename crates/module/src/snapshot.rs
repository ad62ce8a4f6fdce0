//! A filter in a snapshot or a `DUMP` payload: RedisBloom's encoding 4.

use bloomline_compat::redisbloom::{Chain, Header, Layer, LayerHeader, Storage};

pub(crate) const ENCODING: i32 = 4;

/// Takes the fields of a value.
pub(crate) trait Sink {
    fn unsigned(&mut self, value: u64);
    fn double(&mut self, value: f64);
    fn bytes(&mut self, bytes: &[u8]);
}

/// Gives them back, or `None` if the next field is missing or of another type.
pub(crate) trait Source {
    type Bits: Storage;

    fn unsigned(&mut self) -> Option<u64>;
    fn double(&mut self) -> Option<f64>;
    fn bytes(&mut self) -> Option<Self::Bits>;
}

pub(crate) fn save<B: Storage>(chain: &Chain<B>, sink: &mut impl Sink) {
    let header = chain.header();
    sink.unsigned(header.items);
    sink.unsigned(header.layers.len() as u64);
    sink.unsigned(header.options.into());
    sink.unsigned(header.expansion.into());
    for layer in chain.layers() {
        let header = layer.header();
        sink.unsigned(header.capacity);
        sink.double(header.rate);
        sink.unsigned(header.hashes.into());
        sink.double(header.bits_per_key);
        sink.unsigned(header.bits);
        sink.unsigned(header.log2_bits.into());
        sink.bytes(layer.bytes());
        sink.unsigned(header.items);
    }
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each layer keeps the buffer that the source read it into, so loading needs no second copy.
pub(crate) fn load<S: Source>(source: &mut S, encoding: i32) -> Result<Chain<S::Bits>> {
    const CUT: &str = "a field is missing, or there is no memory for it";

    fn unsigned<T: TryFrom<u64>>(source: &mut impl Source) -> Result<T> {
        Ok(source.unsigned().ok_or(CUT)?.try_into().map_err(|_| "a field is out of range")?)
    }

    if encoding != ENCODING {
        return Err(format!("RedisBloom's encoding {encoding} is not supported, only 4").into());
    }
    let (items, count): (_, usize) = (unsigned(source)?, unsigned(source)?);
    let (options, expansion) = (unsigned(source)?, unsigned(source)?);
    if count > Header::MAX_LAYERS {
        return Err(format!("a filter cannot have {count} layers").into());
    }
    let mut layers = Vec::with_capacity(count);
    for _ in 0..count {
        let mut header = LayerHeader {
            capacity: unsigned(source)?,
            rate: source.double().ok_or(CUT)?,
            hashes: unsigned(source)?,
            bits_per_key: source.double().ok_or(CUT)?,
            bits: unsigned(source)?,
            log2_bits: unsigned(source)?,
            bytes: 0,
            items: 0,
        };
        let bits = source.bytes().ok_or(CUT)?;
        (header.bytes, header.items) = (bits.bytes().len() as u64, unsigned(source)?);
        layers.push(Layer::with_storage(header, bits)?);
    }
    let headers = layers.iter().map(|layer| *layer.header()).collect();
    Ok(Chain::from_layers(&Header { items, options, expansion, layers: headers }, layers)?)
}
