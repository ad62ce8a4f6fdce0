//! The example in the docs, which needs a server and so cannot be a doc test.

use bloomline_redis::{Blocking, Client, Codec, Result, Settings};

fn blocking(url: &str) -> Result<()> {
    let client = Blocking::connect(url)?;
    let spam = client.open_or_create("spam", Settings::new().capacity(10_000_000))?;
    spam.insert_many(&["a@example.org", "b@example.org"])?;
    assert!(spam.contains("a@example.org")?);
    Ok(())
}

async fn on_tokio(url: &str) -> Result<()> {
    let client = Client::connect(url).await?;
    let users = client.create_redisson("users", Codec::Kryo5, 1_000_000, 0.01).await?;
    users.insert("ada").await?;
    assert_eq!(users.contains_many(&["ada", "bob"]).await?, [true, false]);
    Ok(())
}

#[test]
fn the_docs_show_this_code_and_it_runs() {
    let shown = test_servers::Page::read("redis.md", &["console", "rust"]).code("rust");
    assert!(include_str!("docs.rs").contains(&shown));
    let server = test_servers::Launcher::new().server();
    blocking(&server.url()).unwrap();
    crate::support::runtime().block_on(on_tokio(&server.url())).unwrap();
}
