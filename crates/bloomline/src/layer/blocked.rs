//! The blocked kernel: a hash picks one cache line, and one bit in each of its eight words.
//!
//! Every function needs between 1 and [`MAX_BLOCKS`] blocks.
#![allow(unsafe_code)]

use super::lanes::Lanes;
#[cfg(target_arch = "x86_64")]
use super::lanes::{avx2, avx512};
use crate::batch::prefetch_after;
use crate::hash::{GOLDEN, mix};
use crate::memory::{BLOCK_BYTES, Block};
use crate::simd::{Isa, dispatch, out_of_line, prefetch};
use crate::{Key, KeyRef};

/// 256 GiB. A count of 32 bits lets vector code pick the block with two narrow multiplies.
pub(crate) const MAX_BLOCKS: u64 = u32::MAX as u64;

/// Keys hashed in one vectorised step.
const GROUP: usize = 16;
/// Groups between hashing a key and probing its block.
const DEPTH: usize = 8;
/// Up to this size the blocks are in the second-level cache, and prefetching only costs.
const NEAR_BLOCKS: usize = (256 << 10) / BLOCK_BYTES;

/// The hash that picks a key's block and bits for one of its lines.
#[inline(always)]
pub(crate) fn line_hash(hash: u64, line: u32) -> u64 {
    match line {
        0 => hash,
        _ => mix(hash.wrapping_add(GOLDEN.wrapping_mul(line.into()))),
    }
}

/// The top half of `hash * blocks`.
#[inline(always)]
pub(crate) fn block_index(hash: u64, blocks: usize) -> usize {
    ((u128::from(hash) * blocks as u128) >> 64) as usize
}

/// The same as [`block_index`], in a form that vectorises.
#[inline(always)]
fn narrow_block_index(hash: u64, blocks: u32) -> usize {
    let (high, low, blocks) = (hash >> 32, hash & 0xffff_ffff, u64::from(blocks));
    ((high * blocks + ((low * blocks) >> 32)) >> 32) as usize
}

/// The keys of one block share the top of their hash; the product spreads the rest over it.
#[inline(always)]
pub(super) fn picks(hash: u64) -> u64 {
    hash.wrapping_mul(GOLDEN)
}

#[inline(always)]
pub(crate) fn contains(isa: Isa, blocks: &[Block], hash: u64) -> bool {
    let (block, picks) = (&blocks[block_index(hash, blocks.len())], picks(hash));
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512(token) => avx512::missing_inline(token, block, picks) == 0,
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2(token) => avx2::contains_inline(token, block, picks),
        _ => out_of_line(move || dispatch!(isa, lanes => lanes.missing(block, picks) == 0)),
    }
}

/// True if a bit was clear.
#[inline(always)]
pub(crate) fn insert(isa: Isa, blocks: &mut [Block], hash: u64) -> bool {
    let (block, picks) = (&mut blocks[block_index(hash, blocks.len())], picks(hash));
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512(token) => avx512::set_inline(token, block, picks) != 0,
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2(token) => avx2::insert_inline(token, block, picks),
        _ => out_of_line(move || dispatch!(isa, lanes => lanes.set(block, picks) != 0)),
    }
}

/// Answers for each key. The kernel calls `hash` itself so that hashing hides in the wait for
/// memory; for keys that are hashes already, it is the identity.
pub(crate) fn contains_many<K: Key>(
    isa: Isa,
    blocks: &[Block],
    keys: &[K],
    hash: impl Fn(&K) -> u64,
    answers: &mut [bool],
) {
    let (first, len) = (blocks.as_ptr(), narrow_len(blocks));
    dispatch!(isa, lanes => {
        pipeline(first, len, keys, hash, answers, |missing| missing == 0, #[inline(always)] |offset, picks| {
            // SAFETY: the pipeline passes only offsets of the `len` blocks.
            lanes.missing(unsafe { &*first.byte_add(offset) }, picks)
        });
    });
}

/// Adds the keys in order, and says of each whether one of its bits was clear.
pub(crate) fn insert_many<K: Key>(
    isa: Isa,
    blocks: &mut [Block],
    keys: &[K],
    hash: impl Fn(&K) -> u64,
    new: &mut [bool],
) {
    let (len, first) = (narrow_len(blocks), blocks.as_mut_ptr());
    dispatch!(isa, lanes => {
        pipeline(first, len, keys, hash, new, |missing| missing != 0, #[inline(always)] |offset, picks| {
            // SAFETY: as above, and the blocks are borrowed mutably.
            lanes.set(unsafe { &mut *first.byte_add(offset) }, picks)
        });
    });
}

fn narrow_len(blocks: &[Block]) -> u32 {
    u32::try_from(blocks.len())
        .ok()
        .filter(|&len| len > 0)
        .expect("a layer has 1 to MAX_BLOCKS blocks")
}

/// One group of keys on its way through the pipeline.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    offset_bytes: [usize; GROUP],
    picks: [u64; GROUP],
}

/// Each step hashes one group of keys, prefetches the blocks of the newest, and probes those of the
/// oldest group in flight. `answer` says what a probe's result means.
#[inline(always)]
fn pipeline<K: Key>(
    first: *const Block,
    len: u32,
    keys: &[K],
    hash: impl Fn(&K) -> u64,
    answers: &mut [bool],
    answer: impl Fn(u8) -> bool,
    probe: impl Fn(usize, u64) -> u8,
) {
    assert_eq!(keys.len(), answers.len());
    let (groups, last_keys) = keys.as_chunks::<GROUP>();
    let (answer_groups, last_answers) = answers.as_chunks_mut::<GROUP>();
    let mut ring = [Group::default(); DEPTH];
    let mut missing = [[0; GROUP]; 2];

    let is_far = len as usize > NEAR_BLOCKS;
    // Bytes are hashed one by one, and a prefetch between each two is a fifth faster than a burst.
    // Integers are hashed as a vector, which that would prevent.
    let is_bytes = matches!(keys.first().map(K::as_key), Some(KeyRef::Bytes(_)));

    for step in 0..groups.len() + DEPTH {
        if let Some(group_keys) = groups.get(step) {
            let mut hashes = [0; GROUP];
            for (i, key) in group_keys.iter().enumerate() {
                hashes[i] = hash(key);
                if is_far && is_bytes {
                    prefetch_after(keys, step * GROUP + i);
                    prefetch(first.wrapping_add(block_index(hashes[i], len as usize)));
                }
            }
            let group = &mut ring[step % DEPTH];
            for (i, hash) in hashes.into_iter().enumerate() {
                group.offset_bytes[i] = narrow_block_index(hash, len) * BLOCK_BYTES;
                group.picks[i] = picks(hash);
            }
        }
        if is_far && !is_bytes && (1..=groups.len()).contains(&step) {
            for offset in ring[(step - 1) % DEPTH].offset_bytes {
                prefetch(first.wrapping_byte_add(offset));
            }
        }
        // A step late, because reading bytes back as a vector just after writing them stalls.
        if let Some(answers) = answer_groups.get_mut(step.wrapping_sub(DEPTH)) {
            for (slot, &missing) in answers.iter_mut().zip(&missing[step % 2]) {
                *slot = answer(missing);
            }
        }
        if step.wrapping_sub(DEPTH - 1) < groups.len() {
            let group = &ring[(step + 1) % DEPTH];
            for (i, missing) in missing[(step + 1) % 2].iter_mut().enumerate() {
                *missing = probe(group.offset_bytes[i], group.picks[i]);
            }
        }
    }
    for (key, slot) in last_keys.iter().zip(last_answers) {
        let hash = hash(key);
        *slot = answer(probe(narrow_block_index(hash, len) * BLOCK_BYTES, picks(hash)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One bit at a time, straight from the format's description.
    fn oracle_insert(blocks: &mut [Block], hash: u64) -> bool {
        let block = &mut blocks[block_index(hash, blocks.len())];
        let before = *block;
        for word in 0..8 {
            block.0[word] |= 1 << ((hash.wrapping_mul(GOLDEN) >> (8 * word)) & 63);
        }
        *block != before
    }

    #[test]
    fn every_instruction_set_sets_and_finds_the_same_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sizes = (0..200).map(|keys| (1 + keys / 60, keys)).chain([(NEAR_BLOCKS + 3, 200_003)]);
        for (len, keys) in sizes {
            let hashes: Vec<u64> = (0..keys).map(|_| mix(rng.u64(..2 * keys as u64))).collect();
            let queries: Vec<u64> = (0..2 * keys as u64).map(mix).collect();
            let mut expected = vec![Block::default(); len];
            let new: Vec<bool> = hashes.iter().map(|&h| oracle_insert(&mut expected, h)).collect();
            let held = |&h: &u64| {
                let at = block_index(h, len);
                let block = expected[at];
                let changed = oracle_insert(&mut expected, h);
                expected[at] = block;
                !changed
            };
            let held: Vec<bool> = queries.iter().map(held).collect();

            for isa in Isa::available() {
                let mut blocks = vec![Block::default(); len];
                let singly: Vec<bool> =
                    hashes.iter().map(|&h| insert(isa, &mut blocks, h)).collect();
                assert!(singly == new && blocks == expected, "{isa:?}, one by one, {keys} keys");

                blocks.fill(Block::default());
                let mut answers = vec![false; keys];
                insert_many(isa, &mut blocks, &hashes, |&h| h, &mut answers);
                assert!(answers == new && blocks == expected, "{isa:?}, a batch of {keys}");

                let mut answers = vec![false; queries.len()];
                contains_many(isa, &blocks, &queries, |&h| h, &mut answers);
                assert!(answers == held, "{isa:?}, lookups among {keys}");
                assert!(queries.iter().map(|&h| contains(isa, &blocks, h)).eq(answers));
            }
        }
    }

    #[test]
    fn blocks_are_picked_evenly_up_to_the_largest_layer() {
        for blocks in [1 << 22, (1 << 23) + 1, 1 << 24, 3 << 24, MAX_BLOCKS as usize] {
            let mut sixteenths = [0; 16];
            for hash in (0..160_000).map(mix) {
                let index = block_index(hash, blocks);
                assert_eq!(narrow_block_index(hash, blocks as u32), index);
                sixteenths[index * 16 / blocks] += 1;
            }
            assert!(sixteenths.iter().all(|n| (9_500..10_500).contains(n)), "{sixteenths:?}");
            assert_eq!(narrow_block_index(u64::MAX, blocks as u32), blocks - 1);
        }
    }
}
