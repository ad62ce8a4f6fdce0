//! The examples in a page of the docs, to be run on a test's server.

use std::path::Path;

/// A Markdown page.
#[derive(Debug)]
pub struct Page(String);

impl Page {
    /// Reads `docs/NAME`, which must have fenced blocks in just these languages, in this order.
    pub fn read(name: &str, languages: &[&str]) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
        let page = Self(std::fs::read_to_string(path).expect("the page exists"));
        let found: Vec<_> = page.fenced().map(|(language, _)| language).collect();
        assert_eq!(found, languages, "{name} has a block that no test runs");
        page
    }

    fn fenced(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    }

    /// The blocks in one language, end to end.
    pub fn code(&self, language: &str) -> String {
        self.fenced().filter(|(found, _)| *found == language).map(|(_, code)| code).collect()
    }

    /// The commands of the `console` blocks as a Bash script, and what it must print.
    pub fn console(&self) -> (String, String) {
        let (mut script, mut shown) = (String::from("set -eo pipefail\n"), String::new());
        for line in self.code("console").split_inclusive('\n') {
            match line.strip_prefix("$ ") {
                Some(command) => script += command,
                None => shown += line,
            }
        }
        (script, shown)
    }
}
