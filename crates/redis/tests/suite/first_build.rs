//! Processes that meet a name with no filter yet, or none any more.

use std::thread::{sleep, spawn};
use std::time::Duration;

use bloomline_redis::{Client, Error, Result, Settings, Sharded};

use crate::support::{assert_fails, assert_holds, connect, keys, names, plain, stepwise};

/// Its one shard takes several requests to upload.
async fn build(client: Client) -> Result<Sharded> {
    let mut build = client.build("f", Settings::new().capacity(4_000_000)).await?;
    build.insert_many(&keys(0..100))?;
    build.finish().await
}

#[test]
fn a_live_build_is_waited_for_past_the_time_out_and_not_ousted() {
    let (server, client) = plain();
    let mut waiter = None;
    let built = stepwise(&server, build, || {
        if waiter.is_none() && !names(&server, "*:bits").is_empty() {
            assert_fails(client.create("f", Settings::new()), "another build is making");
            let client = connect(&server.url(), Duration::from_secs(2));
            waiter = Some(spawn(move || client.open_or_create("f", Settings::new())));
            sleep(Duration::from_millis(2200));
        }
    });
    built.unwrap();
    assert_holds(&waiter.unwrap().join().unwrap().unwrap(), &keys(0..100));
}

#[test]
fn a_build_beats_while_it_uploads() {
    let (server, _) = plain();
    let (mut has_aged, mut beat) = (false, None);
    let built = stepwise(&server, build, || {
        let Some(state) = names(&server, "*:state").pop() else { return };
        if !std::mem::replace(&mut has_aged, true) {
            server.call::<()>(&["HSET", "f", "beat", "0"]);
            sleep(Duration::from_millis(1100));
        } else if beat.is_none() && server.call::<u64>(&["HGET", &state, "keys"]) > 0 {
            beat = Some(server.call::<u64>(&["HGET", "f", "beat"]));
        }
    });
    built.unwrap();
    assert!(beat.unwrap() > 0);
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
            server.call::<()>(&["HINCRBY", "f", "beat", "-60"]);
            filter = Some(waiter.join().unwrap().unwrap());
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
