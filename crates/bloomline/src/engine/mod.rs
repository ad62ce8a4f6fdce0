//! The parts from which bindings and other systems' filters are made. A [`Filter`](crate::Filter)
//! needs none of them.

pub mod entries;
mod removals;

pub use self::removals::Removals;
pub use crate::batch::prefetched;
pub use crate::collect::Spool;
pub use crate::layer::{classic, ribbon};
pub use crate::memory::Memory;
pub use crate::shared::Journaled;
