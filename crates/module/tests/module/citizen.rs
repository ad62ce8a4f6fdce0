//! A filter among the server's own commands, settings and permissions.

use std::time::Duration;

use test_servers::{Launcher, wait_until};

use crate::support::*;

const NONE: Option<&str> = None;

#[test]
fn settings_and_bits_are_renamed_copied_and_expired_as_one() {
    let server = server();
    run(&server, "BF.RESERVE a 0.001 50 EXPANSION 3; EXPIRE a 1000");
    add(&server, "a", 0..500);
    let chunks = scan(&server, "a");
    run(&server, "RENAME a b; COPY b c");
    assert!(ask::<i64>(&server, "TTL b") > 900);
    assert_eq!(scan(&server, "c"), chunks);
    add(&server, "c", 500..600);
    assert_eq!(scan(&server, "b"), chunks);
    run(&server, "PEXPIRE b 1");
    wait_until("the filter expires", || ask::<u64>(&server, "BF.CARD b") == 0);
    assert_refused(&server, "BF.INSERT b NOCREATE ITEMS x", NONE, "not found");
    assert_refused(&server, "BF.INFO b", NONE, "not found");
}

#[test]
fn every_command_refuses_a_key_of_another_type() {
    let server = server();
    run(&server, "SET b text");
    for line in EVERY_COMMAND {
        assert_refused(&server, line, NONE, "wrong kind of value");
    }
    assert_eq!(ask::<String>(&server, "GET b"), "text");
}

#[test]
fn only_a_change_breaks_a_watch() {
    let server = server();
    for (line, changes) in [
        ("BF.INSERT f NOCREATE ITEMS x", false),
        ("BF.RESERVE f 0.01 10", true),
        ("BF.RESERVE f 0.01 10", false),
        ("BF.ADD f x", true),
        ("BF.ADD f x", false),
        ("BF.MADD f x y", true),
        ("BF.MEXISTS f x z", false),
        ("BF.LOADCHUNK f 2 x", true),
    ] {
        let mut watcher = server.connection();
        redis::cmd("WATCH").arg("f").exec(&mut watcher).unwrap();
        let _ = try_with::<()>(&server, line, NONE);
        let done: Option<(String,)> = redis::pipe().atomic().ping().query(&mut watcher).unwrap();
        assert_eq!(done.is_none(), changes, "{line}");
    }
}

#[test]
fn changes_are_announced_as_keyspace_events() {
    let server = launcher("--notify-keyspace-events KA").server();
    let mut connection = server.connection();
    let mut events = connection.as_pubsub();
    events.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    events.subscribe("__keyspace@0__:f").unwrap();
    run(&server, "BF.ADD f x; BF.ADD f x; BF.MADD f x y; BF.LOADCHUNK f 2 x; DEL f");
    for expected in ["bf.reserve", "bf.add", "bf.add", "bf.loadchunk", "del"] {
        assert_eq!(events.get_message().unwrap().get_payload::<String>().unwrap(), expected);
    }
}

#[test]
fn permissions_tell_reading_from_writing() {
    let server = server();
    let allowed = |rules: &str| {
        run(&server, &format!("ACL SETUSER user reset on {rules}"));
        EVERY_COMMAND.map(|line| ask::<String>(&server, &format!("ACL DRYRUN user {line}")) == "OK")
    };
    let reading: [bool; 11] = std::array::from_fn(|at| at >= 5);
    assert_eq!(allowed("+@all %R~b"), reading);
    assert_eq!(allowed("+@all ~other"), [false; 11]);
    if server.info("redis_version").unwrap().starts_with("7.0.") {
        assert_refused(&server, "ACL CAT bloom", NONE, "Unknown category");
    } else {
        assert_eq!(allowed("+@bloom ~*"), [true; 11]);
        assert_eq!(allowed("+@read ~*"), reading);
    }
}

#[test]
fn defaults_come_from_load_arguments_then_the_configuration_then_config_set() {
    let prefix = if is_redis_8(&server()) { "bf-" } else { "bf." };
    let server =
        launcher(&format!("ERROR_RATE 0.1 INITIAL_SIZE 5 --{prefix}initial-size 7")).server();
    let rate = format!("{prefix}error-rate");
    assert_eq!(ask::<(String, f64)>(&server, &format!("CONFIG GET {rate}")).1, 0.1);
    assert_refused(&server, "CONFIG SET", (&rate, 2), "error rate must be in the range");
    run(&server, &format!("BF.ADD a x; CONFIG SET {rate} 0.002; BF.ADD b x"));
    for (name, end) in [("a", "7 size:1 ratio:0.05"), ("b", "7 size:1 ratio:0.001")] {
        assert!(ask::<Vec<String>>(&server, &format!("BF.DEBUG {name}"))[1].ends_with(end));
    }
}

#[test]
fn a_load_that_fails_says_why_and_leaves_the_server_running() {
    let (server, path) =
        (Launcher::new().server(), test_servers::our_module().display().to_string());
    assert_refused(&server, "MODULE LOAD", (&path, "ERROR_RATE", 5), "Error loading");
    assert!(server.log().contains("ERROR_RATE: error rate must be in the range"));
    with::<()>(&server, "MODULE LOAD", &path);
    assert_refused(&server, "MODULE LOAD", &path, "Error loading");
    assert!(server.log().contains("a module named bf is loaded already"));
    assert_refused(&server, "MODULE UNLOAD bf", NONE, "data types");
    assert!(ask::<bool>(&server, "BF.ADD f x"));
}
