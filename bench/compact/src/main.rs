//! The peers. Their dependencies are heavy, so all else is in `lib.rs`, which builds without them.

use std::thread::available_parallelism;

use dsi_progress_logger::no_logs;
use mem_dbg::{MemSize, SizeFlags};
use race_compact::{Ask, Race, ours};
use sux::bits::BitFieldVec;
use sux::dict::VFilter;
use sux::func::shard_edge::Fuse3NoShards;
use sux::traits::TryIntoUnaligned;
use xorf::Filter as _;

/// For peers without a batch call. The lookups are independent, so the CPU overlaps them.
fn each(contains: impl Fn(u64) -> bool + 'static) -> Ask {
    Box::new(move |keys, answers| {
        keys.iter().zip(answers).for_each(|(&key, answer)| *answer = contains(key));
    })
}

fn pleat<const BITS: usize>(keys: &[u64]) -> (usize, Ask) {
    let threads = available_parallelism().unwrap().get();
    let filter = pleat::filter::Ribbon::<BITS>::from_keys_parallel(keys, threads);
    (filter.size_bytes(), Box::new(move |keys, answers| filter.contains_batch(keys, answers)))
}

macro_rules! sux {
    ($bits:literal $(, $variant:ty)*) => {
        |keys| {
            type Filter = VFilter<u64, BitFieldVec<Box<[usize]>> $(, $variant)*>;
            let filter = Filter::try_par_new(keys, $bits, no_logs![]).unwrap();
            let bytes = filter.mem_size(SizeFlags::default());
            let filter = filter.try_into_unaligned().unwrap();
            (bytes, each(move |key| filter.contains(key)))
        }
    };
}

macro_rules! xorf {
    ($filter:ty) => {
        |keys| {
            let filter = <$filter>::try_from(keys).unwrap();
            (size_of_val(&*filter.fingerprints), each(move |key| filter.contains(&key)))
        }
    };
}

const RACES: [Race; 2] = [
    (
        "1%",
        [
            ("bloomline", |keys| ours(keys, 0.01)),
            ("pleat", pleat::<7>),
            ("sux", sux!(7)),
            ("sux, unsharded", sux!(7, [u64; 1], Fuse3NoShards)),
            ("xorf, 8 bits", xorf!(xorf::BinaryFuse8)),
        ],
    ),
    (
        "0.1%",
        [
            ("bloomline", |keys| ours(keys, 0.001)),
            ("pleat", pleat::<10>),
            ("sux", sux!(10)),
            ("sux, unsharded", sux!(10, [u64; 1], Fuse3NoShards)),
            ("xorf, 16 bits", xorf!(xorf::BinaryFuse16)),
        ],
    ),
];

fn main() {
    race_compact::run(&RACES);
}
