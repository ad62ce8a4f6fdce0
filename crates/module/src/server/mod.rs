//! Everything that touches the server: loading, and what the other files here share.
#![allow(unsafe_code)]

mod api;
mod budget;
mod call;
mod config;
mod memory;
mod pages;
mod value;

use std::ffi::{CStr, CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use self::api::{Ctx, ERR, OK, Str, api};
use crate::commands::{COMMANDS, Spec};

/// Clients look for this name, and for the release of RedisBloom whose commands these are.
const NAME: &CStr = c"bf";
const VERSION: c_int = 8_08_00;

/// The server calls this to load the module.
#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(
    ctx: *mut Ctx,
    argv: *const *mut Str,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes its context and `argc` strings.
    unsafe {
        if api::connect(ctx).is_none() {
            let text = b"The bloomline module needs Redis 7.0 or later, or Valkey.\n";
            libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            return ERR;
        }
        match guarded(|| load(ctx, Word::all(argv, argc))) {
            Some(Ok(())) => return OK,
            Some(Err(reason)) => warn(&reason),
            None => {}
        }
    }
    ERR
}

/// # Safety
/// `ctx` is the context given to `RedisModule_OnLoad`.
unsafe fn load(ctx: *mut Ctx, arguments: &[Word]) -> Result<(), String> {
    let api = api();
    let defaults = crate::settings::from_load_arguments(arguments)?;
    // SAFETY: these calls are made while loading, with strings that end in NUL.
    unsafe {
        if (api.IsModuleNameBusy)(NAME.as_ptr()) != 0 {
            return Err("a module named bf is loaded already: remove its loadmodule line".into());
        }
        (api.SetModuleAttribs)(ctx, NAME.as_ptr(), VERSION, 1);
        let options = api::OPTION_HANDLE_IO_ERRORS
            | api::OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
            | api::OPTION_HANDLE_REPL_ASYNC_LOAD;
        (api.SetModuleOptions)(ctx, options);
        value::register(ctx)?;
        if let Some(add_category) = api.AddACLCategory {
            accepted(add_category(ctx, c"bloom".as_ptr()), "the ACL category")?;
        }
        for (spec, handler) in COMMANDS.iter().zip(call::HANDLERS) {
            register(ctx, spec, handler)?;
        }
        config::register(ctx, defaults)
    }
}

/// # Safety
/// As for [`load`].
unsafe fn register(ctx: *mut Ctx, spec: &Spec, handler: api::Handler) -> Result<(), String> {
    let api = api();
    let (flags, category, access) = if spec.writes {
        (c"write deny-oom fast", "write", api::KEY_SPEC_RW | api::KEY_SPEC_UPDATE)
    } else {
        (c"readonly fast", "read", api::KEY_SPEC_RO)
    };
    let key = api::KeySpec {
        flags: access | api::KEY_SPEC_ACCESS,
        begin_search_type: api::KEY_SPEC_BEGIN_AT_INDEX,
        begin_search: api::BeginSearch { index: 1, rest: 0 },
        ..Default::default()
    };
    let key_specs = [key, api::KeySpec::default()];
    let version = api::CommandInfoVersion {
        version: 1,
        sizeof_history_entry: 0,
        sizeof_key_spec: size_of::<api::KeySpec>(),
        sizeof_arg: 0,
    };
    let (name, summary) = (c_text(spec.name), c_text(spec.summary));
    let info = api::CommandInfo {
        version: &raw const version,
        summary: summary.as_ptr(),
        complexity_since_history_tips: [0; 4],
        arity: spec.arity,
        key_specs: key_specs.as_ptr(),
        args: 0,
    };
    // SAFETY: the server copies all that it keeps.
    unsafe {
        let status = (api.CreateCommand)(ctx, name.as_ptr(), handler, flags.as_ptr(), 1, 1, 1);
        accepted(status, spec.name)?;
        let command = (api.GetCommand)(ctx, name.as_ptr());
        accepted((api.SetCommandInfo)(command, &raw const info), spec.name)?;
        if let Some(set_categories) = api.SetCommandACLCategories {
            let bloom = if api.AddACLCategory.is_some() { " bloom" } else { "" };
            let categories = c_text(&format!("{category} fast{bloom}"));
            accepted(set_categories(command, categories.as_ptr()), spec.name)?;
        }
    }
    Ok(())
}

fn accepted(status: c_int, what: &str) -> Result<(), String> {
    if status == OK { Ok(()) } else { Err(format!("the server refused {what}")) }
}

/// One of the server's strings, lent for a call. It is only ever seen behind a reference.
#[repr(transparent)]
struct Word(*mut Str);

impl Word {
    /// # Safety
    /// `argv` points to `argc` strings, which outlive `'a`.
    unsafe fn all<'a>(argv: *const *mut Str, argc: c_int) -> &'a [Self] {
        // SAFETY: a word is a transparent pointer. With no strings, `argv` may be null.
        if argc > 0 { unsafe { slice::from_raw_parts(argv.cast(), argc as usize) } } else { &[] }
    }
}

impl AsRef<[u8]> for Word {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: the string outlives the word, and the server returns `len` bytes of it.
        unsafe {
            let bytes = (api().StringPtrLen)(self.0, &raw mut len);
            slice::from_raw_parts(bytes, len)
        }
    }
}

/// A string of this module's own, in the server's form.
#[repr(transparent)]
struct OwnedWord(*mut Str);

impl OwnedWord {
    fn new(text: &str) -> Self {
        // SAFETY: the server copies the bytes. Without a context, the string is ours to free.
        Self(unsafe { (api().CreateString)(ptr::null_mut(), text.as_ptr(), text.len()) })
    }
}

impl Drop for OwnedWord {
    fn drop(&mut self) {
        // SAFETY: it was made without a context, and is freed once.
        unsafe { (api().FreeString)(ptr::null_mut(), self.0) }
    }
}

/// For the module's own text, which holds no NUL.
fn c_text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// Writes to the server's log.
fn warn(text: &str) {
    let (level, format, text) = (c"warning", c"<bf> %s", c_text(text));
    // SAFETY: the format takes one string, and the context may be null.
    unsafe { (api().Log)(ptr::null_mut(), level.as_ptr(), format.as_ptr(), text.as_ptr()) }
}

/// Logs a panic and gives `None`: unwinding into the server would end it.
#[inline]
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let log = |panic: Box<dyn std::any::Any + Send>| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        warn(&format!("internal error: {text}"));
    };
    catch_unwind(AssertUnwindSafe(work)).map_err(log).ok()
}
