//! Columns of keys in other libraries' memory. `arrow` and `numpy` turn their pointers into
//! slices; everything here is safe, and checks each offset that it follows.

pub(crate) mod arrow;
pub(crate) mod numpy;
mod padded;
mod run;

use std::ops::Range;

use bloomline::KeyRef;
use pyo3::PyResult;

use self::padded::{Transcoder, trim};
pub(crate) use self::run::Run;

type Visit<'a> = &'a mut dyn FnMut(&Column<'_>) -> PyResult<()>;

/// Why a row is no key.
type Reason = &'static str;

const OUT_OF_BOUNDS: Reason = "the Arrow array is invalid: it points outside its buffers";

pub(crate) struct Column<'a> {
    pub(crate) len: usize,
    /// A bit for each row, clear for a null, and the place of the first row's bit.
    validity: Option<(&'a [u8], usize)>,
    values: Values<'a>,
}

/// Each starts at the column's first row.
enum Values<'a> {
    Nulls,
    Ints(Ints<'a>),
    /// Row `i` is the bytes between offsets `i` and `i + 1`.
    Offsets(Ints<'a>, &'a [u8]),
    /// Arrow's string views, and the buffers of the long ones.
    Views(&'a [[u8; 16]], Vec<&'a [u8]>),
    Dictionary(Ints<'a>, Box<Column<'a>>),
    /// Bytes of one width.
    Fixed(&'a [u8], usize),
    /// NumPy's `S`: as `Fixed`, padded with zeros.
    Padded(&'a [u8], usize),
    /// NumPy's `U`: code points, padded with zeros. The width is in code points.
    Utf32(&'a [[u8; 4]], usize),
}

/// Little-endian integers, not always aligned.
#[derive(Clone, Copy)]
struct Ints<'a> {
    bytes: &'a [u8],
    width: usize,
    is_signed: bool,
}

impl Ints<'_> {
    /// Sign-extended, as keys are.
    #[inline(always)]
    fn get(&self, at: usize) -> u64 {
        let bytes = self.bytes;
        match (self.width, self.is_signed) {
            (1, false) => bytes[at].into(),
            (1, true) => bytes[at].cast_signed() as u64,
            (2, false) => u16::from_le_bytes(bytes.as_chunks().0[at]).into(),
            (2, true) => i16::from_le_bytes(bytes.as_chunks().0[at]) as u64,
            (4, false) => u32::from_le_bytes(bytes.as_chunks().0[at]).into(),
            (4, true) => i32::from_le_bytes(bytes.as_chunks().0[at]) as u64,
            _ => u64::from_le_bytes(bytes.as_chunks().0[at]),
        }
    }

    /// A negative one is beyond any buffer.
    #[inline(always)]
    fn index(&self, at: usize) -> usize {
        self.get(at).try_into().unwrap_or(usize::MAX)
    }
}

impl<'a> Column<'a> {
    /// The whole column, if the library's vector code can read it in place.
    pub(crate) fn words(&self) -> Option<&'a [u64]> {
        match (&self.values, self.validity) {
            (Values::Ints(ints), None) if ints.width == 8 => {
                bytemuck::try_cast_slice(ints.bytes).ok()
            }
            _ => None,
        }
    }

    /// Appends the rows to `run`, up to the first that is no key. `text` holds any that need
    /// transcoding.
    pub(crate) fn decode<'k>(
        &'k self,
        mut rows: Range<usize>,
        text: &'k mut Vec<u8>,
        run: &mut Run<KeyRef<'k>>,
    ) -> Result<(), Reason> {
        if let Values::Utf32(units, width) = self.values {
            return self.transcode(rows, units, width, text, run);
        }
        // The commonest kind gets a loop of its own, with nothing to decide for each row.
        if let (Values::Offsets(offsets, bytes), None) = (&self.values, self.validity) {
            return rows.try_for_each(|row| between(offsets, bytes, row).map(|key| run.push(key)));
        }
        rows.try_for_each(|row| {
            match self.key(row)? {
                Some(key) => run.push(key),
                None => run.push_null(),
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn is_null(&self, row: usize) -> bool {
        self.validity.is_some_and(|(bits, first)| {
            let bit = first + row;
            bits[bit / 8] >> (bit % 8) & 1 == 0
        })
    }

    #[inline(always)]
    fn key(&self, row: usize) -> Result<Option<KeyRef<'_>>, Reason> {
        let (mut column, mut row) = (self, row);
        while !column.is_null(row) {
            return Ok(Some(match column.values {
                Values::Nulls => break,
                Values::Ints(ints) => KeyRef::Int(ints.get(row)),
                Values::Offsets(ref offsets, bytes) => between(offsets, bytes, row)?,
                Values::Views(views, ref buffers) => viewed(&views[row], buffers)?,
                Values::Fixed(bytes, width) => KeyRef::Bytes(&bytes[row * width..][..width]),
                Values::Padded(bytes, width) => KeyRef::Bytes(trim(&bytes[row * width..][..width])),
                Values::Dictionary(indices, ref entries) => {
                    (column, row) = (entries, indices.index(row));
                    if row >= column.len {
                        return Err(OUT_OF_BOUNDS);
                    }
                    continue;
                }
                Values::Utf32(..) => unreachable!("it is transcoded"),
            }));
        }
        Ok(None)
    }

    fn transcode<'k>(
        &self,
        rows: Range<usize>,
        units: &[[u8; 4]],
        width: usize,
        text: &'k mut Vec<u8>,
        run: &mut Run<KeyRef<'k>>,
    ) -> Result<(), Reason> {
        let mut transcoder =
            Transcoder::new(&units[rows.start * width..rows.end * width], width, text);
        let mut spans = Vec::with_capacity(rows.len());
        let result = rows.enumerate().try_for_each(|(at, row)| {
            spans.push(if self.is_null(row) { None } else { Some(transcoder.row(at)?) });
            Ok(())
        });
        for span in spans {
            match span {
                Some(span) => run.push(KeyRef::Bytes(&text[span])),
                None => run.push_null(),
            }
        }
        result
    }
}

#[inline(always)]
fn between<'a>(offsets: &Ints<'_>, bytes: &'a [u8], row: usize) -> Result<KeyRef<'a>, Reason> {
    bytes.get(offsets.index(row)..offsets.index(row + 1)).map(KeyRef::Bytes).ok_or(OUT_OF_BOUNDS)
}

/// A view is a length, then up to 12 bytes, or else a prefix, a buffer's number and an offset.
#[inline(always)]
fn viewed<'a>(view: &'a [u8; 16], buffers: &[&'a [u8]]) -> Result<KeyRef<'a>, Reason> {
    let field = |at: usize| u32::from_le_bytes(view.as_chunks().0[at]) as usize;
    let bytes = match field(0) {
        len @ ..=12 => view.get(4..4 + len),
        len => buffers.get(field(2)).and_then(|buffer| buffer.get(field(3)..)?.get(..len)),
    };
    bytes.map(KeyRef::Bytes).ok_or(OUT_OF_BOUNDS)
}
