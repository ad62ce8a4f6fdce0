//! A list's bytes as plain text, whatever its compression or byte-order mark.

use std::io::{self, Cursor, Read};

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub(super) type Reader = Box<dyn Read + Send>;

/// What `niffler` needs to see before it answers.
const SNIFFED_BYTES: usize = 5;

pub(super) fn decode(mut raw: Reader) -> Result<Reader> {
    // Both libraries wait for several bytes, which a live pipe whose first line is shorter may
    // never send. No compressed or marked text starts with such a line.
    let is_short_line = |start: &[u8]| start.is_ascii() && start.contains(&b'\n');
    let (mut start, mut buffer) = (Vec::new(), [0; 64]);
    while start.len() < SNIFFED_BYTES && !is_short_line(&start) {
        match read(&mut raw, &mut buffer)? {
            0 => break,
            len => start.extend_from_slice(&buffer[..len]),
        }
    }
    ensure!(!start.starts_with(&bloomline::MAGIC), "it is a filter, not a list of keys");
    // `niffler` takes any text that starts with "BZ" for bzip2.
    let is_plain = start.len() < SNIFFED_BYTES || (start.starts_with(b"BZ") && !is_bzip2(&start));
    let is_ascii = is_short_line(&start);

    let mut reader: Reader = Box::new(Cursor::new(start).chain(raw));
    if is_ascii {
        return Ok(reader);
    }
    if !is_plain {
        reader = match niffler::send::get_reader(reader) {
            Err(niffler::Error::FeatureDisabled) => {
                bail!("only gzip and zstd are read; pipe it through bzcat or xzcat")
            }
            other => other?.0,
        };
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)))
}

fn is_bzip2(start: &[u8]) -> bool {
    matches!(start, [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..])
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
