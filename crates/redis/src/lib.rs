//! Bloom filters that services share through Redis, Valkey or a cluster of either.
//!
//! | Filter | Use |
//! |---|---|
//! | [`Sharded`] | billions of keys across a cluster, with key rules, removal and an allow-list |
//! | [`Redisson`] | the `RBloomFilter` that Java services use, bit for bit |
//!
//! Both are async, on Tokio. [`Blocking`] gives every call a blocking form.
//!
//! ```
//! use bloomline_redis::{Blocking, Settings};
//!
//! # let server = test_servers::Launcher::new().server();
//! # let url = server.url();
//! let client = Blocking::connect(&url)?;
//! client.create("spam", Settings::new().capacity(1_000_000).rate(0.01))?;
//!
//! // In any number of processes:
//! let filter = client.open("spam")?;
//! filter.insert_many(&["a@example.org", "b@example.org"])?;
//! filter.remove_many(&["b@example.org"])?;
//! assert!(filter.contains("a@example.org")?);
//! assert!(!filter.contains("b@example.org")?);
//! # Ok::<(), bloomline_redis::Error>(())
//! ```
//!
//! A filter that is missing, evicted or out of reach is an [`Error`], never "absent". Writes that
//! Redis itself loses, as in a failover to a replica that lagged, are lost here too.
//!
//! `rediss://` URLs need the Cargo feature `tls`.

mod bitmap;
mod blocking;
mod client;
mod error;
mod redisson;
mod sharded;

pub use blocking::Blocking;
pub use bloomline_compat::redisson::Codec;
pub use client::Client;
pub use error::{Error, Result};
pub use redisson::{Redisson, RedissonBuild, RedissonSnapshot, RedissonStats};
pub use sharded::{Allowed, Build, Extension, Settings, ShardKind, Sharded, Snapshot, Stats};

/// From the system, so that no two processes agree on it, however they seed their own generators.
fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
