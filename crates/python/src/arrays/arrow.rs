//! Arrow's C data and C stream interfaces, as their PyCapsule protocol delivers them:
//! <https://arrow.apache.org/docs/format/CDataInterface.html>.
//!
//! The interface gives no buffer sizes. The producer is trusted that each is as long as the array's
//! length, or for strings its last offset, implies; all else is checked.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, slice};

use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Column, Ints, Values, Visit};

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const u8,
    flags: i64,
    n_children: i64,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

type Getter<T> = unsafe extern "C" fn(*mut Stream, *mut T) -> c_int;

#[repr(C)]
struct Stream {
    get_schema: Getter<Schema>,
    get_next: Getter<Array>,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

macro_rules! released_on_drop {
    ($($type:ty),*) => {$(
        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: only what a stream handed over is held by value, and so dropped.
                    unsafe { release(self) }
                }
            }
        }
    )*};
}
released_on_drop!(Schema, Array);

/// Visits each chunk of an object with `__arrow_c_array__` or `__arrow_c_stream__`. What is in a
/// capsule stays there, and the capsule releases it.
pub(crate) fn read(source: &Bound<'_, PyAny>, visit: Visit<'_>) -> PyResult<()> {
    // What has both, such as nanoarrow's `Array`, may give several chunks only as a stream.
    if !source.hasattr("__arrow_c_stream__")? {
        let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
            source.call_method0("__arrow_c_array__")?.extract()?;
        // SAFETY: a capsule's name says what it holds, and both capsules outlive the loans.
        let (schema, array) = unsafe {
            (
                schema.pointer_checked(Some(c"arrow_schema"))?.cast::<Schema>().as_ref(),
                array.pointer_checked(Some(c"arrow_array"))?.cast::<Array>().as_ref(),
            )
        };
        return visit(&array.column(&schema.kind()?)?);
    }

    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>();
    // SAFETY: as above.
    let stream = unsafe { &mut *stream.as_ptr() };
    require(stream.release.is_some(), "it has been released")?;
    let kind = stream.get(stream.get_schema)?.kind()?;
    loop {
        let array = stream.get(stream.get_next)?;
        if array.release.is_none() {
            return Ok(());
        }
        visit(&array.column(&kind)?)?;
    }
}

impl Stream {
    /// `T` is `Schema` or `Array`.
    fn get<T>(&mut self, getter: Getter<T>) -> PyResult<T> {
        // SAFETY: all zeros are a released schema or array, and the stream is live. Its message is
        // a C string or null, and is copied before the next call.
        unsafe {
            let mut out = mem::MaybeUninit::zeroed();
            let errno = getter(self, out.as_mut_ptr());
            if errno == 0 {
                return Ok(out.assume_init());
            }
            let message = (self.get_last_error)(self).as_ref().map(|text| CStr::from_ptr(text));
            let message = message.unwrap_or_default().to_string_lossy();
            Err(PyOSError::new_err((errno, format!("the Arrow stream failed: {message}"))))
        }
    }
}

/// The Arrow types that hold keys. Widths are in bytes.
enum Kind {
    Null,
    Int { width: usize, is_signed: bool },
    Offsets { width: usize },
    Views,
    Fixed { width: usize },
    Dictionary { width: usize, is_signed: bool, entries: Box<Kind> },
}

impl Schema {
    fn kind(&self) -> PyResult<Kind> {
        require(self.release.is_some() && !self.format.is_null(), "it has been released")?;
        // SAFETY: a live schema's format is a C string, and its dictionary a schema or null.
        let (format, dictionary) =
            unsafe { (CStr::from_ptr(self.format).to_string_lossy(), self.dictionary.as_ref()) };
        let refuse = |found: &str| {
            let expected = "Arrow keys must be strings, binary or integers";
            Err(PyTypeError::new_err(format!("{expected}, not {found}")))
        };
        if self.is_extension() {
            return refuse("an extension type: pass its storage if that holds the keys");
        }
        let int = |width| Kind::Int { width, is_signed: format.starts_with(char::is_lowercase) };
        let kind = match &*format {
            "n" => Kind::Null,
            "c" | "C" => int(1),
            "s" | "S" => int(2),
            "i" | "I" => int(4),
            "l" | "L" => int(8),
            "u" | "z" => Kind::Offsets { width: 4 },
            "U" | "Z" => Kind::Offsets { width: 8 },
            "vu" | "vz" => Kind::Views,
            "b" => return refuse("booleans"),
            "e" | "f" | "g" => return refuse("floats"),
            "+s" => return refuse("a table or struct: pass one column"),
            other => match other.strip_prefix("w:").and_then(|width| width.parse().ok()) {
                Some(width) => Kind::Fixed { width },
                None => return refuse(&format!("the type with format {other:?}")),
            },
        };
        match (kind, dictionary) {
            (kind, None) => Ok(kind),
            (Kind::Int { width, is_signed }, Some(entries)) => {
                Ok(Kind::Dictionary { width, is_signed, entries: entries.kind()?.into() })
            }
            _ => Err(invalid("its dictionary's indices are not integers")),
        }
    }

    /// An extension's storage may be anything: dates, booleans, or the addresses of objects.
    fn is_extension(&self) -> bool {
        // SAFETY: metadata is null, or a count of pairs and then each name and value after its
        // length, all numbers being native `i32`s.
        unsafe {
            let number = |at: *const u8| at.cast::<i32>().read_unaligned().max(0) as usize;
            let pairs = if self.metadata.is_null() { 0 } else { number(self.metadata) };
            let mut at = self.metadata.wrapping_add(4);
            (0..2 * pairs).any(|field| {
                let text = slice::from_raw_parts(at.add(4), number(at));
                at = text.as_ptr_range().end;
                field % 2 == 0 && text == b"ARROW:extension:name"
            })
        }
    }
}

impl Array {
    fn column(&self, kind: &Kind) -> PyResult<Column<'_>> {
        require(self.release.is_some(), "it has been released")?;
        let (first, len) = (size(self.offset)?, size(self.length)?);
        let end = first + len;
        let rows = |width: usize, extra: usize| -> PyResult<&[u8]> {
            Ok(&self.buffer(1, (end + extra).saturating_mul(width))?[first * width..])
        };
        let ints = |width, is_signed, extra| -> PyResult<_> {
            Ok(Ints { bytes: rows(width, extra)?, width, is_signed })
        };
        let values = match *kind {
            Kind::Null => return Ok(Column { len, validity: None, values: Values::Nulls }),
            // An empty array need not have buffers.
            _ if len == 0 => return Ok(Column { len, validity: None, values: Values::Nulls }),
            Kind::Int { width, is_signed } => Values::Ints(ints(width, is_signed, 0)?),
            Kind::Fixed { width } => Values::Fixed(rows(width, 0)?, width),
            Kind::Offsets { width } => {
                let offsets = ints(width, true, 1)?;
                Values::Offsets(offsets, self.buffer(2, offsets.index(len))?)
            }
            Kind::Views => Values::Views(rows(16, 0)?.as_chunks().0, self.view_buffers()?),
            Kind::Dictionary { width, is_signed, ref entries } => {
                // SAFETY: a live array's dictionary is an array or null.
                let dictionary = unsafe { self.dictionary.as_ref() };
                let dictionary = dictionary.ok_or_else(|| invalid("its dictionary is missing"))?;
                Values::Dictionary(ints(width, is_signed, 0)?, dictionary.column(entries)?.into())
            }
        };
        // A count of -1 means unknown.
        let has_nulls = self.null_count > 0 || self.null_count < 0 && !self.pointer(0)?.is_null();
        let validity = has_nulls.then(|| self.buffer(0, end.div_ceil(8))).transpose()?;
        Ok(Column { len, validity: validity.map(|bits| (bits, first)), values })
    }

    /// They come between the views and a last buffer, which has their sizes.
    fn view_buffers(&self) -> PyResult<Vec<&[u8]>> {
        let count = size(self.n_buffers.saturating_sub(3))?;
        let sizes = self.buffer(2 + count, count.saturating_mul(8))?.as_chunks().0;
        (2..).zip(sizes).map(|(at, &len)| self.buffer(at, size(i64::from_le_bytes(len))?)).collect()
    }

    fn pointer(&self, at: usize) -> PyResult<*const u8> {
        require(at < size(self.n_buffers)? && !self.buffers.is_null(), "a buffer is missing")?;
        // SAFETY: a live array has `n_buffers` pointers.
        Ok(unsafe { *self.buffers.add(at) })
    }

    fn buffer(&self, at: usize, len_bytes: usize) -> PyResult<&[u8]> {
        if len_bytes == 0 {
            return Ok(&[]);
        }
        let start = self.pointer(at)?;
        require(!start.is_null(), "a buffer is missing")?;
        require(isize::try_from(len_bytes).is_ok(), "a length or offset is out of range")?;
        // SAFETY: callers ask for the length that the interface gives this buffer, and it stays
        // unchanged until the array is released.
        Ok(unsafe { slice::from_raw_parts(start, len_bytes) })
    }
}

/// At most `isize::MAX`, so that two can be added.
fn size(value: i64) -> PyResult<usize> {
    let size = isize::try_from(value).ok().and_then(|size| size.try_into().ok());
    size.ok_or_else(|| invalid("a length or offset is out of range"))
}

fn require(holds: bool, otherwise: &str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}

fn invalid(reason: &str) -> PyErr {
    PyValueError::new_err(format!("the Arrow array is invalid: {reason}"))
}
