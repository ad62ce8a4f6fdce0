//! `BF.CARD`, `BF.INFO` and `BF.DEBUG`.

use bloomline_compat::redisbloom::LayerHeader;

use super::{Key, Refusal, Reply, Result, existing};

/// What RedisBloom's `Size` adds to the bits, for the filter and for each layer.
const FILTER_BYTES: u64 = 32;
const LAYER_BYTES: u64 = 64;

pub(super) fn card(key: &mut impl Key) -> Result<Reply<'static>> {
    Ok(Reply::Count(key.filter()?.map_or(0, |filter| filter.chain().items())))
}

pub(super) fn info(key: &mut impl Key, only: Option<&[u8]>) -> Result<Reply<'static>> {
    let filter = existing(key)?;
    let chain = filter.chain();
    let layers = chain.layers().len() as u64;
    let fields = [
        ("CAPACITY", "Capacity", Some(chain.capacity())),
        ("SIZE", "Size", Some(FILTER_BYTES + layers * LAYER_BYTES + filter.len_bytes())),
        ("FILTERS", "Number of filters", Some(layers)),
        ("ITEMS", "Number of items inserted", Some(chain.items())),
        ("EXPANSION", "Expansion rate", chain.expansion().map(u64::from)),
    ];
    let Some(only) = only else {
        return Ok(Reply::Fields(fields.map(|(_, name, value)| (name, value)).into()));
    };
    let field = fields.into_iter().find(|(word, ..)| only.eq_ignore_ascii_case(word.as_bytes()));
    let (_, name, value) = field.ok_or(Refusal::Bare("Invalid information value"))?;
    Ok(Reply::Field(name, value))
}

pub(super) fn debug(key: &mut impl Key) -> Result<Reply<'static>> {
    let header = existing(key)?.chain().header();
    let mut lines = vec![format!("size:{}", header.items)];
    for LayerHeader { bytes, bits, hashes, capacity, items, rate, .. } in header.layers {
        lines.push(format!(
            "bytes:{bytes} bits:{bits} hashes:{hashes} hashwidth:64 \
             capacity:{capacity} size:{items} ratio:{}",
            six_digits(rate)
        ));
    }
    Ok(Reply::Lines(lines))
}

/// C's `%g`, for a number between 0 and 1.
fn six_digits(rate: f64) -> String {
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    let scientific = format!("{rate:.5e}");
    let (digits, exponent) = scientific.split_once('e').expect("it has an exponent");
    match exponent.trim_start_matches('-').parse::<usize>().expect("it is a number") {
        zeros @ ..=4 => trim(&format!("{rate:.*}", 5 + zeros)),
        zeros => format!("{}e-{zeros:02}", trim(digits)),
    }
}

#[cfg(test)]
#[test]
fn rates_print_as_in_c() {
    let rates = [0.25, 0.000_156_25, 7.8125e-5, 1.953_126e-5, 9.999_999e-5, 1e-300, 0.999_999_9];
    let printed = ["0.25", "0.00015625", "7.8125e-05", "1.95313e-05", "0.0001", "1e-300", "1"];
    assert_eq!(rates.map(six_digits), printed);
}
