//! MurmurHash3, x64 and 128 bits, with seed 0.
//!
//! The crates read a key's last bytes one branch at a time, which for short keys of mixed lengths
//! took longer than all the probes.

const C1: u64 = 0x87c3_7b91_1142_53d5;
const C2: u64 = 0x4cf5_ad43_2745_937f;

/// The hash, and whether the bytes are ASCII, which is free to learn on the way.
#[inline(always)]
pub(crate) fn hash(bytes: &[u8]) -> ([u64; 2], bool) {
    let low = |block: u128| (block as u64).wrapping_mul(C1).rotate_left(31).wrapping_mul(C2);
    let high =
        |block: u128| ((block >> 64) as u64).wrapping_mul(C2).rotate_left(33).wrapping_mul(C1);
    let (tail, len) = (tail(bytes), bytes.len() as u64);
    let (mut a, mut b, mut seen) = (0u64, 0u64, tail);
    for block in bytes.as_chunks().0.iter().map(|&block| u128::from_le_bytes(block)) {
        a = (a ^ low(block)).rotate_left(27).wrapping_add(b);
        a = a.wrapping_mul(5).wrapping_add(0x52dc_e729);
        b = (b ^ high(block)).rotate_left(31).wrapping_add(a);
        b = b.wrapping_mul(5).wrapping_add(0x3849_5ab5);
        seen |= block;
    }
    let cross = |[a, b]: [u64; 2]| [a.wrapping_add(b), a.wrapping_add(b).wrapping_add(b)];
    let [a, b] = cross([a ^ low(tail) ^ len, b ^ high(tail) ^ len]);
    (cross([avalanche(a), avalanche(b)]), seen & u128::from_ne_bytes([0x80; 16]) == 0)
}

/// The bytes after the last whole block, little-endian, from loads that overlap.
#[inline(always)]
fn tail(bytes: &[u8]) -> u128 {
    let bits = 8 * (bytes.len() % 16) as u32;
    if let Some(&last) = bytes.last_chunk() {
        u128::from_le_bytes(last).unbounded_shr(128 - bits)
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(first)) | u128::from(u64::from_le_bytes(last)) << (bits - 64)
    } else {
        bytes.iter().rfold(0, |tail, &byte| tail << 8 | u64::from(byte)).into()
    }
}

#[inline(always)]
fn avalanche(mut x: u64) -> u64 {
    x = (x ^ x >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    x = (x ^ x >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    x ^ x >> 33
}

#[test]
fn every_length_hashes_as_in_the_crate_and_any_high_byte_is_seen() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (len, high) in (0..70).flat_map(|len| (0..=len).map(move |high| (len, high))) {
        let bytes: Vec<u8> = (0..len).map(|at| rng.u8(..128) | u8::from(at == high) << 7).collect();
        assert_eq!(hash(&bytes), (mur3::murmurhash3_x64_128(&bytes, 0).into(), high == len));
    }
}
