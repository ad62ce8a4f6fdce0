//! The client against real servers. `BLOOMLINE_TEST_SERVER` names another server program, and
//! `BLOOMLINE_TEST_MODULE` another `BF.*` module.

mod cluster;
mod connections;
mod docs;
mod extension;
mod first_build;
mod java;
mod rebuild;
mod redisson;
mod sharded;
mod support;
