//! The library's promises, through its public interface, on every layout.

mod accuracy;
mod compact;
mod files;
mod keys;
mod merging;
mod model;
mod removal;
mod rules;
mod sizes;
mod support;
mod threads;
mod windows;
