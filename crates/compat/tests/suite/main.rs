//! Each format against what its own program wrote and answered.

mod files;
mod leveldb;
mod redisbloom;
mod redisson;
mod vectors;
