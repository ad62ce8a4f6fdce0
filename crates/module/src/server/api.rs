//! The binding: the part of `redismodule.h` that this module uses.
//!
//! The `redis-module` crate is not used. It copies each command's arguments and replies into
//! vectors, which shows on batches; its allocator ends the server when memory runs out; and it
//! needs libclang to build. Valkey answers to the same names as Redis.

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

macro_rules! opaque {
    ($($name:ident)*) => {$(
        #[repr(C)]
        pub(super) struct $name([u8; 0]);
    )*};
}
opaque!(Ctx Str OpenKey Type Io Digest Cmd Info);

pub(super) const OK: c_int = 0;
pub(super) const ERR: c_int = 1;

pub(super) const OPEN_READ: c_int = 1;
pub(super) const OPEN_WRITE: c_int = 1 << 1;
pub(super) const KEY_EMPTY: c_int = 0;
pub(super) const NOTIFY_MODULE: c_int = 1 << 13;
pub(super) const CONFIG_UNPREFIXED: c_uint = 1 << 9;

pub(super) const OPTION_HANDLE_IO_ERRORS: c_int = 1;
pub(super) const OPTION_NO_IMPLICIT_SIGNAL_MODIFIED: c_int = 1 << 1;
pub(super) const OPTION_HANDLE_REPL_ASYNC_LOAD: c_int = 1 << 2;

pub(super) const CTX_REPLICA: c_int = 1 << 3;
pub(super) const CTX_MAXMEMORY: c_int = 1 << 8;
pub(super) const CTX_EVICT: c_int = 1 << 9;
pub(super) const CTX_REPLICATED: c_int = 1 << 12;
pub(super) const CTX_LOADING: c_int = 1 << 13;
pub(super) const CTX_RESP3: c_int = 1 << 22;

pub(super) const KEY_SPEC_RO: u64 = 1;
pub(super) const KEY_SPEC_RW: u64 = 1 << 1;
pub(super) const KEY_SPEC_ACCESS: u64 = 1 << 4;
pub(super) const KEY_SPEC_UPDATE: u64 = 1 << 5;
pub(super) const KEY_SPEC_BEGIN_AT_INDEX: c_int = 2;

pub(super) type Handler = unsafe extern "C" fn(*mut Ctx, *const *mut Str, c_int) -> c_int;
type Getter = unsafe extern "C" fn(Text, *mut c_void) -> *mut Str;
type Setter = unsafe extern "C" fn(Text, *mut Str, *mut c_void, *mut *mut Str) -> c_int;
type Text = *const c_char;

/// `RedisModuleTypeMethods`, version 3. A `usize` stands for a pointer that stays null.
#[repr(C)]
pub(super) struct TypeMethods {
    pub(super) version: u64,
    pub(super) rdb_load: unsafe extern "C" fn(*mut Io, c_int) -> *mut c_void,
    pub(super) rdb_save: unsafe extern "C" fn(*mut Io, *mut c_void),
    pub(super) aof_rewrite: unsafe extern "C" fn(*mut Io, *mut Str, *mut c_void),
    pub(super) mem_usage: unsafe extern "C" fn(*mut c_void) -> usize,
    pub(super) digest: unsafe extern "C" fn(*mut Digest, *mut c_void),
    pub(super) free: unsafe extern "C" fn(*mut c_void),
    pub(super) aux_load_and_save: [usize; 2],
    pub(super) aux_save_triggers: c_int,
    pub(super) free_effort: unsafe extern "C" fn(*mut Str, *mut c_void) -> usize,
    pub(super) unlink: usize,
    pub(super) copy: unsafe extern "C" fn(*mut Str, *mut Str, *mut c_void) -> *mut c_void,
    pub(super) defrag: usize,
}

/// `RedisModuleCommandInfoVersion`.
#[repr(C)]
pub(super) struct CommandInfoVersion {
    pub(super) version: c_int,
    pub(super) sizeof_history_entry: usize,
    pub(super) sizeof_key_spec: usize,
    pub(super) sizeof_arg: usize,
}

/// `RedisModuleCommandKeySpec`. One of zeros ends a list.
#[repr(C)]
#[derive(Default)]
pub(super) struct KeySpec {
    pub(super) notes: usize,
    pub(super) flags: u64,
    pub(super) begin_search_type: c_int,
    pub(super) begin_search: BeginSearch,
    /// Left at 0, it means one key.
    pub(super) find_keys_type: c_int,
    pub(super) find_keys: [c_int; 3],
}

/// A union as large as a pointer and an `int`, of which only `index` is used.
#[repr(C)]
#[derive(Default)]
pub(super) struct BeginSearch {
    pub(super) index: c_int,
    pub(super) rest: usize,
}

/// `RedisModuleCommandInfo`.
#[repr(C)]
pub(super) struct CommandInfo {
    pub(super) version: *const CommandInfoVersion,
    pub(super) summary: Text,
    pub(super) complexity_since_history_tips: [usize; 4],
    pub(super) arity: c_int,
    pub(super) key_specs: *const KeySpec,
    pub(super) args: usize,
}

macro_rules! functions {
    (always { $($name:ident: $type:ty,)* } newer { $($newer:ident: $newer_type:ty,)* }) => {
        /// The server's functions, under their names less `RedisModule_`.
        #[expect(non_snake_case)]
        pub(super) struct Api {
            $(pub(super) $name: $type,)*
            $(pub(super) $newer: Option<$newer_type>,)*
        }

        impl Api {
            /// Allocates nothing, as the allocator is among these.
            unsafe fn look_up(find: impl Fn(&str) -> *mut c_void) -> Option<Self> {
                macro_rules! find {
                    ($function:ident, $signature:ty) => {{
                        let found = find(concat!("RedisModule_", stringify!($function), "\0"));
                        // SAFETY: it is null, or a function with the header's signature.
                        unsafe { mem::transmute::<*mut c_void, Option<$signature>>(found) }
                    }};
                }
                Some(Self {
                    $($name: find!($name, $type)?,)*
                    $($newer: find!($newer, $newer_type),)*
                })
            }
        }
    };
}

functions! {
    always {
        IsModuleNameBusy: unsafe extern "C" fn(Text) -> c_int,
        SetModuleAttribs: unsafe extern "C" fn(*mut Ctx, Text, c_int, c_int),
        SetModuleOptions: unsafe extern "C" fn(*mut Ctx, c_int),
        CreateDataType:
            unsafe extern "C" fn(*mut Ctx, Text, c_int, *const TypeMethods) -> *mut Type,
        CreateCommand:
            unsafe extern "C" fn(*mut Ctx, Text, Handler, Text, c_int, c_int, c_int) -> c_int,
        GetCommand: unsafe extern "C" fn(*mut Ctx, Text) -> *mut Cmd,
        SetCommandInfo: unsafe extern "C" fn(*mut Cmd, *const CommandInfo) -> c_int,
        RegisterStringConfig: unsafe extern "C" fn(
            *mut Ctx, Text, Text, c_uint, Getter, Setter, *const c_void, *mut c_void,
        ) -> c_int,
        LoadConfigs: unsafe extern "C" fn(*mut Ctx) -> c_int,
        Log: unsafe extern "C" fn(*mut Ctx, Text, Text, ...),

        TryAlloc: unsafe extern "C" fn(usize) -> *mut u8,
        Free: unsafe extern "C" fn(*mut u8),
        MallocSize: unsafe extern "C" fn(*const u8) -> usize,
        GetContextFlags: unsafe extern "C" fn(*mut Ctx) -> c_int,
        GetServerInfo: unsafe extern "C" fn(*mut Ctx, Text) -> *mut Info,
        ServerInfoGetFieldUnsigned: unsafe extern "C" fn(*mut Info, Text, *mut c_int) -> u64,
        FreeServerInfo: unsafe extern "C" fn(*mut Ctx, *mut Info),

        CreateString: unsafe extern "C" fn(*mut Ctx, *const u8, usize) -> *mut Str,
        FreeString: unsafe extern "C" fn(*mut Ctx, *mut Str),
        StringPtrLen: unsafe extern "C" fn(*mut Str, *mut usize) -> *const u8,

        OpenKey: unsafe extern "C" fn(*mut Ctx, *mut Str, c_int) -> *mut OpenKey,
        CloseKey: unsafe extern "C" fn(*mut OpenKey),
        KeyType: unsafe extern "C" fn(*mut OpenKey) -> c_int,
        ModuleTypeGetType: unsafe extern "C" fn(*mut OpenKey) -> *mut Type,
        ModuleTypeGetValue: unsafe extern "C" fn(*mut OpenKey) -> *mut c_void,
        ModuleTypeSetValue: unsafe extern "C" fn(*mut OpenKey, *mut Type, *mut c_void) -> c_int,
        SignalModifiedKey: unsafe extern "C" fn(*mut Ctx, *mut Str) -> c_int,
        NotifyKeyspaceEvent: unsafe extern "C" fn(*mut Ctx, c_int, Text, *mut Str) -> c_int,
        Replicate: unsafe extern "C" fn(*mut Ctx, Text, Text, ...) -> c_int,
        ReplicateVerbatim: unsafe extern "C" fn(*mut Ctx) -> c_int,

        ReplyWithArray: unsafe extern "C" fn(*mut Ctx, c_long) -> c_int,
        ReplyWithMap: unsafe extern "C" fn(*mut Ctx, c_long) -> c_int,
        ReplyWithBool: unsafe extern "C" fn(*mut Ctx, c_int) -> c_int,
        ReplyWithLongLong: unsafe extern "C" fn(*mut Ctx, i64) -> c_int,
        ReplyWithNull: unsafe extern "C" fn(*mut Ctx) -> c_int,
        ReplyWithError: unsafe extern "C" fn(*mut Ctx, Text) -> c_int,
        ReplyWithSimpleString: unsafe extern "C" fn(*mut Ctx, Text) -> c_int,
        ReplyWithStringBuffer: unsafe extern "C" fn(*mut Ctx, *const u8, usize) -> c_int,

        SaveUnsigned: unsafe extern "C" fn(*mut Io, u64),
        SaveDouble: unsafe extern "C" fn(*mut Io, f64),
        SaveStringBuffer: unsafe extern "C" fn(*mut Io, *const u8, usize),
        LoadUnsigned: unsafe extern "C" fn(*mut Io) -> u64,
        LoadDouble: unsafe extern "C" fn(*mut Io) -> f64,
        LoadStringBuffer: unsafe extern "C" fn(*mut Io, *mut usize) -> *mut u8,
        IsIOError: unsafe extern "C" fn(*mut Io) -> c_int,
        GetKeyNameFromIO: unsafe extern "C" fn(*mut Io) -> *mut Str,
        EmitAOF: unsafe extern "C" fn(*mut Io, Text, Text, ...),
        DigestAddStringBuffer: unsafe extern "C" fn(*mut Digest, *const u8, usize),
        DigestEndSequence: unsafe extern "C" fn(*mut Digest),
    }
    newer {
        TryCalloc: unsafe extern "C" fn(usize, usize) -> *mut u8,
        AddACLCategory: unsafe extern "C" fn(*mut Ctx, Text) -> c_int,
        SetCommandACLCategories: unsafe extern "C" fn(*mut Cmd, Text) -> c_int,
        LoadDefaultConfigs: unsafe extern "C" fn(*mut Ctx) -> c_int,
        MustObeyClient: unsafe extern "C" fn(*mut Ctx) -> c_int,
    }
}

static API: OnceLock<Api> = OnceLock::new();

/// Finds the server's functions. `None` if the server is too old.
///
/// # Safety
/// `ctx` is the context given to `RedisModule_OnLoad`.
pub(super) unsafe fn connect(ctx: *mut Ctx) -> Option<&'static Api> {
    type GetApi = unsafe extern "C" fn(Text, *mut *mut c_void) -> c_int;
    // SAFETY: the first word of that context is the function that finds the others.
    let get_api = unsafe { ctx.cast::<GetApi>().read() };
    let find = |name: &str| {
        let mut function = ptr::null_mut();
        if let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) {
            // SAFETY: both pointers are valid; an unknown name leaves `function` null.
            unsafe { get_api(name.as_ptr(), &raw mut function) };
        }
        function
    };
    // SAFETY: `find` asks the server.
    let api = unsafe { Api::look_up(find)? };
    Some(API.get_or_init(|| api))
}

/// The server calls nothing in this module until [`connect`] has succeeded.
#[inline]
pub(super) fn api() -> &'static Api {
    API.get().unwrap_or_else(|| std::process::abort())
}
