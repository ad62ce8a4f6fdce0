//! One call of a command: open the key, run, reply, and tell others what changed.

use std::ffi::{CStr, c_int, c_long};
use std::ptr::NonNull;

use bloomline_compat::redisbloom::Reserve;

use super::api::{self, Ctx, Handler, OK, Str, api};
use super::memory::Bits;
use super::{OwnedWord, Word, budget, c_text, config, guarded, value};
use crate::commands::{COMMANDS, Changes, Key, Refusal, Reply, Spec, Written, reserve_words};
use crate::filter::Filter;

macro_rules! handlers {
    ($($index:literal)*) => { [$(handle::<$index>),*] };
}

/// The server tells a handler nothing of its command, so each has its own.
pub(super) const HANDLERS: [Handler; COMMANDS.len()] = handlers!(0 1 2 3 4 5 6 7 8 9 10);

unsafe extern "C" fn handle<const INDEX: usize>(
    ctx: *mut Ctx,
    argv: *const *mut Str,
    argc: c_int,
) -> c_int {
    let (call, spec) = (Call(ctx), &COMMANDS[INDEX]);
    // SAFETY: the server lends its strings for the call.
    let words = unsafe { Word::all(argv, argc) };
    if budget::on_behalf_of(ctx, || guarded(|| call.run(spec, words))).is_none() {
        call.refuse(spec, Refusal::Err("internal error in the bf module: see the server's log"));
    }
    OK
}

/// The context of a command that is running.
struct Call(*mut Ctx);

impl Call {
    #[inline(always)]
    fn run(&self, spec: &Spec, words: &[Word]) {
        let [_, name, words @ ..] = words else { return self.refuse(spec, Refusal::Arity) };
        let mut changes = Changes { created: None, written: None };
        let mut key = OpenKey::new(self, name, spec.writes);
        match spec.command.run(&mut key, words, &mut changes) {
            Ok(reply) => self.reply(spec, reply),
            Err(refusal) => self.refuse(spec, refusal),
        }
        // Another module that hears of the change may delete the key.
        drop(key);
        self.publish(name, changes);
    }

    #[inline(always)]
    fn reply(&self, spec: &Spec, reply: Reply) {
        let (api, ctx) = (api(), self.0);
        // SAFETY: the context is live, the server copies what it is given, and each array or map
        // is followed by as many elements as it announces.
        unsafe {
            let array = |len: usize| (api.ReplyWithArray)(ctx, len as c_long);
            let bytes =
                |bytes: &[u8]| (api.ReplyWithStringBuffer)(ctx, bytes.as_ptr(), bytes.len());
            let name = |name| (api.ReplyWithSimpleString)(ctx, c_text(name).as_ptr());
            let count = |count: Option<u64>| match count {
                Some(count) => (api.ReplyWithLongLong)(ctx, count as i64),
                None => (api.ReplyWithNull)(ctx),
            };
            match reply {
                Reply::Ok => _ = name("OK"),
                Reply::Answer(answer) => _ = (api.ReplyWithBool)(ctx, answer.into()),
                Reply::Answers(answers, refusal) => {
                    array(answers.len() + usize::from(refusal.is_some()));
                    for answer in answers {
                        (api.ReplyWithBool)(ctx, answer.into());
                    }
                    if let Some(refusal) = refusal {
                        self.refuse(spec, refusal);
                    }
                }
                Reply::Count(value) => _ = count(Some(value)),
                Reply::Fields(fields) => {
                    (api.ReplyWithMap)(ctx, fields.len() as c_long);
                    for (field, value) in fields {
                        name(field);
                        count(value);
                    }
                }
                Reply::Field(field, value) => {
                    if (api.GetContextFlags)(ctx) & api::CTX_RESP3 == 0 {
                        array(1);
                    } else {
                        (api.ReplyWithMap)(ctx, 1);
                        name(field);
                    }
                    count(value);
                }
                Reply::Lines(lines) => {
                    array(lines.len());
                    for line in lines {
                        bytes(line.as_bytes());
                    }
                }
                Reply::Chunk(iterator, chunk) => {
                    array(2);
                    count(Some(iterator));
                    bytes(&chunk);
                }
            }
        }
    }

    #[cold]
    fn refuse(&self, spec: &Spec, refusal: Refusal) {
        // SAFETY: the context is live, and the server copies the text.
        unsafe { (api().ReplyWithError)(self.0, c_text(&refusal.text(spec.name)).as_ptr()) };
    }

    #[inline(always)]
    fn publish(&self, name: &Word, changes: Changes<Word>) {
        let (api, ctx) = (api(), self.0);
        let events = [
            changes.created.map(|_| c"bf.reserve"),
            changes.written.as_ref().map(|written| match written {
                Written::Items | Written::Only(_) => c"bf.add",
                Written::Chunk => c"bf.loadchunk",
            }),
        ];
        // SAFETY: the context and the name are live. Both kinds of word are transparent pointers
        // to strings, as the format's `v` expects, and the server keeps its own references.
        unsafe {
            let replicate = |command: &CStr, words: *const *mut Str, len: usize| {
                (api.Replicate)(ctx, command.as_ptr(), c"sv".as_ptr(), name.0, words, len)
            };
            if let Some(reserve) = changes.created {
                let words: Vec<_> =
                    reserve_words(&reserve).iter().map(|word| OwnedWord::new(word)).collect();
                replicate(c"BF.RESERVE", words.as_ptr().cast(), words.len());
            }
            match changes.written {
                Some(Written::Only(items)) => {
                    replicate(c"BF.MADD", items.as_ptr().cast(), items.len());
                }
                Some(_) => _ = (api.ReplicateVerbatim)(ctx),
                None => {}
            }
            for event in events.into_iter().flatten() {
                (api.SignalModifiedKey)(ctx, name.0);
                (api.NotifyKeyspaceEvent)(ctx, api::NOTIFY_MODULE, event.as_ptr(), name.0);
            }
        }
    }
}

/// While it is open, the server neither frees nor moves the key's value.
struct OpenKey {
    /// Null for a missing key that was opened to read.
    handle: *mut api::OpenKey,
    value: Result<Option<NonNull<Filter<Bits>>>, Refusal>,
}

impl OpenKey {
    #[inline]
    fn new(call: &Call, name: &Word, writes: bool) -> Self {
        let api = api();
        let mode = api::OPEN_READ | if writes { api::OPEN_WRITE } else { 0 };
        // SAFETY: the context and the name are live, and these calls accept a null handle.
        unsafe {
            let handle = (api.OpenKey)(call.0, name.0, mode);
            let value = if (api.ModuleTypeGetType)(handle) == value::filter_type() {
                Ok(NonNull::new((api.ModuleTypeGetValue)(handle).cast()))
            } else if (api.KeyType)(handle) == api::KEY_EMPTY {
                Ok(None)
            } else {
                Err(Refusal::WRONG_TYPE)
            };
            Self { handle, value }
        }
    }
}

impl Key for OpenKey {
    type Bits = Bits;

    #[inline]
    fn filter(&mut self) -> Result<Option<&mut Filter<Bits>>, Refusal> {
        // SAFETY: a value of our type is a filter, and commands run one at a time.
        Ok(self.value?.map(|mut filter| unsafe { filter.as_mut() }))
    }

    fn store(&mut self, filter: Filter<Bits>) {
        let value = value::into_raw(filter);
        // SAFETY: the server takes the value, and frees it through the type's methods.
        let status =
            unsafe { (api().ModuleTypeSetValue)(self.handle, value::filter_type(), value) };
        assert_eq!(status, OK, "only commands that write store a filter");
        self.value = Ok(NonNull::new(value.cast()));
    }

    fn defaults(&self) -> Reserve {
        *config::defaults()
    }

    fn has_room(&self, bytes: u64) -> bool {
        budget::has_room(bytes)
    }
}

impl Drop for OpenKey {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it is closed once, and may be null.
        unsafe { (api().CloseKey)(self.handle) }
    }
}
