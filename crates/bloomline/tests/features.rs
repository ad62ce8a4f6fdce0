//! Apart from the suite, so that `run.sh` can quickly build it again without the features.

use bloomline::{Filter, KeyRule};

#[test]
fn a_rule_works_or_is_refused_by_the_name_of_its_feature() {
    let rules = [
        (KeyRule::Text, "`text`", cfg!(feature = "text")),
        (KeyRule::Word, "`text`", cfg!(feature = "text")),
        (KeyRule::Url, "`url`", cfg!(feature = "url")),
        (KeyRule::Mail, "`mail`", cfg!(feature = "mail")),
    ];
    let saved = Filter::from_bytes(include_bytes!("golden/v1-mail.bloom"));
    let built =
        rules.map(|(rule, feature, is_on)| (Filter::builder().keys(rule).build(), feature, is_on));
    for (filter, feature, is_on) in
        built.into_iter().chain([(saved, "`mail`", cfg!(feature = "mail"))])
    {
        match is_on {
            true => assert!(filter.is_ok()),
            false => assert!(filter.unwrap_err().to_string().contains(feature)),
        }
    }
}
