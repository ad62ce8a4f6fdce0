//! The settings: what a filter gets when its command does not say.

use std::str::FromStr;

use bloomline_compat::redisbloom::{MAX_CAPACITY, MAX_EXPANSION, Reserve};

/// One field of a [`Reserve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Rate,
    Capacity,
    Expansion,
}

/// Why a word is no value for a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Invalid {
    NotANumber,
    OutOfRange,
}

pub(crate) fn number<T: FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

impl Setting {
    pub(crate) const ALL: [Self; 3] = [Self::Rate, Self::Capacity, Self::Expansion];

    /// Its name in `CONFIG`, after `bf-` or `bf.`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rate => "error-rate",
            Self::Capacity => "initial-size",
            Self::Expansion => "expansion-factor",
        }
    }

    /// RedisBloom's words for its range.
    pub(crate) fn range(self) -> &'static str {
        match self {
            Self::Rate => "error rate must be in the range (0.000000, 1.000000)",
            Self::Capacity => "capacity must be in the range [1, 1073741824]",
            Self::Expansion => "expansion must be in the range [0, 32768]",
        }
    }

    /// Text from which [`set`](Self::set) gets exactly the same value.
    pub(crate) fn get(self, reserve: &Reserve) -> String {
        match self {
            Self::Rate => format!("{:?}", reserve.rate),
            Self::Capacity => reserve.capacity.to_string(),
            Self::Expansion => reserve.expansion.to_string(),
        }
    }

    pub(crate) fn set(self, reserve: &mut Reserve, word: &[u8]) -> Result<(), Invalid> {
        let integer = |min: i64, max: u64| match number::<i64>(word) {
            Some(value) if (min..=max as i64).contains(&value) => Ok(value as u64),
            Some(_) => Err(Invalid::OutOfRange),
            None => Err(Invalid::NotANumber),
        };
        match self {
            Self::Rate => match number::<f64>(word).filter(|rate| !rate.is_nan()) {
                Some(rate) if rate > 0.0 && rate < 1.0 => reserve.rate = rate,
                Some(_) => return Err(Invalid::OutOfRange),
                None => return Err(Invalid::NotANumber),
            },
            Self::Capacity => reserve.capacity = integer(1, MAX_CAPACITY)?,
            Self::Expansion => reserve.expansion = integer(0, MAX_EXPANSION.into())? as u32,
        }
        Ok(())
    }
}

/// The defaults that the words after `loadmodule PATH` ask for.
pub(crate) fn from_load_arguments(words: &[impl AsRef<[u8]>]) -> Result<Reserve, String> {
    let mut defaults = Reserve::default();
    for pair in words.chunks(2) {
        let name = pair[0].as_ref().escape_ascii().to_string();
        let setting = match &*name.to_ascii_lowercase() {
            "error_rate" | "bf-error-rate" => Setting::Rate,
            "initial_size" | "bf-initial-size" => Setting::Capacity,
            "bf-expansion-factor" => Setting::Expansion,
            _ => {
                return Err(format!(
                    "unknown load argument {name}: \
                     expected ERROR_RATE, INITIAL_SIZE or bf-expansion-factor"
                ));
            }
        };
        let value = pair.get(1).ok_or_else(|| format!("load argument {name} has no value"))?;
        setting
            .set(&mut defaults, value.as_ref())
            .map_err(|_| format!("load argument {name}: {}", setting.range()))?;
    }
    Ok(defaults)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn load_arguments_set_the_defaults_or_name_their_fault() {
        let parse = |line: &str| from_load_arguments(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(
            parse("ERROR_RATE 1e-3 initial_size 7 bf-expansion-factor 4"),
            Ok(Reserve { rate: 0.001, capacity: 7, expansion: 4, scaling: true })
        );
        for (line, fault) in [
            ("CF_MAX_EXPANSIONS 3", "unknown load argument CF_MAX_EXPANSIONS"),
            ("ERROR_RATE", "ERROR_RATE has no value"),
            ("INITIAL_SIZE 0", "INITIAL_SIZE: capacity must be in the range"),
        ] {
            assert!(parse(line).unwrap_err().contains(fault), "{line}");
        }
    }
}
