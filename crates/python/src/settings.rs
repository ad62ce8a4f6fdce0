//! A new filter's arguments as a `Builder`. The library checks their ranges.

use std::time::Duration;

use bloomline::{Builder, Filter};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDelta, PyFloat};

use crate::error::plain;

pub(crate) struct Settings<'a, 'py> {
    pub(crate) capacity: Option<&'a Bound<'py, PyAny>>,
    pub(crate) rate: f64,
    pub(crate) keys: &'a str,
    pub(crate) layout: &'a str,
    pub(crate) fixed: bool,
    pub(crate) window: Option<&'a Bound<'py, PyAny>>,
    pub(crate) seed: i128,
}

impl Settings<'_, '_> {
    pub(crate) fn builder(self) -> PyResult<Builder> {
        let seed = self.seed.try_into().map_err(|_| {
            PyValueError::new_err(format!("seed must be from 0 to 2**64 - 1, not {}", self.seed))
        })?;
        let mut builder = Filter::builder()
            .rate(self.rate)
            .keys(self.keys.parse().map_err(plain)?)
            .layout(self.layout.parse().map_err(plain)?)
            .fixed(self.fixed)
            .seed(seed);
        if let Some(keys) = self.capacity {
            builder = builder.capacity(capacity(keys)?);
        }
        if let Some(time) = self.window {
            builder = builder.window(window(time)?);
        }
        Ok(builder)
    }
}

/// People write a million as `1e6`.
fn capacity(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    let keys = match value.cast::<PyFloat>().map(|float| float.value()) {
        Ok(float) => Some(float as u64).filter(|&keys| keys as f64 == float),
        Err(_) => value.extract().ok(),
    };
    let expected = format!("a whole number from 1 to {}", bloomline::sizing::MAX_KEYS);
    keys.ok_or_else(|| refusal("capacity", &expected, value))
}

fn window(value: &Bound<'_, PyAny>) -> PyResult<Duration> {
    let time = if value.is_instance_of::<PyDelta>() {
        value.extract().ok()
    } else if value.is_instance_of::<PyFloat>() || value.extract::<i64>().is_ok() {
        value.extract().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
    } else {
        // NumPy's `timedelta64` converts to a float without its unit: a month would be a second.
        None
    };
    time.ok_or_else(|| refusal("window", "a timedelta or a number of seconds, above 0", value))
}

fn refusal(name: &str, expected: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let message = format!("{name} must be {expected}, not {value:?}");
    if value.extract::<f64>().is_ok() || value.is_instance_of::<PyDelta>() {
        PyValueError::new_err(message)
    } else {
        PyTypeError::new_err(message)
    }
}
