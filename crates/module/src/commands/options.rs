//! The options of `BF.RESERVE` and `BF.INSERT`.

use bloomline_compat::redisbloom::Reserve;

use super::{Refusal, Result};
use crate::settings::{Invalid, Setting};

/// `BF.RESERVE key rate capacity [EXPANSION e] [NONSCALING]`. Other words are ignored.
pub(super) fn reserve<W: AsRef<[u8]>>(
    mut reserve: Reserve,
    rate: &W,
    capacity: &W,
    rest: &[W],
) -> Result<Reserve> {
    let mut set = |setting: Setting, word: &W, bad| {
        setting.set(&mut reserve, word.as_ref()).map_err(|invalid| match invalid {
            Invalid::NotANumber => Refusal::Err(bad),
            Invalid::OutOfRange => Refusal::Err(setting.range()),
        })
    };
    let find = |name: &[u8]| rest.iter().position(|word| word.as_ref().eq_ignore_ascii_case(name));
    set(Setting::Rate, rate, "bad error rate")?;
    set(Setting::Capacity, capacity, "bad capacity")?;
    let expansion = find(b"EXPANSION");
    if let Some(at) = expansion {
        let word = rest.get(at + 1).ok_or(Refusal::Err("no expansion"))?;
        set(Setting::Expansion, word, "bad expansion")?;
    }
    match find(b"NONSCALING") {
        None => Ok(reserve),
        Some(_) if expansion.is_some() && reserve.expansion > 0 => {
            Err(Refusal::Bare("Nonscaling filters cannot expand"))
        }
        Some(_) => Ok(non_scaling(reserve)),
    }
}

/// The words after `BF.RESERVE key` that make this filter on any server.
pub(crate) fn reserve_words(reserve: &Reserve) -> Vec<String> {
    let mut words = vec![Setting::Rate.get(reserve), Setting::Capacity.get(reserve)];
    if reserve.scaling {
        words.extend(["EXPANSION".to_owned(), Setting::Expansion.get(reserve)]);
    } else {
        words.push("NONSCALING".to_owned());
    }
    words
}

/// `BF.INSERT key [option...] ITEMS item...`: the filter to create unless `NOCREATE` forbids it,
/// and the items. An option is known by its first letters.
pub(super) fn insert<W: AsRef<[u8]>>(
    mut reserve: Reserve,
    words: &[W],
) -> Result<(Option<Reserve>, &[W])> {
    let (mut words, mut create, mut scaling) = (words.iter(), true, true);
    loop {
        let word = words.next().ok_or(Refusal::Arity)?.as_ref();
        let mut set = |setting: Setting, bad| {
            let value = words.next().ok_or(Refusal::Arity)?;
            setting.set(&mut reserve, value.as_ref()).map_err(|_| Refusal::Bare(bad))
        };
        match &[0, 1, 2].map(|at| word.get(at).map_or(0, u8::to_ascii_uppercase)) {
            [b'I', ..] => break,
            [b'C', ..] => set(Setting::Capacity, "Bad capacity")?,
            [b'E', b'R', _] => set(Setting::Rate, "Bad error rate")?,
            [b'E', b'X', _] => set(Setting::Expansion, "Bad expansion")?,
            b"NOC" => create = false,
            b"NON" => scaling = false,
            _ => return Err(Refusal::Bare("Unknown argument received")),
        }
    }
    match words.as_slice() {
        [] => Err(Refusal::Arity),
        items => Ok((create.then(|| if scaling { reserve } else { non_scaling(reserve) }), items)),
    }
}

/// The expansion is stored though never used, so it must not come from this server's settings.
fn non_scaling(reserve: Reserve) -> Reserve {
    Reserve { scaling: false, expansion: Reserve::default().expansion, ..reserve }
}
