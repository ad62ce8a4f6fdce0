//! The module in a real server: `redis-server`, or the one that `BLOOMLINE_TEST_SERVER` names.

mod citizen;
mod clients;
mod docs;
mod memory;
mod payloads;
mod persistence;
mod recorded;
mod replication;
mod support;
