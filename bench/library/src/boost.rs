//! Boost.Bloom, through the library that `setup.sh` compiles.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::LazyLock;

use libloading::Library;

use crate::contenders::{Call, Contender, Keys, RATE};

type Handle = *mut c_void;

/// Calls a function of `boost.cpp`.
macro_rules! call {
    ($name:literal as $signature:ty, $($argument:expr),*) => {
        // SAFETY: the signature is the one in `boost.cpp`, and the pointers are live.
        unsafe { LIBRARY.get::<$signature>($name).expect("boost.cpp defines it")($($argument),*) }
    };
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: it is our own library, with no initialisers.
    unsafe { Library::new(harness::shell::scratch().join("boost.so")) }
        .expect("bench/run builds it")
});

pub(crate) struct Boost(Handle);

impl Boost {
    pub(crate) fn new(capacity: u64) -> Self {
        Self(call!(b"boost_new" as extern "C" fn(u64, f64) -> Handle, capacity, RATE))
    }
}

/// The start of the keys, their number, and whether they are text.
fn parts(keys: Keys<'_>) -> (*const c_void, usize, bool) {
    match keys {
        Keys::Integers(keys) => (keys.as_ptr().cast(), keys.len(), false),
        Keys::Text(keys) => {
            // SAFETY: a slice is two words. Rust does not promise their order, so this checks it.
            let words: [usize; 2] = unsafe { std::mem::transmute(keys[0]) };
            assert_eq!(words[1], keys[0].len());
            (keys.as_ptr().cast(), keys.len(), true)
        }
    }
}

impl Contender for Boost {
    fn len_bits(&self) -> u64 {
        call!(b"boost_bits" as extern "C" fn(Handle) -> u64, self.0)
    }

    fn insert(&mut self, keys: Keys<'_>, call: Call) {
        let (start, len, is_text) = parts(keys);
        type Insert = extern "C" fn(Handle, *const c_void, usize, bool, bool);
        call!(b"boost_insert" as Insert, self.0, start, len, is_text, call == Call::Batch);
    }

    fn contains(&self, keys: Keys<'_>, call: Call, answers: &mut [bool]) {
        let (start, len, is_text) = parts(keys);
        type Contains = extern "C" fn(Handle, *const c_void, usize, bool, bool, *mut bool);
        let answers = answers[..len].as_mut_ptr();
        call!(
            b"boost_contains" as Contains,
            self.0,
            start,
            len,
            is_text,
            call == Call::Batch,
            answers
        );
    }
}

impl Drop for Boost {
    fn drop(&mut self) {
        call!(b"boost_free" as extern "C" fn(Handle), self.0);
    }
}
