//! The data type: how the server saves, loads, copies, measures and frees a filter.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::api::{Ctx, Digest, Io, Str, Type, TypeMethods, api};
use super::memory::Bits;
use super::{Word, budget, guarded, warn};
use crate::filter::Filter;
use crate::snapshot::{self, Sink, Source};

/// The longest chunk in a rewritten AOF. No server can be set to refuse an argument this long.
const AOF_CHUNK_BYTES: usize = 1 << 20;

/// `UNLINK` frees a value in the background from an effort of 65, so from about 4 MiB.
const BYTES_PER_EFFORT: u64 = 64 << 10;

static TYPE: AtomicPtr<Type> = AtomicPtr::new(ptr::null_mut());

/// # Safety
/// `ctx` is the context given to `RedisModule_OnLoad`.
pub(super) unsafe fn register(ctx: *mut Ctx) -> Result<(), String> {
    let methods = TypeMethods {
        version: 3,
        rdb_load,
        rdb_save,
        aof_rewrite,
        mem_usage,
        digest,
        free,
        aux_load_and_save: [0; 2],
        aux_save_triggers: 0,
        free_effort,
        unlink: 0,
        copy,
        defrag: 0,
    };
    let name = c"MBbloom--".as_ptr();
    // SAFETY: the server copies the methods.
    let created = unsafe { (api().CreateDataType)(ctx, name, snapshot::ENCODING, &methods) };
    TYPE.store(created, Relaxed);
    if created.is_null() { Err("another module has the type MBbloom--".into()) } else { Ok(()) }
}

#[inline]
pub(super) fn filter_type() -> *mut Type {
    TYPE.load(Relaxed)
}

pub(super) fn into_raw(filter: Filter<Bits>) -> *mut c_void {
    // A stricter alignment would come from the system's allocator, which `mem_usage` cannot ask.
    const { assert!(align_of::<Filter<Bits>>() <= align_of::<usize>()) };
    Box::into_raw(Box::new(filter)).cast()
}

/// # Safety
/// `value` came from [`into_raw`], and nothing changes or frees it during `'a`.
unsafe fn filter<'a>(value: *mut c_void) -> &'a Filter<Bits> {
    // SAFETY: as the caller promises.
    unsafe { &*value.cast() }
}

/// A snapshot or payload, for the length of one callback.
struct Stream(*mut Io);

impl Stream {
    fn unless_failed<T>(&self, value: T) -> Option<T> {
        // SAFETY: the stream is live.
        (unsafe { (api().IsIOError)(self.0) } == 0).then_some(value)
    }
}

impl Sink for Stream {
    fn unsigned(&mut self, value: u64) {
        // SAFETY: the stream is live.
        unsafe { (api().SaveUnsigned)(self.0, value) }
    }

    fn double(&mut self, value: f64) {
        // SAFETY: the stream is live.
        unsafe { (api().SaveDouble)(self.0, value) }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: the stream is live, and the server only reads the bytes.
        unsafe { (api().SaveStringBuffer)(self.0, bytes.as_ptr(), bytes.len()) }
    }
}

impl Source for Stream {
    type Bits = Bits;

    fn unsigned(&mut self) -> Option<u64> {
        // SAFETY: the stream is live.
        self.unless_failed(unsafe { (api().LoadUnsigned)(self.0) })
    }

    fn double(&mut self) -> Option<f64> {
        // SAFETY: the stream is live.
        self.unless_failed(unsafe { (api().LoadDouble)(self.0) })
    }

    fn bytes(&mut self) -> Option<Bits> {
        let mut len = 0;
        // SAFETY: the server hands over `len` bytes from its allocator, or null.
        unsafe {
            let start = NonNull::new((api().LoadStringBuffer)(self.0, &raw mut len))?;
            Some(Bits::adopt(start, len))
        }
    }
}

unsafe extern "C" fn rdb_load(io: *mut Io, encoding: c_int) -> *mut c_void {
    let load = || match snapshot::load(&mut Stream(io), encoding) {
        Ok(chain) => into_raw(Filter::new(chain)),
        Err(error) => {
            // SAFETY: the stream is live, and so is its key's name. A null name reads as a note.
            let name = Word(unsafe { (api().GetKeyNameFromIO)(io) });
            warn(&format!("cannot load the filter \"{}\": {error}", name.as_ref().escape_ascii()));
            ptr::null_mut()
        }
    };
    guarded(load).unwrap_or_default()
}

/// This and `aof_rewrite` only read a checked filter. They are not guarded because they cannot
/// report a failure: a value left half written would replace a good file with a bad one.
unsafe extern "C" fn rdb_save(io: *mut Io, value: *mut c_void) {
    // SAFETY: the server passes a value of this type.
    snapshot::save(unsafe { filter(value) }.chain(), &mut Stream(io));
}

unsafe extern "C" fn aof_rewrite(io: *mut Io, name: *mut Str, value: *mut c_void) {
    let emit = |iterator: u64, chunk: &[u8]| {
        let (command, format) = (c"BF.LOADCHUNK".as_ptr(), c"slb".as_ptr());
        // SAFETY: the format takes a string, a `long long`, and a buffer with its length.
        unsafe { (api().EmitAOF)(io, command, format, name, iterator, chunk.as_ptr(), chunk.len()) }
    };
    // SAFETY: the server passes a value of this type.
    let chain = unsafe { filter(value) }.chain();
    let mut iterator = 1;
    emit(iterator, &chain.header().encode());
    while let Some((next, chunk)) = chain.chunk(iterator, AOF_CHUNK_BYTES) {
        emit(next, chunk);
        iterator = next;
    }
}

/// What the allocator set aside, as `used_memory` counts it, which can be a quarter above `Size`.
unsafe extern "C" fn mem_usage(value: *mut c_void) -> usize {
    // SAFETY: the server passes a value of this type. The filter and each layer's bytes start
    // blocks of the server's allocator.
    let measure = || unsafe {
        let layers = filter(value).chain().layers();
        let blocks = layers.iter().map(|layer| layer.bytes().as_ptr());
        let blocks = blocks.chain([value.cast_const().cast()]);
        size_of_val(layers) + blocks.map(|block| (api().MallocSize)(block)).sum::<usize>()
    };
    guarded(measure).unwrap_or_default()
}

unsafe extern "C" fn digest(digest: *mut Digest, value: *mut c_void) {
    // SAFETY: the server passes a live digest and a value of this type.
    guarded(|| unsafe {
        let add = |bytes: &[u8]| (api().DigestAddStringBuffer)(digest, bytes.as_ptr(), bytes.len());
        let chain = filter(value).chain();
        add(&chain.header().encode());
        chain.layers().iter().for_each(|layer| add(layer.bytes()));
        (api().DigestEndSequence)(digest);
    });
}

unsafe extern "C" fn free(value: *mut c_void) {
    // SAFETY: the server gives back a value of this type, once, on any thread.
    guarded(|| drop(unsafe { Box::from_raw(value.cast::<Filter<Bits>>()) }));
}

unsafe extern "C" fn free_effort(_name: *mut Str, value: *mut c_void) -> usize {
    // SAFETY: the server passes a value of this type.
    let bytes = guarded(|| unsafe { filter(value) }.len_bytes()).unwrap_or_default();
    1 + (bytes / BYTES_PER_EFFORT) as usize
}

/// Null makes `COPY` reply with an error.
unsafe extern "C" fn copy(_from: *mut Str, _to: *mut Str, value: *mut c_void) -> *mut c_void {
    // SAFETY: the server passes a value of this type.
    let filter = unsafe { filter(value) };
    let copy = || budget::has_room(filter.len_bytes()).then(|| filter.chain().try_clone().ok())?;
    guarded(copy).flatten().map(|chain| into_raw(Filter::new(chain))).unwrap_or_default()
}
