//! The commands in the docs print what the docs show.

use std::path::Path;

use crate::support::Sandbox;

/// Runs a page's `console` blocks in order, in one folder that has the samples.
fn run_page(page: &str) {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let text = std::fs::read_to_string(top.join(page)).unwrap();
    let dir = Sandbox::new();
    std::os::unix::fs::symlink(top.join("samples"), dir.path("samples")).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty(), "{page} shows no command");
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let ran = dir.shell(command);
        assert!(matches!(ran.code, Some(0 | 1)), "{page}: {command}: {}", ran.stderr);
        assert_eq!(String::from_utf8_lossy(&ran.stdout).trim_end(), shown, "{page}: {command}");
    }
}

#[test]
fn the_pages_show_real_output() {
    for page in
        ["README.md", "README.zh-CN.md", "docs/command-line.md", "docs/deleting.md", "docs/keys.md"]
    {
        run_page(page);
    }
}
