//! The mail rule, and the other rules that have a fast path of our own.

use bloomline::{Filter, KeyRule};

/// A key that is taken is found, and its normal form is the same key and is normal.
pub(crate) fn mail(key: &[u8]) {
    for rule in [KeyRule::Mail, KeyRule::Url, KeyRule::Text, KeyRule::Word] {
        if rule.check(key).is_err() {
            continue;
        }
        let mut filter = Filter::builder().keys(rule).capacity(1).build().unwrap();
        let mut listed = filter.clone();
        assert!(filter.insert(key).unwrap() && filter.contains(key), "{rule}");
        assert!(listed.allow(key));
        let normal = listed.allowed()[0];
        assert!(filter.remove(normal) && !filter.contains(key), "{rule}");
    }
}
