//! What a filter says of itself.

use indicatif::{DecimalBytes, HumanCount};
use serde_json::Value;

use crate::values::show_rate;

/// One line of `info`.
pub(crate) struct Field {
    /// As in JSON.
    pub(crate) name: &'static str,
    pub(crate) value: Value,
    /// The value for people.
    pub(crate) shown: String,
}

impl Field {
    pub(super) fn new(name: &'static str, value: impl Into<Value>, shown: impl ToString) -> Self {
        Self { name, value: value.into(), shown: shown.to_string() }
    }

    pub(super) fn text(name: &'static str, text: &str) -> Self {
        Self::new(name, text, text)
    }

    pub(super) fn count(name: &'static str, count: u64) -> Self {
        Self::new(name, count, HumanCount(count))
    }

    pub(super) fn rate(name: &'static str, rate: f64) -> Self {
        Self::new(name, rate, show_rate(rate))
    }

    pub(super) fn flag(name: &'static str, flag: bool) -> Self {
        Self::new(name, flag, if flag { "yes" } else { "no" })
    }

    pub(super) fn bytes(bytes: u64) -> Self {
        Self::new("bytes", bytes, format!("{} ({})", HumanCount(bytes), DecimalBytes(bytes)))
    }
}
