//! RedisBloom's `BF.*` commands, as a module for Redis 7.0 and later and for Valkey.
//!
//! ```text
//! redis-server --loadmodule target/release/libbloomline_module.so
//! ```
//!
//! Only `server` speaks to the server. The rest is safe code that runs without one.

mod commands;
mod filter;
mod server;
mod settings;
mod snapshot;
