//! NumPy arrays, through the buffer protocol.
#![allow(unsafe_code)]

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use super::{Column, Ints, Values, Visit};

/// Reads what `_inputs.classify` made of an array: its dtype's kind, its items in one contiguous
/// and native row, and Arrow's validity bits if it has nulls.
pub(crate) fn read(source: &Bound<'_, PyAny>, visit: Visit<'_>) -> PyResult<()> {
    let (kind, items, validity): (char, Bound<'_, PyAny>, Option<Bound<'_, PyAny>>) =
        source.extract()?;
    let items = PyUntypedBuffer::get(&items)?;
    let validity = validity.as_ref().map(PyUntypedBuffer::get).transpose()?;

    let (bytes, width) = (bytes_of(&items)?, items.item_size());
    let values = match kind {
        'i' | 'u' => Values::Ints(Ints { bytes, width, is_signed: kind == 'i' }),
        'S' => Values::Padded(bytes, width),
        'U' => Values::Utf32(bytes.as_chunks().0, width / 4),
        _ => Values::Fixed(bytes, width),
    };
    let validity = validity.as_ref().map(bytes_of).transpose()?.map(|bits| (bits, 0));
    visit(&Column { len: items.shape().iter().product(), validity, values })
}

fn bytes_of(buffer: &PyUntypedBuffer) -> PyResult<&[u8]> {
    if !buffer.is_c_contiguous() {
        return Err(PyBufferError::new_err("the array is not contiguous"));
    }
    if buffer.len_bytes() == 0 {
        return Ok(&[]);
    }
    // SAFETY: the exporter keeps these bytes in place until the buffer is released. As with
    // NumPy's own calls, no other thread may write to the array meanwhile.
    Ok(unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.len_bytes()) })
}
