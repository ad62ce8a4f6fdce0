//! Creating a filter, adding items and asking about them.

use bloomline::Error;
use bloomline_compat::redisbloom::{Chain, Reserve};

use super::reply::{HALF_LOADED, NO_MEMORY, NOT_FOUND};
use super::{Changes, Key, Refusal, Reply, Result, Written};
use crate::filter::Filter;

pub(super) fn reserve<W>(
    key: &mut impl Key,
    reserve: Reserve,
    changes: &mut Changes<W>,
) -> Result<Reply<'static>> {
    if key.filter()?.is_some() {
        return Err(Refusal::Err("item exists"));
    }
    create(key, reserve, changes)?;
    Ok(Reply::Ok)
}

#[inline]
pub(super) fn add<W>(
    key: &mut impl Key,
    item: &[u8],
    changes: &mut Changes<W>,
) -> Result<Reply<'static>> {
    if key.filter()?.is_none() {
        create(key, key.defaults(), changes)?;
    }
    let new = chain(key)?.ok_or(NOT_FOUND)?.add(item).map_err(|error| not_added(&error))?;
    changes.written = new.then_some(Written::Items);
    Ok(Reply::Answer(new))
}

pub(super) fn add_many<'w, W: AsRef<[u8]>>(
    key: &mut impl Key,
    items: &'w [W],
    changes: &mut Changes<'w, W>,
) -> Result<Reply<'static>> {
    insert(key, Some(key.defaults()), items, changes)
}

/// A missing filter is made from `reserve`, if there is one.
pub(super) fn insert<'w, W: AsRef<[u8]>>(
    key: &mut impl Key,
    reserve: Option<Reserve>,
    items: &'w [W],
    changes: &mut Changes<'w, W>,
) -> Result<Reply<'static>> {
    if let (None, Some(reserve)) = (key.filter()?, reserve) {
        create(key, reserve, changes)?;
    }
    let mut new = vec![false; items.len()];
    let (written, refusal) = match chain(key)?.ok_or(NOT_FOUND)?.add_many(items, &mut new) {
        Ok(()) => (Written::Items, None),
        Err(stopped) => {
            new.truncate(stopped.index);
            (Written::Only(&items[..stopped.index]), Some(not_added(&stopped.error)))
        }
    };
    changes.written = new.contains(&true).then_some(written);
    Ok(Reply::Answers(new, refusal))
}

#[inline]
pub(super) fn exists(key: &mut impl Key, item: &[u8]) -> Result<Reply<'static>> {
    Ok(Reply::Answer(chain(key)?.is_some_and(|chain| chain.contains(item))))
}

pub(super) fn exists_many(
    key: &mut impl Key,
    items: &[impl AsRef<[u8]>],
) -> Result<Reply<'static>> {
    let mut answers = vec![false; items.len()];
    if let Some(chain) = chain(key)? {
        chain.contains_many(items, &mut answers);
    }
    Ok(Reply::Answers(answers, None))
}

#[inline]
fn chain<K: Key>(key: &mut K) -> Result<Option<&mut Chain<K::Bits>>> {
    key.filter()?.map(|filter| filter.whole().ok_or(HALF_LOADED)).transpose()
}

#[cold]
fn create<W>(key: &mut impl Key, reserve: Reserve, changes: &mut Changes<W>) -> Result<()> {
    let chain = Chain::new(reserve).map_err(|error| match error {
        Error::OutOfMemory { .. } => NO_MEMORY,
        _ => Refusal::Err("could not create filter"),
    })?;
    key.store(Filter::new(chain));
    changes.created = Some(reserve);
    Ok(())
}

fn not_added(error: &Error) -> Refusal {
    Refusal::Err(match error {
        Error::Full { .. } => "non scaling filter is full",
        _ => "problem inserting into filter",
    })
}
