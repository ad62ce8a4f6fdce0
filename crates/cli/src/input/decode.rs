//! A list's bytes as plain text, whatever its compression or byte-order mark.

use std::io::{self, Cursor, Read};

use anyhow::{Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub(super) type Reader = Box<dyn Read + Send>;

/// The longest magic that [`decode`] looks for.
const MAGIC_BYTES: usize = 4;

// `niffler` would do this, but it takes any text that starts with "BZ" for bzip2, does not know
// the frame that `pzstd` starts with, and waits for five bytes that a live pipe may never send.
pub(super) fn decode(mut raw: Reader) -> Result<Reader> {
    let (mut start, mut buffer) = (Vec::new(), [0; 4096]);
    // No such magic has a line feed.
    while start.len() < MAGIC_BYTES && !start.contains(&b'\n') {
        match read(&mut raw, &mut buffer)? {
            0 => break,
            len => start.extend_from_slice(&buffer[..len]),
        }
    }
    let whole = Cursor::new(start.clone()).chain(raw);
    let plain: Reader = match start[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::new(whole)?)
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => bail!("it is UTF-32; save it as UTF-8"),
        [0xef | 0xfe | 0xff, ..] => Box::new(whole),
        // It has no mark, and looking for one would wait for three bytes.
        _ => return Ok(Box::new(whole)),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain)))
}

/// Refuses decoded text whose start shows that its lines would be garbage.
pub(super) fn check_start(text: &[u8]) -> Result<()> {
    const TAR_MAGIC: std::ops::Range<usize> = 256..262;
    const ZEROS: &str = "it has zero bytes, as UTF-16 without a byte-order mark does; save it as \
                         UTF-8, or if zeros end its keys, pipe it through tr '\\0' '\\n'";
    // In UTF-16 the first few may be halves of characters, such as U+4E0A.
    let mut feeds = memchr::memchr_iter(b'\n', text).take(16);
    let is_beside_zero = |at: usize| text.iter().take(at + 2).skip(at.max(1) - 1).any(|&b| b == 0);
    bail!(match text {
        [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x5d, 0, 0, ..]
        | [0x04, 0x22, 0x4d, 0x18, ..]
        | [b'P', b'K', 3, 4, ..] => {
            "only gzip and zstd are read; pipe it through bzcat, xzcat, lz4cat or unzip -p"
        }
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "it is compressed twice",
        _ if text.starts_with(&bloomline::MAGIC) => "it is a filter, not a list of keys",
        _ if text.get(TAR_MAGIC) == Some(b"\0ustar") => {
            "it is a tar archive; pipe it from tar -xOf FILE"
        }
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => ZEROS,
        _ if feeds.any(is_beside_zero) => ZEROS,
        _ => return Ok(()),
    })
}

/// One read, tried again if a signal interrupts it.
pub(super) fn read(reader: &mut Reader, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
