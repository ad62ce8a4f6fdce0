//! Bloom filters that are fast and cannot quietly go wrong.
//!
//! A [`Filter`] answers "have I seen this key?" with *no* or *maybe*, in about ten bits a key.
//!
//! ```
//! use bloomline::Filter;
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("spam.bloom");
//! let mut filter = Filter::new(1_000_000, 0.01)?;
//! filter.insert("a@example.org")?;
//! filter.insert_many(&["b@example.org", "c@example.org"])?;
//! filter.remove("c@example.org");
//! filter.save(&path)?;
//!
//! let filter = Filter::open(&path)?;
//! assert!(filter.contains("a@example.org"));
//! assert!(!filter.contains("c@example.org"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Four promises
//!
//! 1. An added key is found, on every CPU and in every later release, until it is removed,
//!    allow-listed or past its window.
//! 2. The rate asked for holds, however many keys arrive. A filter grows; one that cannot grow
//!    refuses the add and keeps what it has.
//! 3. Removing a key never harms another, even if that key was never added. Only
//!    [`Filter::decrement`] trusts its caller.
//! 4. A file is whole or refused. A crash, a full disk or a second writer never loses saved keys.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | choose a layout, key rule, seed or window | [`Filter::builder`] |
//! | build from a list of unknown length | [`Collector`] |
//! | keep a known list in the fewest bytes | [`Layout::Compact`] |
//! | ask a large file a few questions | [`View`] |
//! | change a file that others also change | [`Filter::update`], [`Lock`] |
//! | share a filter between threads | [`SharedFilter`] |
//! | know the size before allocating | [`sizing`] |

#[cfg(not(target_endian = "little"))]
compile_error!("bloomline maps its little-endian files into memory, so it needs such a CPU");

mod batch;
mod builder;
mod collect;
pub mod engine;
mod error;
mod exceptions;
mod file;
mod filter;
mod generations;
mod hash;
mod hasher;
mod key;
mod layer;
mod memory;
mod rule;
mod settings;
mod shared;
mod simd;
pub mod sizing;
mod stack;

pub use builder::Builder;
pub use collect::Collector;
pub use error::{Error, Result};
pub use file::{Lock, MAGIC, View};
pub use filter::{Filter, Merge, Stats};
pub use hasher::{Hashed, Hasher};
pub use key::{Key, KeyRef};
pub use rule::KeyRule;
pub use settings::{Growth, Layout};
pub use shared::SharedFilter;
pub use simd::instruction_set;
