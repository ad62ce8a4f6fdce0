//! The bytes that Redisson hashes for a Java value.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

use bloomline::{Error, Key, KeyRef, Result};

use super::Hash;
use crate::value;

/// The Java side's codec and type of key. Redisson records neither, and the wrong one loses keys.
///
/// The codecs for numbers take integers and decimal text alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `kryo5`: a `String` under `Kryo5Codec`, Redisson's default since 3.19.
    Kryo5,
    /// `kryo5-long`: a `Long` under `Kryo5Codec`.
    Kryo5Long,
    /// `kryo5-int`: an `Integer` under `Kryo5Codec`.
    Kryo5Int,
    /// `string`: text or a number under `StringCodec` or `LongCodec`.
    String,
    /// `jackson`: a `String` under `JsonJacksonCodec`.
    Jackson,
    /// `bytes`: a `byte[]` under `ByteArrayCodec`.
    Bytes,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 6] =
        [Self::Kryo5, Self::Kryo5Long, Self::Kryo5Int, Self::String, Self::Jackson, Self::Bytes];

    /// Appends the bytes of `key` to `out`, or fails with [`Error::InvalidKey`].
    pub fn encode(self, key: impl Key, out: &mut Vec<u8>) -> Result<()> {
        match (self, key.as_key()) {
            (Self::Kryo5, key) => kryo_string(value::string(key)?, out),
            (Self::Kryo5Long, key) => kryo_number(0x09, value::long(key)?, out),
            (Self::Kryo5Int, key) => kryo_number(0x02, value::int(key)?.into(), out),
            (Self::String, KeyRef::Int(int)) => write!(out, "{}", int.cast_signed())?,
            (Self::String, key) => out.extend(value::string(key)?.as_bytes()),
            (Self::Jackson, key) => json_string(value::string(key)?, out)?,
            (Self::Bytes, key) => out.extend(value::bytes(key)?),
        }
        Ok(())
    }

    /// Encodes and hashes a key.
    pub fn hash(self, key: impl Key) -> Result<Hash> {
        let mut encoded = Vec::with_capacity(64);
        self.encode(key, &mut encoded)?;
        Ok(Hash::of(&encoded))
    }

    /// Encodes and hashes each key. An error holds the place of the key that caused it.
    pub fn hash_many<K: Key>(self, keys: &[K]) -> Result<Vec<Hash>> {
        value::hash_each(keys, |key, encoded| {
            encoded.clear();
            self.encode(key, encoded)?;
            Ok(Hash::of(encoded))
        })
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kryo5 => "kryo5",
            Self::Kryo5Long => "kryo5-long",
            Self::Kryo5Int => "kryo5-int",
            Self::String => "string",
            Self::Jackson => "jackson",
            Self::Bytes => "bytes",
        })
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        value::codec_named(&Self::ALL, name)
    }
}

fn kryo_string(text: &str, out: &mut Vec<u8>) {
    out.push(0x03);
    // Short ASCII has no length: the top bit marks its last character.
    if let (2..=32, true, [start @ .., last]) = (text.len(), text.is_ascii(), text.as_bytes()) {
        out.extend(start);
        out.push(last | 0x80);
        return;
    }
    let length = text.encode_utf16().count() as u64 + 1;
    let more = length >> 6;
    out.push(0x80 | u8::from(more > 0) << 6 | (length & 0x3f) as u8);
    if more > 0 {
        varint(more, out);
    }
    if text.is_ascii() {
        return out.extend(text.as_bytes());
    }
    // CESU-8: each half of a surrogate pair is encoded alone.
    for unit in text.encode_utf16() {
        let six = |shift: u32| 0x80 | (unit >> shift & 0x3f) as u8;
        match unit {
            ..0x80 => out.push(unit as u8),
            0x80..0x800 => out.extend([0xc0 | (unit >> 6) as u8, six(0)]),
            0x800.. => out.extend([0xe0 | (unit >> 12) as u8, six(6), six(0)]),
        }
    }
}

fn kryo_number(class: u8, number: i64, out: &mut Vec<u8>) {
    out.push(class);
    varint((number << 1 ^ number >> 63).cast_unsigned(), out);
}

/// Seven bits a byte, low ones first. A ninth byte holds eight.
fn varint(mut number: u64, out: &mut Vec<u8>) {
    for _ in 0..8 {
        if number < 0x80 {
            break;
        }
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// JSON as Jackson writes it: upper-case escapes, also for characters beyond the basic plane.
fn json_string(text: &str, out: &mut Vec<u8>) -> Result<()> {
    out.push(b'"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend([b'\\', character as u8]),
            '\u{8}' => out.extend(b"\\b"),
            '\t' => out.extend(b"\\t"),
            '\n' => out.extend(b"\\n"),
            '\u{c}' => out.extend(b"\\f"),
            '\r' => out.extend(b"\\r"),
            ' '..='\u{ffff}' => out.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            _ => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    write!(out, "\\u{unit:04X}")?;
                }
            }
        }
    }
    out.push(b'"');
    Ok(())
}
