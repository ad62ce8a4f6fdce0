//! Other systems' files.
