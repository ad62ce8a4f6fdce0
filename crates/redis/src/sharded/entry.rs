//! Entries as the shards hold them, and how their verdicts make an answer.

use bloomline::{Key, KeyRef};

/// The hash that sets an entry's bits, and 64 more bits for telling exceptions apart.
pub(super) type Digest = [u64; 2];

pub(super) fn pack(digest: &Digest) -> [u8; 16] {
    (u128::from(digest[0]) | u128::from(digest[1]) << 64).to_le_bytes()
}

pub(super) fn hashes(digests: &[Digest]) -> Vec<u64> {
    digests.iter().map(|digest| digest[0]).collect()
}

/// For adds that have no removal to undo.
pub(super) fn bare_digests(hashes: &[u64]) -> Vec<Digest> {
    hashes.iter().map(|&hash| [hash, 0]).collect()
}

/// Which of a filter's parts holds an entry of this level.
pub(super) fn class_of(level: Option<u16>) -> usize {
    level.is_some().into()
}

/// An entry of the allow-list, in normal form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allowed(Spelling);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spelling {
    Bytes(Vec<u8>),
    Int(u64),
}

impl Key for Allowed {
    fn as_key(&self) -> KeyRef<'_> {
        match &self.0 {
            Spelling::Bytes(bytes) => KeyRef::Bytes(bytes),
            Spelling::Int(int) => KeyRef::Int(*int),
        }
    }
}

/// A key as the server stores it: `b` and its bytes, or `i` and an integer's eight.
pub(super) fn spell(key: KeyRef<'_>) -> Vec<u8> {
    match key {
        KeyRef::Bytes(bytes) => [b"b", bytes].concat(),
        KeyRef::Int(int) => [&b"i"[..], &int.to_le_bytes()].concat(),
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flags {
    pub(super) is_removed: bool,
    pub(super) is_allowed: bool,
}

/// A field of a shard's state that overrules its bits.
#[derive(Debug)]
pub(super) struct Exception {
    pub(super) flags: Flags,
    /// From [`spell`], if it is allowed.
    pub(super) spelling: Vec<u8>,
}

impl Exception {
    /// `None` for the other fields.
    pub(super) fn parse(field: &[u8], value: &[u8]) -> Option<(Digest, Self)> {
        let words = u128::from_le_bytes(field.try_into().ok()?);
        let exception = Self { flags: Self::flags(value), spelling: value.get(1..)?.to_vec() };
        Some(([words as u64, (words >> 64) as u64], exception))
    }

    pub(super) fn flags(value: &[u8]) -> Flags {
        let digit = value.first().copied().unwrap_or(0);
        Flags { is_removed: digit & 1 != 0, is_allowed: digit & 2 != 0 }
    }

    pub(super) fn allowed(self) -> Option<Allowed> {
        Some(Allowed(match self.spelling.split_first()? {
            (b'i', int) => Spelling::Int(u64::from_le_bytes(int.try_into().ok()?)),
            (_, bytes) => Spelling::Bytes(bytes.to_vec()),
        }))
    }
}

/// What one entry says of the key that matched it. The greatest of a key's verdicts is its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Absent,
    Present,
    Allowed,
}

impl Verdict {
    pub(super) fn of(is_held: bool, flags: Flags) -> Self {
        match flags {
            Flags { is_allowed: true, .. } => Self::Allowed,
            Flags { is_removed: false, .. } if is_held => Self::Present,
            _ => Self::Absent,
        }
    }
}
