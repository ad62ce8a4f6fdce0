//! `remove`, `allow`, `rebuild` and `merge`.

use crate::support::{Sandbox, addresses};

#[test]
fn a_removed_key_is_absent_until_added_and_is_not_stored_in_clear() {
    let dir = Sandbox::new();
    dir.feed("build f", addresses(0..1000)).ok();
    dir.run("remove f -k user7@example.org -k stranger").ok();
    assert_eq!(dir.feed("check f -v", addresses(0..1000)).ok(), "user7@example.org\n");
    dir.run("check f -k user7@example.org").exits(1);
    assert_eq!(dir.info("f")["removed"], 2);
    assert!(!String::from_utf8_lossy(&dir.read("f")).contains("user7"));
    dir.run("add f -k user7@example.org").ok();
    dir.run("check f -k user7@example.org").ok();
}

#[test]
fn the_allow_list_wins_until_it_is_undone() {
    let dir = Sandbox::new();
    dir.run("build f --keys int -k 1").ok();
    dir.run("allow f -k 02 -k -3").ok();
    dir.run("add f -k 2").ok();
    dir.run("check f -k 2").exits(1);
    assert_eq!(dir.run("allow f --list").ok(), "2\n-3\n");
    dir.feed("allow f", "4\nfive\n").fails("standard input:2: \"five\": not a valid int key");
    dir.run("allow f --undo -k 2").ok();
    dir.run("check f -k 2").ok();
    assert_eq!(dir.info("f")["allowed"], 1);
}

#[test]
fn rebuild_runs_when_needed_and_doubts_a_short_list() {
    let dir = Sandbox::new();
    dir.write("list", addresses(0..1000));
    dir.run("build f list -p 1e-6").ok();
    dir.feed("remove f", addresses(0..100)).ok();
    let before = dir.read("f");
    dir.run("rebuild f list --if-needed").ok();
    assert!(dir.read("f") == before);

    assert!(dir.run("remove f -k user100@example.org").stderr.contains("f needs a rebuild"));
    dir.run("rebuild f list --if-needed").ok();
    let info = dir.info("f");
    assert_eq!(
        (&info["capacity"], &info["removed"], &info["needs_rebuild"]),
        (&899.into(), &101.into(), &false.into())
    );
    assert!(dir.run("check f list").ok() == addresses(101..1000));

    dir.run("rebuild f").fails("needs the full LIST");
    dir.feed("rebuild f -", addresses(600..1000)).fails("400 keys, under half of the 899");
    dir.feed("rebuild f - --force --layout classic", addresses(600..1000)).ok();
    assert_eq!(dir.info("f")["layout"], "classic");
}

#[test]
fn decrement_needs_a_counting_filter_and_a_key_that_is_there() {
    let dir = Sandbox::new();
    dir.feed("build plain", "a\n").ok();
    dir.run("remove plain --decrement -k a").fails("needs --layout counting");
    dir.feed("build f --layout counting", "a\nb\nb\n").ok();
    dir.feed("remove f --decrement", "a\nc\n")
        .fails("standard input:2: \"c\": it is not in the filter");
    dir.feed("remove f --decrement", "a\nb\n").ok();
    assert_eq!(dir.feed("check f", "a\nb\n").ok(), "b\n");
    dir.run("build g --layout counting --window 1h")
        .fails("a window takes the blocked or the classic layout");
}

#[test]
fn merge_joins_like_filters_and_names_what_differs() {
    let dir = Sandbox::new();
    dir.feed("build a -n 3000 -p 1e-6", addresses(0..2000)).ok();
    dir.feed("build b -n 3000 -p 1e-6", addresses(1000..3000)).ok();
    dir.feed("build c -n 3000 -p 1e-6", addresses(3000..6000)).ok();
    dir.run("build seeded -n 3000 -p 1e-6 --seed 1").ok();
    dir.run("merge both a b --intersect").ok();
    assert_eq!(dir.feed("check both -c", addresses(1000..2000)).ok(), "1000\n");
    dir.run("merge out a seeded").fails("a and seeded: the filters differ in seed: 0 against 1");
    dir.run("merge out a b c").fails("capacity of at least 6");
    dir.run("merge c a b").fails("c exists already");
    dir.run("merge a a b").ok();
    assert!(dir.feed("check a", addresses(0..4000)).ok() == addresses(0..3000));
}
