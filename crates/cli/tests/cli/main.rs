//! The command line, as a user runs it.

mod commands;
mod dedupe;
mod files;
mod input;
mod removal;
mod support;
