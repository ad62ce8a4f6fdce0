//! The settings in `CONFIG GET`, `CONFIG SET` and the configuration file.

use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use bloomline_compat::redisbloom::Reserve;

use super::api::{self, Ctx, ERR, OK, Str, api};
use super::{OwnedWord, Word, accepted, c_text, guarded};
use crate::settings::Setting;

pub(super) fn defaults() -> MutexGuard<'static, Reserve> {
    static DEFAULTS: LazyLock<Mutex<Reserve>> = LazyLock::new(Mutex::default);
    DEFAULTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each setting starts from `initial`, unless the configuration file names it.
///
/// # Safety
/// `ctx` is the context given to `RedisModule_OnLoad`.
pub(super) unsafe fn register(ctx: *mut Ctx, initial: Reserve) -> Result<(), String> {
    let api = api();
    // Only Redis 8, known by this call, takes RedisBloom's names. The others put `bf.` in front.
    let (prefix, flags) = match api.LoadDefaultConfigs {
        Some(_) => ("bf-", api::CONFIG_UNPREFIXED),
        None => ("", 0),
    };
    for (index, setting) in Setting::ALL.into_iter().enumerate() {
        let name = c_text(&format!("{prefix}{}", setting.name()));
        let value = c_text(&setting.get(&initial));
        let (name, value, index) =
            (name.as_ptr(), value.as_ptr(), ptr::without_provenance_mut(index));
        // SAFETY: the server copies both strings, and hands `index` back unread.
        let status = unsafe {
            (api.RegisterStringConfig)(ctx, name, value, flags, get, set, ptr::null(), index)
        };
        accepted(status, setting.name())?;
    }
    // SAFETY: every setting is registered.
    accepted(unsafe { (api.LoadConfigs)(ctx) }, "a setting")
}

/// The server copies the string at once and leaves it ours, so each call frees the one before.
unsafe extern "C" fn get(_name: *const c_char, index: *mut c_void) -> *mut Str {
    static LENT: AtomicPtr<Str> = AtomicPtr::new(ptr::null_mut());
    let get = || {
        let text = give(&Setting::ALL[index.addr()].get(&defaults()));
        let before = LENT.swap(text, Relaxed);
        if !before.is_null() {
            drop(OwnedWord(before));
        }
        text
    };
    guarded(get).unwrap_or_default()
}

unsafe extern "C" fn set(
    _name: *const c_char,
    value: *mut Str,
    index: *mut c_void,
    error: *mut *mut Str,
) -> c_int {
    let set = || {
        let setting = Setting::ALL[index.addr()];
        if setting.set(&mut defaults(), Word(value).as_ref()).is_ok() {
            return OK;
        }
        // SAFETY: the server passes a place for the message, and frees it.
        unsafe { error.write(give(setting.range())) };
        ERR
    };
    guarded(set).unwrap_or(ERR)
}

fn give(text: &str) -> *mut Str {
    ManuallyDrop::new(OwnedWord::new(text)).0
}
