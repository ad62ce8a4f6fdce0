//! A crawler whose threads fetch each page once, however its links are spelled.
//!
//!     cargo run --package bloomline --features url --example crawler_frontier

use std::thread;

use bloomline::{Error, Filter, KeyRule, Result, SharedFilter};

const PAGES: usize = 10_000;

/// Stands for the network. A page links to itself, to two more, and to things that are no page.
fn links_of(url: &str) -> Vec<String> {
    let number = url.rsplit('/').next().and_then(|last| last.split('#').next()?.parse().ok());
    let page: usize = number.expect("only pages are fetched");
    vec![
        format!("https://example.org/page/{page}#top"),
        format!("HTTPS://Example.ORG:443/page/{}", 2 * page % PAGES),
        format!("https://example.org/old/../page/{}", (2 * page + 1) % PAGES),
        "https://".to_owned(),
    ]
}

/// Fetches the pages, and returns the links that no thread has seen before.
fn crawl(seen: &SharedFilter, urls: &[String]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for link in urls.iter().flat_map(|url| links_of(url)) {
        match seen.insert(&link) {
            Ok(true) => found.push(link),
            Ok(false) | Err(Error::InvalidKey { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(found)
}

fn main() -> Result<()> {
    // A false positive skips a page, so the rate is strict. The filter grows with the crawl.
    let seen = SharedFilter::new(Filter::builder().keys(KeyRule::Url).rate(1e-9).build()?);
    let mut frontier = vec!["https://example.org/page/0".to_owned()];
    seen.insert_many(&frontier)?;

    let mut fetched = 0;
    while !frontier.is_empty() {
        fetched += frontier.len();
        let found: Result<Vec<_>> = thread::scope(|scope| {
            let shares = frontier.chunks(frontier.len().div_ceil(4));
            let threads: Vec<_> = shares.map(|urls| scope.spawn(|| crawl(&seen, urls))).collect();
            threads.into_iter().map(|thread| thread.join().expect("no thread panics")).collect()
        });
        frontier = found?.concat();
    }
    println!("{fetched} fetches for {PAGES} pages and {} links", 4 * fetched);
    assert_eq!(fetched, PAGES);
    Ok(())
}
