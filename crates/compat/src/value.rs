//! A key as the Java value that a codec expects.

use bloomline::engine::prefetched;
use bloomline::{Error, Key, KeyRef, KeyRule, Result};

fn invalid(rule: KeyRule, reason: &'static str) -> Error {
    Error::InvalidKey { rule, reason, index: 0 }
}

/// A `byte[]`.
#[inline]
pub(crate) fn bytes(key: KeyRef<'_>) -> Result<&[u8]> {
    match key {
        KeyRef::Bytes(bytes) => Ok(bytes),
        KeyRef::Int(_) => Err(invalid(KeyRule::Exact, "this codec takes no integers")),
    }
}

/// A `String`.
#[inline]
pub(crate) fn string(key: KeyRef<'_>) -> Result<&str> {
    str::from_utf8(bytes(key)?).map_err(|_| invalid(KeyRule::Text, "this codec takes only UTF-8"))
}

/// A `Long`, from an integer or from decimal text.
#[inline]
pub(crate) fn long(key: KeyRef<'_>) -> Result<i64> {
    number(key).ok_or_else(|| {
        invalid(KeyRule::Int, "this codec takes a whole number from -2^63 to 2^63 - 1")
    })
}

/// An `Integer`, from an integer or from decimal text.
#[inline]
pub(crate) fn int(key: KeyRef<'_>) -> Result<i32> {
    number(key).and_then(|long| long.try_into().ok()).ok_or_else(|| {
        invalid(KeyRule::Int, "this codec takes a whole number from -2^31 to 2^31 - 1")
    })
}

#[inline]
fn number(key: KeyRef<'_>) -> Option<i64> {
    match key {
        KeyRef::Int(int) => Some(int.cast_signed()),
        KeyRef::Bytes(text) => str::from_utf8(text.trim_ascii()).ok()?.parse().ok(),
    }
}

/// Hashes each key with one scratch buffer, and gives an error the place of its key.
#[inline]
pub(crate) fn hash_each<K: Key, H>(
    keys: &[K],
    hash: impl Fn(KeyRef<'_>, &mut Vec<u8>) -> Result<H>,
) -> Result<Vec<H>> {
    let (mut hashes, mut scratch) = (Vec::with_capacity(keys.len()), Vec::new());
    for (index, key) in prefetched(keys).enumerate() {
        hashes.push(hash(key.as_key(), &mut scratch).map_err(|error| match error {
            Error::InvalidKey { rule, reason, .. } => Error::InvalidKey { rule, reason, index },
            other => other,
        })?);
    }
    Ok(hashes)
}

/// Finds a codec by its name.
pub(crate) fn codec_named<C: Copy + ToString>(all: &[C], name: &str) -> Result<C> {
    all.iter().copied().find(|codec| codec.to_string() == name).ok_or_else(|| {
        let names: Vec<String> = all.iter().map(C::to_string).collect();
        let expected = format!("one of {}", names.join(", "));
        Error::Setting { name: "the codec", expected, found: format!("{name:?}") }
    })
}
