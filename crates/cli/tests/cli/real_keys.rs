//! Blocklists, crawls, prose and tables.

mod spell;
mod tables;

use crate::support::*;

/// A folder with the shipped samples in `samples`.
fn with_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples");
    std::os::unix::fs::symlink(samples, sandbox.path("samples")).unwrap();
    sandbox
}

#[test]
fn the_spam_job_runs_as_written() {
    let job = "set -e
        bloomline build spam.bloom samples/blocklist.txt --keys mail -p 1e-6
        bloomline allow spam.bloom -k billing@spam.example
        bloomline check spam.bloom samples/senders.txt";
    let caught = "\"A Friend\" <Mallory@Example.ORG>\noffers@news.spam.example\n192.0.2.77\n2001:DB8:BAD:1::25\n";
    assert_eq!(with_samples().shell(job).ok(), caught);
}

#[test]
fn the_crawl_job_runs_as_written() {
    let (sandbox, job) = (with_samples(), "dedupe samples/crawl.txt --keys url --state seen.bloom");
    let pages = ["", "docs/intro", "docs/Intro", "search?q=bloom"];
    assert_eq!(
        sandbox.run(job).ok(),
        pages.map(|page| format!("https://example.org/{page}\n")).concat()
    );
    assert_eq!(sandbox.run(job).ok(), "");
}

#[test]
fn the_spelling_job_runs_as_written() {
    let job = "set -e
        bloomline build words.bloom /usr/share/dict/american-english --keys word
        bloomline spell words.bloom samples/essay.txt";
    let typos = ["2:21: recieve", "3:45: teh", "4:73: finnished"];
    let expected = typos.map(|typo| format!("samples/essay.txt:{typo}\n")).concat();
    assert_eq!(with_samples().shell(job).exits(1), expected);
}

#[test]
fn a_line_that_does_not_fit_is_refused_skipped_absent_or_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "# heading\n; heading\na@example.org\nnot one\nnot one\n");
    sandbox.run("build f list --keys mail").fails("list:4: \"not one\": not a valid mail key");
    assert_eq!(sandbox.names(), ["list"]);
    let built = sandbox.run("build f list --keys mail --skip-invalid");
    assert!(built.stderr.contains("skipped: 2"), "{built:?}");

    let before = sandbox.read("f");
    sandbox.feed("add f", "b@example.org\nemail\n").fails("standard input:2");
    assert_eq!(sandbox.read("f"), before);
    assert_eq!(sandbox.run("check -v f list").ok(), "not one\nnot one\n");
    assert_eq!(sandbox.run("dedupe list --keys mail").ok(), "a@example.org\nnot one\n");
}
