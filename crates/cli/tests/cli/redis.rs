//! Filters on a real server.

use std::io::{BufRead, BufReader, Write};

use test_servers::{Launcher, Server};

use crate::support::{Sandbox, addresses, finish};

fn start() -> (Sandbox, Server, String) {
    let server = Launcher::new().server();
    let redis = format!("--redis {}", server.url());
    (Sandbox::new(), server, redis)
}

#[test]
fn every_command_gives_on_a_server_what_it_gives_in_a_file() {
    let (sandbox, server, redis) = start();
    sandbox.write("list", addresses(0..3000) + "spam.example\n10.0.0.0/8\n");
    sandbox.write("most", addresses(3..3200));
    let asks = addresses(0..4000) + "a@mx.spam.example\nboss@spam.example\n10.1.2.3\nno address\n";
    sandbox.write("asks", &asks);
    let same = |line: &str, input: &str| {
        let [file, shared] = [line, &format!("{line} {redis}")].map(|l| sandbox.feed(l, input));
        assert_eq!(shared.code, file.code, "{line}: {}", shared.stderr);
        assert!(shared.stdout == file.stdout && file.code != Some(2), "{line}");
    };
    for line in [
        "build f list --keys mail -p 1e-7",
        "add f -k User3500@Example.org",
        "remove f -k user1@example.org -k user2@example.org -k user5@example.org",
        "add f most",
        "allow f -k boss@spam.example -k 10.1.0.0/16",
        "allow f --list",
        "allow f --undo -k 10.1.0.0/16",
        "rebuild f list --if-needed",
        "rebuild f list",
        "check f -v -c -k user1@example.org -k user3@example.org",
    ] {
        same(line, "");
        // A file is checked in a local copy, and a pipe on the server.
        same("check f asks", "");
        same("check f -v", &asks[asks.len() - 400..]);
    }
    same("dedupe --state seen --keys text -n 1000", "a\nA\nb\n");
    same("dedupe --state seen", "B\nc\n");

    sandbox.run(&format!("rebuild f list -n 500k {redis}")).ok();
    let info = sandbox.info(&format!("f {redis}"));
    assert_eq!((&info["estimated_keys"], &info["removed"]), (&3000.into(), &2.into()));
    assert_eq!((&info["capacity"], &info["shard_kind"]), (&500_000.into(), &"bitmap".into()));

    sandbox.run(&format!("rebuild f -k a@b.example {redis}")).fails("use --force");
    sandbox.run(&format!("rebuild f asks {redis}")).fails("asks:4004: \"no address\"");
    assert!(!server.call::<bool>(&["HEXISTS", "f", "owner"]));
    sandbox.run(&format!("build f list {redis}")).fails("--force");
    sandbox.run(&format!("build f list --force --shards 5 {redis}")).ok();
    assert_eq!(sandbox.info(&format!("f {redis}"))["shards"], 5);
}

#[test]
fn redissons_filter_is_built_added_to_and_checked_in_bulk_or_by_key() {
    let (sandbox, server, redis) = start();
    let users = &format!("users --format redisson --codec kryo5 {redis}");
    sandbox.run(&format!("build {users} -n 100 -p 0.03 -k hello")).ok();
    for bit in ["140", "205", "400", "465", "660"] {
        assert!(server.call::<bool>(&["GETBIT", "users", bit]));
    }
    sandbox.write("first", addresses(0..2000));
    sandbox.write("second", addresses(2000..4000));
    sandbox.run(&format!("add {users} first")).fails("full at 100 keys");
    sandbox.feed(&format!("add {users}"), addresses(0..2000)).fails("standard input:1");

    sandbox.run(&format!("build {users} first -n 10k -p 1e-6 --force")).ok();
    sandbox.run(&format!("add {users} second")).ok();
    sandbox.run(&format!("add {users} -k 布隆")).ok();
    assert_eq!(sandbox.run(&format!("check {users} -c first second")).ok(), "4000\n");
    assert_eq!(sandbox.run(&format!("check {users} -k 布隆 -k hello")).ok(), "布隆\n");
    assert_eq!(sandbox.feed(&format!("dedupe --state {users}"), "布隆\na\na\n").ok(), "a\n");
    assert_eq!(sandbox.info(&format!("users --format redisson {redis}"))["hashes"], 20);
    sandbox.feed(&format!("add {users}"), b"a\n\xff\n").fails("standard input:2");
    sandbox.feed(&format!("add {users} --skip-invalid"), b"a\n\xff\n").ok();
}

#[test]
fn dedupers_that_start_together_print_each_line_once_between_them() {
    let (sandbox, _server, redis) = start();
    sandbox.write("list", addresses(0..12_000));
    let dedupe = format!("bloomline dedupe list --state seen -n 20k {redis}");
    let ran = sandbox.shell(&format!("for n in 1 2 3; do {dedupe} > out$n & done; wait; cat out?"));
    assert!(ran.stderr.lines().all(|line| line.contains("waiting for")), "{}", ran.stderr);
    let (printed, all) = (ran.ok(), addresses(0..12_000));
    let [mut printed, mut all] = [&printed, &all].map(|text| text.lines().collect::<Vec<_>>());
    printed.sort_unstable();
    all.sort_unstable();
    assert!(printed == all);
}

#[test]
fn a_deduper_waits_for_a_first_build_that_is_still_reading_its_list() {
    let (sandbox, server, redis) = start();
    let build = sandbox.spawn(&format!("build seen -p 1e-9 {redis}"));
    test_servers::wait_until("it has begun", || server.call(&["HEXISTS", "seen", "owner"]));
    sandbox.run(&format!("check seen -k old {redis}")).fails("first build has not finished");
    sandbox.run(&format!("build seen mistyped --force {redis}")).fails("mistyped: No such file");
    let mut dedupe = sandbox.spawn(&format!("dedupe --state seen -k old -k new {redis}"));
    let mut notices = BufReader::new(dedupe.stderr.take().unwrap()).lines();
    assert!(notices.next().unwrap().unwrap().contains("waiting for seen to be built"));
    finish(build, b"old\n").ok();
    assert_eq!(finish(dedupe, b"").ok(), "new\n");
}

#[test]
fn a_removal_past_the_limit_names_its_line() {
    let (sandbox, server, redis) = start();
    sandbox.run(&format!("build f -k a -k b {redis}")).ok();
    let states: Vec<String> = server.call(&["KEYS", "*:state"]);
    server.call::<()>(&["HSET", &states[0], "removed", "999999"]);
    let removed = sandbox.feed(&format!("remove f {redis}"), "a\nb\n");
    removed.fails("standard input:2: \"b\": f: a shard has a million removed keys");
}

#[test]
fn a_check_of_a_pipe_sees_keys_that_are_added_while_it_runs() {
    let (sandbox, _server, redis) = start();
    sandbox.run(&format!("build f -k early {redis}")).ok();
    let mut check = sandbox.spawn(&format!("check f {redis}"));
    let mut printed = BufReader::new(check.stdout.take().unwrap()).lines();
    writeln!(check.stdin.as_mut().unwrap(), "early").unwrap();
    assert_eq!(printed.next().unwrap().unwrap(), "early");
    sandbox.run(&format!("add f -k late {redis}")).ok();
    finish(check, b"late\n").ok();
    assert_eq!(printed.next().unwrap().unwrap(), "late");
}

#[test]
fn a_password_can_come_from_the_environment_and_is_never_shown() {
    let (sandbox, server) =
        (Sandbox::new(), Launcher::new().args(["--requirepass", "s3cret"]).server());
    let with = |password: &str, line: &str| {
        let url = server.url().replace("//", &format!("//:{password}@"));
        let ran = sandbox.shell(&format!("BLOOMLINE_REDIS_URL={url} bloomline {line}"));
        assert!(!format!("{ran:?}").contains("s3cret"));
        ran
    };
    with("s3cret", "build f -k a --redis env").ok();
    with("s3cret", "check f -k a --redis env").ok();
    with("s3cret", "check f -k a").fails("No such file");
    with("s3cret2", "check f -k a --redis env").fails("WRONGPASS");
    sandbox.shell("env -u BLOOMLINE_REDIS_URL bloomline info f --redis env").fails("needs a URL");
}

#[test]
fn what_a_server_cannot_do_is_refused_by_name() {
    let (sandbox, mut server, redis) = start();
    sandbox.run(&format!("build f -k a {redis}")).ok();
    for (line, cause) in [
        ("check missing -k a", "missing: there is no such filter"),
        ("add missing -k a", "no such filter"),
        ("check f -k a --format redisson --codec string", "no such filter"),
        ("check f -k a --format redisson", "needs --codec"),
        ("check f -k a --format dcso", "--redis cannot be used with --format dcso"),
        ("build g -k a --format redisson --codec string", "needs -n"),
        ("build g -k a --format redisson --codec string -n 9 --shards 2", "--shards"),
        ("build g -k a --window 1h", "--window"),
        ("build g -k a --layout compact", "--layout"),
        ("build g -k a --shards 0", "the number of shards"),
        ("remove f -k a --decrement", "--decrement"),
        ("remove f -k a --format redisson --codec string", "cannot be used with remove"),
        ("dedupe -k a", "--state"),
        ("dedupe -k a --state f -p 1e-9", "was made with a rate of 1%"),
        ("merge g f", "cannot be used with merge"),
        ("verify f", "cannot be used with verify"),
    ] {
        sandbox.run(&format!("{line} {redis}")).fails(cause);
    }
    sandbox.run("info f --format redisson").fails("needs --redis");
    sandbox.run("build f -k a --shards 2").fails("--redis");
    sandbox.run("info f --redis localhost").fails("the URL must be like redis://");

    let bits: Vec<String> = server.call(&["KEYS", "*:bits"]);
    server.call::<()>(&["DEL", &bits[0]]);
    sandbox.run(&format!("check f -k a {redis}")).fails(&bits[0]);
    server.kill();
    sandbox.run(&format!("check f -k a {redis}")).fails("cannot connect to 127.0.0.1");
    assert_eq!(sandbox.names(), [""; 0]);
}

#[test]
fn a_deduper_that_is_told_to_stop_first_prints_what_it_has_marked() {
    let (sandbox, server, redis) = start();
    sandbox.run(&format!("build seen -k first -p 1e-9 {redis}")).ok();
    server.call::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
    let dedupe = sandbox.spawn(&format!("dedupe --state seen -k second {redis}"));
    test_servers::wait_until("the add has come", || server.info("blocked_clients").unwrap() == "1");
    sandbox.shell(&format!("kill {}", dedupe.id())).ok();
    server.call::<()>(&["CLIENT", "UNPAUSE"]);
    let ran = finish(dedupe, b"");
    assert_eq!((ran.code, &ran.stdout[..]), (None, &b"second\n"[..]));
}
