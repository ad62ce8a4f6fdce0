//! International domain names that are in their ASCII form already.

use std::fmt;

use idna::uts46::{AsciiDenyList, ErrorPolicy, Hyphens, ProcessingSuccess, Uts46};

/// Whether IDNA would leave `name` as it is. Unlike converting it, this allocates nothing.
pub(super) fn is_normal(name: &str) -> bool {
    let mut rest = Expected(Some(name));
    let (deny, hyphens, policy) = (AsciiDenyList::URL, Hyphens::Allow, ErrorPolicy::FailFast);
    let as_unicode = |_: &[char], _: &[char], _| false;
    match Uts46::new().process(name.as_bytes(), deny, hyphens, policy, as_unicode, &mut rest, None)
    {
        Ok(ProcessingSuccess::Passthrough) => true,
        Ok(ProcessingSuccess::WroteToSink) => rest.0 == Some(""),
        Err(_) => false,
    }
}

/// The text that is yet to be written, or `None` after any other. The library panics if its sink
/// fails, so this one does not.
struct Expected<'a>(Option<&'a str>);

impl fmt::Write for Expected<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.and_then(|rest| rest.strip_prefix(text));
        Ok(())
    }
}
