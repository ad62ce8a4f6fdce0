//! The commands: words and one key go in, a reply and a record of changes come out.

mod chunks;
mod describe;
mod items;
mod options;
mod reply;
#[cfg(test)]
mod tests;

use bloomline_compat::redisbloom::{Reserve, Storage};

use crate::filter::Filter;
pub(crate) use options::reserve_words;
pub(crate) use reply::{Refusal, Reply};

type Result<T> = std::result::Result<T, Refusal>;

/// The key that a command names, and the little else that a command needs of the server.
pub(crate) trait Key {
    type Bits: Storage + 'static;

    /// `None` if the key is missing.
    fn filter(&mut self) -> Result<Option<&mut Filter<Self::Bits>>>;

    /// Gives a missing key its value.
    fn store(&mut self, filter: Filter<Self::Bits>);

    /// What a new filter gets when its command does not say.
    fn defaults(&self) -> Reserve;

    /// Whether several layers may take so many bytes together. [`Storage`] judges each alone.
    fn has_room(&self, bytes: u64) -> bool;
}

/// What a command did, for replicas, the AOF, `WATCH` and keyspace events.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Changes<'w, W> {
    /// It made a filter. A replica is told every parameter, as its own defaults may differ.
    pub(crate) created: Option<Reserve>,
    /// It then changed bits.
    pub(crate) written: Option<Written<'w, W>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Written<'w, W> {
    /// It added all of its items.
    Items,
    /// It stopped after these, where a replica with more memory would go on.
    Only(&'w [W]),
    /// It stored a header or a chunk.
    Chunk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Reserve,
    Add,
    AddMany,
    Insert,
    Exists,
    ExistsMany,
    Card,
    Info,
    Debug,
    ScanDump,
    LoadChunk,
}

/// What the server is told of a command.
pub(crate) struct Spec {
    pub(crate) command: Command,
    pub(crate) name: &'static str,
    /// The words, counting the name; if negative, the fewest. The server checks it.
    pub(crate) arity: i32,
    pub(crate) writes: bool,
    pub(crate) summary: &'static str,
}

pub(crate) const COMMANDS: [Spec; 11] = {
    const fn read(command: Command, name: &'static str, arity: i32, summary: &'static str) -> Spec {
        Spec { command, name, arity, writes: false, summary }
    }
    const fn write(command: Command, name: &'static str, arity: i32, text: &'static str) -> Spec {
        Spec { writes: true, ..read(command, name, arity, text) }
    }
    [
        write(Command::Reserve, "bf.reserve", -4, "Creates an empty Bloom filter."),
        write(Command::Add, "bf.add", 3, "Adds an item, creating the filter if need be."),
        write(Command::AddMany, "bf.madd", -3, "Adds items, creating the filter if need be."),
        write(Command::Insert, "bf.insert", -4, "Adds items, with options for a new filter."),
        read(Command::Exists, "bf.exists", 3, "Tells whether an item may have been added."),
        read(Command::ExistsMany, "bf.mexists", -3, "Tells which items may have been added."),
        read(Command::Card, "bf.card", 2, "Counts the adds that were answered as new."),
        read(Command::Info, "bf.info", -2, "Describes a filter."),
        read(Command::Debug, "bf.debug", 2, "Describes each layer of a filter."),
        read(Command::ScanDump, "bf.scandump", 3, "Returns the next chunk of a filter."),
        write(Command::LoadChunk, "bf.loadchunk", 4, "Stores a chunk from BF.SCANDUMP."),
    ]
};

impl Command {
    /// Runs with the words that follow the key's name.
    #[inline]
    pub(crate) fn run<'k, 'w, W: AsRef<[u8]>>(
        self,
        key: &'k mut impl Key,
        words: &'w [W],
        changes: &mut Changes<'w, W>,
    ) -> Result<Reply<'k>> {
        match (self, words) {
            (Self::Reserve, [rate, capacity, rest @ ..]) => {
                let reserve = options::reserve(key.defaults(), rate, capacity, rest)?;
                items::reserve(key, reserve, changes)
            }
            (Self::Add, [item]) => items::add(key, item.as_ref(), changes),
            (Self::AddMany, items) => items::add_many(key, items, changes),
            (Self::Insert, words) => {
                let (reserve, items) = options::insert(key.defaults(), words)?;
                items::insert(key, reserve, items, changes)
            }
            (Self::Exists, [item]) => items::exists(key, item.as_ref()),
            (Self::ExistsMany, items) => items::exists_many(key, items),
            (Self::Card, []) => describe::card(key),
            (Self::Info, [] | [_]) => describe::info(key, words.first().map(W::as_ref)),
            (Self::Debug, []) => describe::debug(key),
            (Self::ScanDump, [iterator]) => chunks::scan(key, iterator.as_ref()),
            (Self::LoadChunk, [iterator, chunk]) => {
                chunks::load(key, iterator.as_ref(), chunk.as_ref())?;
                changes.written = Some(Written::Chunk);
                Ok(Reply::Ok)
            }
            _ => Err(Refusal::Arity),
        }
    }
}

fn existing<K: Key>(key: &mut K) -> Result<&mut Filter<K::Bits>> {
    key.filter()?.ok_or(reply::NOT_FOUND)
}
