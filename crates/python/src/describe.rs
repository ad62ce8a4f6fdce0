//! A filter as Python shows it.

use bloomline::{Filter, Growth, Stats};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Its length and settings, without the rarer ones that are at their defaults.
pub(crate) fn repr(filter: &Filter) -> String {
    let (len, capacity, rate) = (filter.len(), filter.capacity(), filter.rate());
    let (rule, seed, layout) = (filter.hasher().rule(), filter.hasher().seed(), filter.layout());
    let unusual = [
        (filter.growth() == Growth::Fixed).then(|| ", fixed=True".to_owned()),
        filter.window().map(|window| format!(", window={}", window.as_secs_f64())),
        (seed != 0).then(|| format!(", seed={seed}")),
    ];
    let unusual: String = unusual.into_iter().flatten().collect();
    format!(
        "<Filter len={len}, capacity={capacity}, rate={rate:?}, keys='{rule}', \
         layout='{layout}'{unusual}>"
    )
}

/// A `bloomline.Stats`.
pub(crate) fn stats<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Bound<'py, PyAny>> {
    let fields = PyDict::new(py);
    macro_rules! copy {
        ($($field:ident)*) => { $(fields.set_item(stringify!($field), stats.$field)?;)* };
    }
    copy!(estimated_keys rate estimated_rate fill layers bytes removed allowed needs_rebuild);
    py.import("bloomline")?.call_method("Stats", (), Some(&fields))
}
