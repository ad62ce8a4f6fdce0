//! The command line, as a user runs it.

mod commands;
mod crashes;
mod dedupe;
mod docs;
mod files;
mod foreign;
mod input;
mod real_keys;
mod redis;
mod removal;
mod support;
