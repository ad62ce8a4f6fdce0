//! What one round trip carries.

use std::sync::LazyLock;

use redis::{Arg, Cmd, FromRedisValue, Pipeline, RedisResult, Script, ToRedisArgs, Value};

/// A Lua script, which a node is sent when it first needs it.
pub(crate) struct Lua {
    pub(super) source: &'static str,
    script: LazyLock<Script>,
}

/// The [`Lua`] in a file beside the caller.
macro_rules! lua {
    ($file:literal) => {
        $crate::client::Lua::new(include_str!($file), || redis::Script::new(include_str!($file)))
    };
}
pub(crate) use lua;

impl Lua {
    pub(crate) const fn new(source: &'static str, script: fn() -> Script) -> Self {
        Self { source, script: LazyLock::new(script) }
    }

    /// A call to which arguments can be added. All of `keys` must share a slot.
    pub(crate) fn call<'a>(&'static self, keys: &[&'a str]) -> Request<'a> {
        let mut command = redis::cmd("EVALSHA");
        command.arg(self.script.get_hash()).arg(keys.len()).arg(keys);
        Request { lua: Some(self), ..Request::command(keys[0], command) }
    }
}

/// Commands for the node that holds `key`, which take effect together.
pub(crate) struct Request<'a> {
    pub(super) key: &'a str,
    pub(super) commands: Pipeline,
    pub(super) lua: Option<&'static Lua>,
    pub(super) is_repeatable: bool,
    pub(super) only_reads: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn command(key: &'a str, command: Cmd) -> Self {
        Self::of(key, [command])
    }

    /// The reply is an array, with an element for each command.
    pub(crate) fn transaction(key: &'a str, commands: impl IntoIterator<Item = Cmd>) -> Self {
        Self::of(key, [redis::cmd("MULTI")].into_iter().chain(commands).chain([redis::cmd("EXEC")]))
    }

    /// A transaction that changes nothing, and whose commands have one key each.
    pub(crate) fn read(key: &'a str, commands: impl IntoIterator<Item = Cmd>) -> Self {
        Self { only_reads: true, ..Self::transaction(key, commands) }
    }

    /// The same [`read`](Self::read) in its slower form, which a server that is out of memory
    /// still takes. It refuses all transactions.
    pub(super) fn as_script(&self) -> Self {
        const RUN_EACH: &str = "\
            local replies, at = {}, 1 \
            while ARGV[at] do \
              replies[#replies + 1] = redis.call(unpack(ARGV, at + 1, at + ARGV[at])) \
              at = at + ARGV[at] + 1 \
            end \
            return replies";
        let commands = self.commands.cmd_iter().skip(1).take(self.commands.len() - 2);
        let commands: Vec<_> = commands.map(words).collect();
        let keys: Vec<_> = commands.iter().map(|words| words[1]).collect();
        let eval = redis::cmd("EVAL").arg(RUN_EACH).arg(keys.len()).arg(keys).take();
        let eval = Self::command(self.key, eval);
        commands.iter().fold(eval, |eval, words| eval.arg(words.len()).arg(words))
    }

    fn of(key: &'a str, all: impl IntoIterator<Item = Cmd>) -> Self {
        let mut commands = Pipeline::new();
        for command in all {
            commands.add_command(command);
        }
        Self { key, commands, lua: None, is_repeatable: true, only_reads: false }
    }

    /// Adds to the arguments of a single command.
    pub(crate) fn arg(mut self, arg: impl ToRedisArgs) -> Self {
        self.commands.arg(arg);
        self
    }

    /// Whether a second copy may follow one that had no reply. By default it may.
    pub(crate) fn repeatable(self, is_repeatable: bool) -> Self {
        Self { is_repeatable, ..self }
    }

    /// The commands for a node that is still importing the slot.
    pub(super) fn asking(&self) -> Pipeline {
        let commands = self.commands.cmd_iter().cloned();
        Self::of(self.key, [redis::cmd("ASKING")].into_iter().chain(commands)).commands
    }
}

fn words(command: &Cmd) -> Vec<&[u8]> {
    let word = |arg| if let Arg::Simple(word) = arg { Some(word) } else { None };
    command.args_iter().filter_map(word).collect()
}

/// The last reply, or the first refusal. A refused command aborts its whole transaction.
pub(super) fn outcome(mut replies: Vec<Value>) -> RedisResult<Value> {
    let refusal = replies.iter().position(|reply| matches!(reply, Value::ServerError(_)));
    match replies.swap_remove(refusal.unwrap_or(replies.len() - 1)) {
        Value::ServerError(error) => Err(error.into()),
        reply => Ok(reply),
    }
}

pub(super) fn parse<T: FromRedisValue>(reply: Value) -> RedisResult<T> {
    if let Value::Array(replies) = &reply
        && let Some(Value::ServerError(error)) =
            replies.iter().find(|reply| matches!(reply, Value::ServerError(_)))
    {
        return Err(error.clone().into());
    }
    Ok(redis::from_redis_value(reply)?)
}

/// A command with its first argument.
pub(crate) fn on(key: &str, name: &str) -> Cmd {
    let mut command = redis::cmd(name);
    command.arg(key);
    command
}
