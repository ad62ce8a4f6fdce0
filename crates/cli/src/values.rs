//! Counts, rates and durations as people write them.

use std::time::Duration;

use bloomline::sizing::MAX_KEYS;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Reads `250k`, `10M`, `1.5B`, `1e9` or `1,000,000`.
pub(crate) fn count(text: &str) -> Result<u64, String> {
    let scales = [('k', 1e3), ('m', 1e6), ('b', 1e9), ('g', 1e9), ('t', 1e12)];
    let text = text.trim().to_ascii_lowercase();
    let scaled =
        scales.iter().find_map(|&(suffix, scale)| Some((text.strip_suffix(suffix)?, scale)));
    let (number, scale) = scaled.unwrap_or((&text, 1.0));
    // A comma anywhere else may be a decimal one.
    let is_grouped = number.split(',').skip(1).all(|group| group.len() == 3);
    let count =
        number.replace([',', '_'], "").parse().map_or(f64::NAN, |number: f64| number * scale);
    let is_whole = (count - count.round()).abs() < 1e-3;
    if is_grouped && is_whole && (1.0..=MAX_KEYS as f64).contains(&count) {
        return Ok(count.round() as u64);
    }
    Err(format!(
        "the capacity must be a whole number from 1 to {MAX_KEYS}, such as 250k, 10M or 1e9"
    ))
}

/// Reads `0.01`, `1%` or `1e-6`.
pub(crate) fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = match text.trim().strip_suffix('%').map(str::trim_end) {
        // Shifting the decimal point, where dividing would round, makes 0.7% exactly 0.007.
        Some(percent) => percent.parse().and_then(|percent: f64| format!("{percent}e-2").parse()),
        None => text.trim().parse(),
    };
    let rate = rate.ok().filter(|&rate| rate > 0.0 && rate < 1.0);
    rate.ok_or("the rate must be above 0 and below 1, such as 0.01, 1% or 1e-6")
}

/// Reads `90s`, `24h` or `7d`.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or("it must be a time above zero with its unit, such as 90s, 24h or 7d")
}

/// Reads one of `all` by its name, and lists the names in help and completions.
pub(crate) fn one_of<T>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = bloomline::Error>,
{
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).try_map(|name| name.parse())
}

/// A rate in the notation that suits its size, to three figures.
pub(crate) fn show_rate(rate: f64) -> String {
    let rounded = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
    if rate >= 1e-4 || rate == 0.0 {
        format!("{}%", rounded(rate * 100.0))
    } else {
        format!("{:e}", rounded(rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_as_people_write_them() {
        let good = [
            ("250k", 250_000),
            ("10M", 10_000_000),
            ("1B", 1_000_000_000),
            ("1e9", 1_000_000_000),
            ("1,000,000", 1_000_000),
            ("1.1m", 1_100_000),
            ("7", 7),
        ];
        for (text, expected) in good {
            assert_eq!(count(text), Ok(expected), "{text}");
        }
        for text in ["0", "-5", "0.01", "1.5", "1,5M", "nan", "inf", "", "k", "9223372036854775808"]
        {
            assert!(count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rates_read_as_people_write_them() {
        for (text, expected) in
            [("0.01", 0.01), ("1%", 0.01), ("0.7 %", 0.007), ("1e-6", 1e-6), ("1e-4%", 1e-6)]
        {
            assert_eq!(rate(text), Ok(expected), "{text}");
        }
        for text in ["0", "1", "2", "-0.1", "NaN", "100%", "1000000", "0,01", ""] {
            assert!(rate(text).is_err(), "{text}");
        }
    }
}
