//! What can be a key: text, bytes or an integer.

use std::borrow::Cow;

/// A key as a filter sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyRef<'a> {
    /// Bytes, or text as UTF-8.
    Bytes(&'a [u8]),
    /// An integer of any width, sign-extended: `-1i8`, `-1i64` and `u64::MAX` are one key.
    Int(u64),
}

/// Text, bytes or an integer. `"42"` and `b"42"` are one key, and `42` is another.
///
/// [`std::hash::Hash`] is not used because its bytes vary with the platform and the compiler.
/// The one way to break a filter from here is to return different values for the same key.
pub trait Key {
    /// The bytes or the integer that stand for this key.
    fn as_key(&self) -> KeyRef<'_>;
}

impl Key for KeyRef<'_> {
    #[inline]
    fn as_key(&self) -> KeyRef<'_> {
        *self
    }
}

impl<const N: usize> Key for [u8; N] {
    #[inline]
    fn as_key(&self) -> KeyRef<'_> {
        KeyRef::Bytes(self)
    }
}

macro_rules! byte_keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            #[inline]
            fn as_key(&self) -> KeyRef<'_> {
                KeyRef::Bytes(self.as_ref())
            }
        }
    )*};
}
byte_keys!(str, String, [u8], Vec<u8>);

macro_rules! integer_keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            #[inline]
            fn as_key(&self) -> KeyRef<'_> {
                KeyRef::Int(*self as u64)
            }
        }
    )*};
}
integer_keys!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! pointer_keys {
    ($($type:ty $(: $bound:path)?),*) => {$(
        impl<K: Key + ?Sized $(+ $bound)?> Key for $type {
            #[inline]
            fn as_key(&self) -> KeyRef<'_> {
                (**self).as_key()
            }
        }
    )*};
}
pointer_keys!(&K, Box<K>, std::rc::Rc<K>, std::sync::Arc<K>, Cow<'_, K>: ToOwned);

/// A key that outlives the call that brought it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OwnedKey {
    Bytes(Box<[u8]>),
    Int(u64),
}

impl From<KeyRef<'_>> for OwnedKey {
    fn from(key: KeyRef<'_>) -> Self {
        match key {
            KeyRef::Bytes(bytes) => Self::Bytes(bytes.into()),
            KeyRef::Int(int) => Self::Int(int),
        }
    }
}

impl Key for OwnedKey {
    #[inline]
    fn as_key(&self) -> KeyRef<'_> {
        match self {
            Self::Bytes(bytes) => KeyRef::Bytes(bytes),
            Self::Int(int) => KeyRef::Int(*int),
        }
    }
}
