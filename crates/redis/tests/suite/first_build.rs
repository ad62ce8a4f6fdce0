//! Processes that meet a name with no filter yet, or none any more.

use std::thread::{sleep, spawn};
use std::time::Duration;

use bloomline_redis::{Client, Error, Result, Settings, Sharded};
use test_servers::wait_until;

use crate::support::{assert_fails, assert_holds, connect, keys, names, plain, silenced, stepwise};

/// Its one shard takes several requests to upload.
async fn build(client: Client) -> Result<Sharded> {
    let mut build = client.build("f", Settings::new().capacity(4_000_000)).await?;
    build.insert_many(&keys(0..100))?;
    build.finish().await
}

#[test]
fn a_build_that_waits_for_its_list_is_waited_for_past_the_time_out_and_not_ousted() {
    let (server, client) = plain();
    let mut build = client.build("f", Settings::new()).unwrap();
    assert!(matches!(client.open("f"), Err(Error::Unfinished)));
    let hasty = connect(&server.url(), Duration::from_secs(1));
    let waiter = spawn(move || hasty.open_or_create("f", Settings::new()));
    sleep(Duration::from_millis(200));
    // This fails at the build's next beat.
    assert_fails(client.create("f", Settings::new()), "another build is making");
    sleep(Duration::from_millis(300));
    build.insert_many(&keys(0..100)).unwrap();
    build.finish().unwrap();
    assert_holds(&waiter.join().unwrap().unwrap(), &keys(0..100));
}

#[test]
fn a_build_that_has_just_died_does_not_fail_the_next() {
    let (server, client) = plain();
    drop(client.build("f", Settings::new()).unwrap());
    server.call::<()>(&["HINCRBY", "f", "beat", "-5"]);
    client.create("f", Settings::new()).unwrap();
    assert_eq!(names(&server, "*").len(), 3);
}

#[test]
fn a_build_that_is_ousted_stops_taking_its_list() {
    let (server, client) = plain();
    let mut first = client.build("f", Settings::new()).unwrap();
    client.create("f", Settings::new().replace(true)).unwrap().insert("a").unwrap();
    wait_until("it has noticed", || first.insert_many(&["b"]).is_err());
    assert_fails(first.finish(), "another build took over");
    assert_eq!(client.open("f").unwrap().contains_many(&["a", "b"]).unwrap(), [true, false]);
    assert_eq!(names(&server, "*").len(), 3);
}

#[test]
fn a_build_that_goes_silent_gives_way_to_those_who_wait() {
    let (server, client) = plain();
    let mut filter = None;
    let built = stepwise(&server, build, || {
        if filter.is_none() && !names(&server, "*:bits").is_empty() {
            let client = client.clone();
            let waiter = spawn(move || client.open_or_create("f", Settings::new()));
            sleep(Duration::from_millis(200));
            assert!(!waiter.is_finished());
            filter = Some(silenced(&server, || waiter.join().unwrap().unwrap()));
        }
    });
    assert!(matches!(built, Err(Error::Interrupted(_) | Error::Lost { .. })), "{built:?}");
    assert!(filter.unwrap().insert("key-0").unwrap());
    assert_eq!(names(&server, "*").len(), 3);
}

#[test]
fn a_filter_is_followed_through_builds_but_not_once_it_has_vanished_and_been_made_anew() {
    let (server, client) = plain();
    let running = client.open_or_create("f", Settings::new()).unwrap();
    client.open("f").unwrap().rebuild().unwrap().finish().unwrap();
    assert!(running.insert("a").unwrap());
    client.create("f", Settings::new().replace(true)).unwrap();
    assert!(running.insert("a").unwrap());

    server.call::<()>(&["FLUSHALL"]);
    let anew = client.open_or_create("f", Settings::new()).unwrap();
    assert!(matches!(running.dedupe(&["a"], &mut [false]), Err(Error::Changed)));
    assert!(matches!(running.contains("a"), Err(Error::Changed)));
    assert!(anew.insert("a").unwrap());
}
