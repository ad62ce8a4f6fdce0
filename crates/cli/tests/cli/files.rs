//! A file is whole or refused, and no writer loses another's keys.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Sandbox, addresses, finish};

#[test]
fn build_overwrites_nothing_by_a_slip() {
    let dir = Sandbox::new();
    dir.write("list", "a\n");
    dir.run("build list").fails("list exists already; --force");
    dir.run("build list ./list --force").fails("list is also one of the lists");
    dir.shell("bloomline build list --force <list").fails("list is also one of the lists");
    dir.run("build /dev/null list --force").fails("not a regular file");
    dir.run("dedupe --state list").fails("list: not a bloomline filter");
    assert_eq!(dir.read("list"), b"a\n");
    assert_eq!(dir.names(), ["list"]);
}

#[test]
fn writers_at_the_same_time_all_keep_their_keys() {
    let dir = Sandbox::new();
    dir.run("build f -n 1M").ok();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let child = dir.spawn("add f");
            scope.spawn(move || {
                finish(child, addresses(writer * 5000..(writer + 1) * 5000).as_bytes()).ok()
            });
        }
    });
    assert_eq!(dir.feed("check f -c", addresses(0..40_000)).ok(), "40000\n");
    assert_eq!(dir.names(), ["f"]);
}

#[test]
fn a_save_keeps_permissions_and_links() {
    let dir = Sandbox::new();
    symlink("real", dir.path("link")).unwrap();
    dir.run("build link -k a").ok();
    fs::set_permissions(dir.path("real"), Permissions::from_mode(0o600)).unwrap();
    dir.run("add link -k b").ok();
    dir.run("check real -k b").ok();
    assert!(dir.path("link").is_symlink());
    assert_eq!(fs::metadata(dir.path("real")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn damage_is_an_error_in_every_command() {
    let dir = Sandbox::new();
    dir.feed("build f", addresses(0..1000)).ok();
    dir.run("verify f").ok();
    let mut bytes = dir.read("f");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    dir.write("f", bytes);
    for command in ["verify f", "info f", "check f", "check f -k a", "add f", "dedupe --state f"] {
        dir.run(command).fails("f: the file is damaged");
    }
}
