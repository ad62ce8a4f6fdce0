//! Adding a long list to a sharded filter by merging its bits.

use std::ops::Range;

use bloomline_redis::{Blocking, Client, Result, Settings, Sharded};
use test_servers::Server;

use crate::support::{assert_fails, assert_holds, keys, names, plain, stepwise};

fn create(client: &Blocking<Client>) -> Blocking<Sharded> {
    client.create("f", Settings::new().capacity(5000).rate(1e-6).shards(2)).unwrap()
}

fn extend(filter: &Blocking<Sharded>, numbers: Range<usize>) -> Result<()> {
    let mut list = filter.extend()?;
    list.insert_many(&keys(numbers))?;
    list.finish()
}

/// Adds the keys below 2,000, and calls `disturb` once the first shard's copy has been uploaded.
fn extend_despite(server: &Server, disturb: impl FnOnce(&str) + Send) -> Result<()> {
    let extend = async |client: Client| {
        let mut list = client.open("f").await?.extend().await?;
        list.insert_many(&keys(0..2000))?;
        list.finish().await
    };
    let mut disturb = Some(disturb);
    let extended = stepwise(server, extend, || {
        if let Some(staged) = names(server, "*:staged:*").pop()
            && let Some(disturb) = disturb.take()
        {
            disturb(&staged);
        }
    });
    assert!(disturb.is_none() && names(server, "*:staged:*").is_empty());
    extended
}

#[test]
fn a_list_is_merged_without_a_command_for_each_key_and_undoes_removals() {
    let (server, client) = plain();
    let filter = create(&client);
    let mut list = filter.extend().unwrap();
    filter.remove_many(&["key-1", "other"]).unwrap();
    list.insert_many(&keys(0..3000)).unwrap();
    list.finish().unwrap();
    assert!(server.info("cmdstat_bitfield").unwrap().starts_with("calls=1,"));
    extend(&filter, 1000..4000).unwrap();
    assert_holds(&filter, &keys(0..4000));
    let stats = filter.stats().unwrap();
    assert_eq!((stats.estimated_keys, stats.removed), (4000, 1));

    assert_fails(extend(&filter, 4000..9000), "full at 5000 keys");
    assert_eq!(filter.stats().unwrap(), stats);
}

#[test]
fn what_others_add_meanwhile_is_kept_and_counted_once() {
    let (server, client) = plain();
    let filter = create(&client);
    extend_despite(&server, |_| {
        filter.insert_many(&keys(3000..3100)).unwrap();
        extend(&filter, 1000..3000).unwrap();
    })
    .unwrap();
    assert_holds(&filter, &keys(0..3100));
    assert_eq!(filter.stats().unwrap().estimated_keys, 3100);
}

#[test]
fn a_removal_made_meanwhile_stays() {
    let (server, client) = plain();
    let filter = create(&client);
    extend_despite(&server, |_| filter.remove_many(&["key-1"]).unwrap()).unwrap();
    assert_eq!(filter.contains_many(&keys(0..3)).unwrap(), [true, false, true]);
}

#[test]
fn a_merge_never_overfills_a_shard_that_others_fill_meanwhile() {
    let (server, client) = plain();
    let filter = create(&client);
    let fill = |_: &str| filter.insert_many(&keys(2000..7000)).unwrap();
    assert_fails(extend_despite(&server, fill), "full at 5000 keys");
    assert!(filter.stats().unwrap().estimated_rate.unwrap() <= 1e-6);
}

#[test]
fn a_copy_that_the_server_loses_costs_no_key() {
    let (server, client) = plain();
    let filter = create(&client);
    extend_despite(&server, |staged| server.call(&["DEL", staged])).unwrap();
    assert_holds(&filter, &keys(0..2000));
}

#[test]
fn a_rebuild_is_told_of_a_list_that_comes_while_it_runs() {
    let (server, client) = plain();
    let (filter, mut rebuild) = (create(&client), None);
    filter.insert_many(&keys(2000..2100)).unwrap();
    extend_despite(&server, |_| rebuild = Some(filter.rebuild().unwrap())).unwrap();
    // These set no new bit.
    extend(&filter, 2000..2100).unwrap();
    let mut rebuild = rebuild.unwrap();
    rebuild.force();
    assert_holds(&rebuild.finish().unwrap(), &keys(0..2100));
}
