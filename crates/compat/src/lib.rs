//! Other systems' Bloom filters, bit for bit.
