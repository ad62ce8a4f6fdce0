//! A new filter's arguments as a `Builder`. The library checks their ranges.

use std::time::Duration;

use bloomline::{Builder, Filter};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyFloat, PyInt};

use crate::error::plain;

pub(crate) struct Settings<'a, 'py> {
    pub(crate) capacity: Option<&'a Bound<'py, PyAny>>,
    pub(crate) rate: f64,
    pub(crate) keys: &'a str,
    pub(crate) layout: &'a str,
    pub(crate) fixed: bool,
    pub(crate) window: Option<&'a Bound<'py, PyAny>>,
    pub(crate) seed: u64,
}

impl Settings<'_, '_> {
    pub(crate) fn builder(self) -> PyResult<Builder> {
        let mut builder = Filter::builder()
            .rate(self.rate)
            .keys(self.keys.parse().map_err(plain)?)
            .layout(self.layout.parse().map_err(plain)?)
            .fixed(self.fixed)
            .seed(self.seed);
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
    accept("capacity", &expected, value, keys)
}

pub(crate) fn rate(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    accept("rate", "above 0 and below 1", value, value.extract().ok())
}

pub(crate) fn seed(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    accept("seed", "an integer from 0 to 2**64 - 1", value, value.extract().ok())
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
    accept("window", "a timedelta or a number of seconds, above 0", value, time)
}

/// What was `read` from `value`, or an error that names the argument. A `bool` reads as a number,
/// but is far more likely a slip.
fn accept<T>(name: &str, expected: &str, value: &Bound<'_, PyAny>, read: Option<T>) -> PyResult<T> {
    let is_bool = value.is_instance_of::<PyBool>();
    read.filter(|_| !is_bool).ok_or_else(|| {
        let message = format!("{name} must be {expected}, not {value:?}");
        let is_number = value.is_instance_of::<PyInt>() || value.extract::<f64>().is_ok();
        if is_number && !is_bool || value.is_instance_of::<PyDelta>() {
            PyValueError::new_err(message)
        } else {
            PyTypeError::new_err(message)
        }
    })
}
