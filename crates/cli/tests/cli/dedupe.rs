//! `dedupe`, stopped and resumed.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use crate::support::{Sandbox, addresses};

/// Starts a deduper that has printed `a` and `b`, and waits for more.
fn started(dir: &Sandbox) -> Child {
    let mut child = dir.spawn("dedupe --state seen");
    child.stdin.as_mut().unwrap().write_all(b"a\nb\nunfinished").unwrap();
    assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(2).count(), 2);
    child
}

/// Keeps the child's input open, so that only the signal can end it.
fn end_by(dir: &Sandbox, child: &mut Child, signal: i32) {
    let _open = child.stdin.take();
    dir.shell(&format!("kill -{signal} {}", child.id())).ok();
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
}

#[test]
fn each_line_is_printed_once_and_in_order() {
    let list = [0..150_000, 100_000..250_000, 0..300_000].map(addresses).concat();
    assert!(Sandbox::new().feed("dedupe", list).ok() == addresses(0..300_000));
}

#[test]
fn a_state_is_made_and_resumed_but_not_with_other_settings() {
    let dir = Sandbox::new();
    assert_eq!(dir.feed("dedupe --state seen -n 10", "a\nb\na\n").ok(), "a\nb\n");
    assert_eq!(dir.feed("dedupe --state seen -n 10 -p 1e-9", "b\nc\n").ok(), "c\n");
    dir.run("dedupe --state seen -p 1%").fails("seen was made with a rate of 1e-9");
    dir.run("dedupe --state seen --keys url").fails("--keys exact");
    dir.run("dedupe --state seen --window 1h").fails("no window");
    assert_eq!(dir.names(), ["seen"]);
}

#[test]
fn sigint_and_sigterm_save_what_was_printed() {
    for signal in [2, 15] {
        let dir = Sandbox::new();
        end_by(&dir, &mut started(&dir), signal);
        assert_eq!(dir.names(), ["seen"]);
        assert_eq!(dir.feed("dedupe --state seen", "a\nb\nunfinished\n").ok(), "unfinished\n");
    }
}

#[test]
fn an_idle_deduper_saves_without_being_asked() {
    let dir = Sandbox::new();
    let mut child = started(&dir);
    let is_saved = (0..600).any(|_| {
        sleep(Duration::from_millis(100));
        dir.run("check seen -k b").code == Some(0)
    });
    end_by(&dir, &mut child, 9);
    assert!(is_saved);
}

#[test]
fn behind_a_stalled_reader_exactly_the_written_lines_count_as_seen() {
    let list = addresses(0..100_000);
    // Under the url rule these lines are invalid, and are remembered as exact bytes.
    for (signal, rule) in [(9, "exact"), (15, "exact"), (15, "url")] {
        let dir = Sandbox::new();
        dir.write("list", &list);
        let mut child = dir.spawn(&format!("dedupe list --state seen --keys {rule}"));
        let (mut stdout, mut printed) = (child.stdout.take().unwrap(), vec![0; 300_000]);
        stdout.read_exact(&mut printed).unwrap();
        end_by(&dir, &mut child, signal);
        stdout.read_to_end(&mut printed).unwrap();
        let resumed = dir.run("dedupe list --state seen").ok();
        assert!(list.ends_with(&resumed) && printed.len() + resumed.len() >= list.len());
        assert!(signal == 9 || [&printed, resumed.as_bytes()].concat() == list.as_bytes());
    }
}

#[test]
fn lines_that_could_not_be_written_never_count_as_seen() {
    let (dir, list) = (Sandbox::new(), addresses(0..100_000));
    dir.write("list", &list);
    dir.shell("bloomline dedupe list --state seen >/dev/full").fails("No space");
    dir.shell("bloomline dedupe list --state seen | head -1").ok();
    let resumed = dir.run("dedupe list --state seen").ok();
    // A pipe holds 64 KiB, and `head` may have read as much.
    assert!(list.ends_with(&resumed) && (1..=128 << 10).contains(&(list.len() - resumed.len())));
}

#[test]
fn a_state_that_fills_keeps_what_was_printed() {
    let dir = Sandbox::new();
    dir.run("build seen -n 100 -p 1e-9 --fixed").ok();
    assert_eq!(dir.feed("dedupe --state seen", addresses(0..200)).exits(2), addresses(0..100));
    assert_eq!(dir.feed("dedupe --state seen", addresses(0..200)).exits(2), "");
}

#[test]
fn what_was_printed_before_a_bad_list_stays_seen() {
    let dir = Sandbox::new();
    dir.write("good", "a\n");
    dir.write("bad", b"\x1f\x8b\x08\x00\x00\x00");
    dir.run("dedupe good bad --state seen").fails("bad: ");
    assert_eq!(dir.run("dedupe good --state seen").ok(), "");
}

#[test]
fn a_line_is_due_again_after_its_window() {
    let dir = Sandbox::new();
    assert_eq!(dir.feed("dedupe --state hour --window 1h", "a\na\n").ok(), "a\n");
    assert_eq!(dir.feed("dedupe --state blink --window 20ms", "a\na\n").ok(), "a\n");
    sleep(Duration::from_millis(40));
    assert_eq!(dir.feed("dedupe --state hour", "a\n").ok(), "");
    assert_eq!(dir.feed("dedupe --state blink", "a\n").ok(), "a\n");
}
