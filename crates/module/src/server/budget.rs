//! Whether a large allocation may be tried.
//!
//! A few words can ask for hundreds of gigabytes. The server checks `maxmemory` only before a
//! command, and Linux grants memory that it does not have and kills the process that uses it. So
//! neither refuses in time.

use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};

use sysinfo::{MemoryRefreshKind, System};

use super::api::{self, Ctx, api};
use super::warn;

/// Less is left to the server's own check, like any other write.
const LARGE_BYTES: u64 = 1 << 20;

/// The running command's context, or null. A chain allocates deep inside an add, without one.
static CALLER: AtomicPtr<Ctx> = AtomicPtr::new(ptr::null_mut());

#[inline(always)]
pub(super) fn on_behalf_of<T>(ctx: *mut Ctx, work: impl FnOnce() -> T) -> T {
    let outer = CALLER.load(Relaxed);
    CALLER.store(ctx, Relaxed);
    let result = work();
    CALLER.store(outer, Relaxed);
    result
}

pub(super) fn has_room(bytes: u64) -> bool {
    static LAST_REFUSED: AtomicU64 = AtomicU64::new(0);
    let Some(limits) = (bytes >= LARGE_BYTES).then(Limits::now).flatten() else { return true };
    let Err(reason) = limits.judge(bytes) else { return true };
    // A filter that cannot grow asks again at every add.
    if LAST_REFUSED.swap(bytes, Relaxed) != bytes {
        warn(&format!("refused {bytes} bytes for a filter: {reason}"));
    }
    false
}

/// All in bytes.
#[derive(Clone, Copy)]
struct Limits {
    /// What `maxmemory` leaves, counting what the server would evict.
    allowed: u64,
    /// What the machine or the container has left.
    available: u64,
    /// What the server has been granted and has not yet touched, which `available` still counts.
    untouched: u64,
}

impl Limits {
    /// `None` for a write that a primary or the AOF has accepted already: refusing it loses keys.
    fn now() -> Option<Self> {
        let (api, ctx) = (api(), CALLER.load(Relaxed));
        // SAFETY: the context is the running command's, or null, which the first call accepts.
        let (flags, must_obey) = unsafe {
            let must_obey = api.MustObeyClient.filter(|_| !ctx.is_null());
            ((api.GetContextFlags)(ctx), must_obey.is_some_and(|must_obey| must_obey(ctx) != 0))
        };
        // `COPY` comes without a context, so on a replica it is taken to be the primary's.
        let from_primary = if ctx.is_null() { api::CTX_REPLICA } else { api::CTX_REPLICATED };
        if must_obey || flags & (from_primary | api::CTX_LOADING) != 0 {
            return None;
        }
        let [max, used, resident, uncounted] = memory_info([
            c"maxmemory",
            c"used_memory",
            c"used_memory_rss",
            c"mem_not_counted_for_evict",
        ]);
        let allowed = match (flags & api::CTX_MAXMEMORY != 0, flags & api::CTX_EVICT != 0) {
            (false, _) => u64::MAX,
            (true, true) => max,
            (true, false) => max.saturating_sub(used.saturating_sub(uncounted)),
        };
        Some(Self { allowed, available: available(), untouched: used.saturating_sub(resident) })
    }

    fn judge(self, bytes: u64) -> Result<(), String> {
        // jemalloc has four sizes of block to each doubling, and the server counts whole blocks.
        let counted = bytes.next_multiple_of(1 << (bytes.ilog2() - 2));
        let free = self.available.saturating_sub(self.untouched);
        if counted > self.allowed {
            Err(format!("they count as {counted}, and maxmemory leaves {}", self.allowed))
        } else if bytes > free {
            Err(format!("the machine has {free} to spare"))
        } else {
            Ok(())
        }
    }
}

/// Fields of `INFO memory`.
fn memory_info<const N: usize>(fields: [&CStr; N]) -> [u64; N] {
    let (api, no_ctx) = (api(), ptr::null_mut());
    // SAFETY: the context and the error flag may be null; the report is freed after its last use.
    unsafe {
        let info = (api.GetServerInfo)(no_ctx, c"memory".as_ptr());
        let read = |field: &CStr| (api.ServerInfoGetFieldUnsigned)(info, field.as_ptr(), &mut 0);
        let values = fields.map(read);
        (api.FreeServerInfo)(no_ctx, info);
        values
    }
}

fn available() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // A sandbox without /proc tells nothing, and then only the allocator can refuse.
    if system.total_memory() == 0 {
        return u64::MAX;
    }
    let container =
        system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    system.available_memory().min(container.unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn memory_granted_but_untouched_is_not_granted_twice() {
        let limits = Limits { allowed: u64::MAX, available: 100 * MIB, untouched: 70 * MIB };
        assert!(limits.judge(30 * MIB).is_ok());
        assert!(limits.judge(31 * MIB).unwrap_err().contains("machine"));
    }

    #[test]
    fn maxmemory_is_held_against_the_whole_block() {
        let limits = Limits { allowed: 70 * MIB, available: u64::MAX, untouched: 0 };
        assert!(limits.judge(64 * MIB).is_ok());
        assert!(limits.judge(65 * MIB).unwrap_err().contains("maxmemory"));
    }
}
