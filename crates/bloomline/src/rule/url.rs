//! The `url` rule.

use url::{Position, Url};

use super::Reason;

pub(super) fn normalise<'a>(bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8], Reason> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
    let url = Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => "it has no scheme, such as https://",
        url::ParseError::InvalidPort => "its port is not a number up to 65535",
        _ => "its host is missing or malformed",
    })?;
    scratch.clear();
    scratch.extend_from_slice(url[..Position::AfterQuery].as_bytes());
    Ok(scratch)
}
