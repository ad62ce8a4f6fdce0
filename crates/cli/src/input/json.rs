//! `--field`: one member of each object of JSON Lines.

use std::fmt;
use std::ops::ControlFlow;

use serde_core::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::records::{Records, Span};

/// Returns whether any record has the field, or `None` if there are no records.
pub(super) fn read(records: &mut Records<'_>, field: &str) -> Option<bool> {
    let (mut start, mut has_field) = (0, None);
    for feed in memchr::memchr_iter(b'\n', records.text) {
        let end = feed as u32 + 1;
        let record = Span { start: std::mem::replace(&mut start, end), end };
        let line = records.text[record.range()].trim_ascii_end();
        if line.is_empty() {
            continue;
        }
        let value = member(line, field);
        has_field = has_field.max(Some(matches!(value, Ok(Some(_)))));
        let flow =
            value.and_then(|value| push(records, record, field, value)).unwrap_or_else(|error| {
                // The library's message ends in a line number, which is always 1.
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                records.refuse(record, format_args!("not one JSON object on a line: {cause}"))
            });
        if flow.is_break() {
            break;
        }
    }
    has_field
}

/// A string is its text, and a number or a truth value is as it was written.
fn push<'a>(
    records: &mut Records<'a>,
    record: Span,
    field: &str,
    value: Option<&'a RawValue>,
) -> serde_json::Result<ControlFlow<()>> {
    let Some(json) = value.map(RawValue::get) else {
        return Ok(records.push_keyless(record, format_args!("there is no field {field:?}")));
    };
    match json.as_bytes() {
        b"null" | b"\"\"" => {
            return Ok(records.push_keyless(record, format_args!("{field:?} is empty")));
        }
        [b'[' | b'{', ..] => {
            return Ok(
                records.refuse(record, format_args!("{field:?} is not a string or a number"))
            );
        }
        [b'"', text @ .., b'"'] if text.contains(&b'\\') => {
            records.push_copy(record, serde_json::from_str::<String>(json)?.as_bytes());
        }
        [b'"', key @ .., b'"'] | key => records.push(record, key),
    }
    Ok(ControlFlow::Continue(()))
}

/// Checks the whole line, but builds none of the other members.
fn member<'a>(line: &'a [u8], name: &str) -> serde_json::Result<Option<&'a RawValue>> {
    let mut json = serde_json::Deserializer::from_slice(line);
    let value = json.deserialize_map(Member(name))?;
    json.end().map(|()| value)
}

struct Member<'n>(&'n str);

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut value = None;
        while let Some(is_wanted) = map.next_key_seed(IsNamed(self.0))? {
            match is_wanted {
                true => value = Some(map.next_value()?),
                false => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(value)
    }
}

struct IsNamed<'n>(&'n str);

impl<'de> DeserializeSeed<'de> for IsNamed<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, name: D) -> Result<bool, D::Error> {
        name.deserialize_bytes(self)
    }
}

impl Visitor<'_> for IsNamed<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<bool, E> {
        Ok(name == self.0.as_bytes())
    }
}
