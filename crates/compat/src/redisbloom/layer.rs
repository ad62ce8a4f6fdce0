//! One array of a chain, and where its bits live.

use bloomline::Result;
use bloomline::engine::Memory;
use bloomline::engine::classic::{self, Scheme};

use super::LayerHeader;
use super::hash::Hash;
use crate::modulus::Modulus;

/// Memory for a layer's bits. A server module implements it on the server's allocator.
pub trait Storage: Sized {
    /// At least `bytes` zeroed bytes, or [`bloomline::Error::OutOfMemory`].
    fn zeroed(bytes: u64) -> Result<Self>;

    /// All the bytes.
    fn bytes(&self) -> &[u8];

    /// All the bytes, to write.
    fn bytes_mut(&mut self) -> &mut [u8];
}

impl Storage for Memory {
    fn zeroed(bytes: u64) -> Result<Self> {
        Self::zeroed(bytes)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.bytes()
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self.bytes_mut()
    }
}

#[derive(Debug)]
struct Probes {
    bits: Modulus,
    hashes: u32,
}

impl Scheme for Probes {
    type Cursor = Hash;

    #[inline(always)]
    fn hashes(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn next(&self, (sum, step): &mut Hash) -> u64 {
        let position = self.bits.reduce(*sum);
        *sum = sum.wrapping_add(*step);
        position
    }
}

/// One array of a [`Chain`](super::Chain).
#[derive(Debug)]
pub struct Layer<B = Memory> {
    header: LayerHeader,
    probes: Probes,
    storage: B,
}

impl<B: Storage> Layer<B> {
    /// A layer with no bit set. Checks the header before it allocates.
    pub(super) fn zeroed(header: LayerHeader) -> Result<Self> {
        header.check()?;
        Self::with_storage(header, B::zeroed(header.bytes)?)
    }

    /// A layer whose bits are already in `storage`.
    pub fn with_storage(header: LayerHeader, storage: B) -> Result<Self> {
        header.check()?;
        crate::sound(storage.bytes().len() as u64 >= header.bytes, "a layer lacks bits")?;
        let probes = Probes { bits: Modulus::new(header.bits), hashes: header.hashes };
        Ok(Self { header, probes, storage })
    }

    /// Every stored field but the bits.
    pub fn header(&self) -> &LayerHeader {
        &self.header
    }

    /// The bits, exactly as long as the header says.
    pub fn bytes(&self) -> &[u8] {
        &self.storage.bytes()[..self.header.bytes as usize]
    }

    /// The bits, to restore.
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage.bytes_mut()[..self.header.bytes as usize]
    }

    /// The new keys that still fit.
    #[inline]
    pub(super) fn room(&self) -> u64 {
        self.header.capacity - self.header.items
    }

    #[inline]
    pub(super) fn contains(&self, hash: Hash) -> bool {
        classic::contains(&self.probes, self.storage.bytes(), hash)
    }

    pub(super) fn contains_many(&self, hashes: &[Hash], answers: &mut [bool]) {
        classic::contains_many(&self.probes, self.storage.bytes(), hashes, answers);
    }

    #[inline]
    pub(super) fn insert(&mut self, hash: Hash) -> bool {
        let new = classic::insert(&self.probes, self.storage.bytes_mut(), hash);
        self.header.items += u64::from(new);
        new
    }

    pub(super) fn insert_many(&mut self, hashes: &[Hash], new: &mut [bool]) {
        classic::insert_many(&self.probes, self.storage.bytes_mut(), hashes, new);
        self.header.items += new.iter().filter(|&&new| new).count() as u64;
    }
}
