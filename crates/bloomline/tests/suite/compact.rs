//! The compact layout.
