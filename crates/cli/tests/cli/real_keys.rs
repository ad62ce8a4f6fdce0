//! Key rules, tables and spelling.
