//! The README's program. It saves to the working directory, so it has this process to itself.

#[test]
#[rustfmt::skip]
fn the_readmes_program_runs() -> Result<(), Box<dyn std::error::Error>> {
    let readme = std::fs::read_to_string("../../README.md")?;
    let dir = tempfile::tempdir()?;
    std::env::set_current_dir(&dir)?;

    use bloomline::Filter;

    let mut filter = Filter::new(1_000_000, 0.01)?;   // capacity, rate
    filter.insert("a@example.org")?;                  // text, bytes or integers
    assert!(filter.contains("a@example.org"));
    filter.remove("a@example.org");                   // harms no other key
    filter.save("spam.bloom")?;

    assert!(!Filter::open("spam.bloom")?.contains("a@example.org"));
    let shown = readme.split("```").find_map(|block| block.strip_prefix("rust")).ok_or("no code")?;
    assert!(include_str!("readme.rs").replace("\n    ", "\n").contains(shown));
    Ok(())
}
