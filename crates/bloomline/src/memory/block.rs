//! One cache line, and bitwise arithmetic on it that compiles to vector instructions.

use std::ops::{BitAnd, BitOr, BitXor, Not};

pub(crate) const BLOCK_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Block(pub(crate) [u64; 8]);

// SAFETY: a block is 64 bytes of plain integers, with no padding.
unsafe impl bytemuck::Zeroable for Block {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Block {}

impl Block {
    /// How many words have a bit set.
    #[inline(always)]
    pub(crate) fn words_in_use(self) -> u64 {
        self.0.into_iter().map(|word| u64::from(word != 0)).sum()
    }
}

macro_rules! word_by_word {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Block {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for word in 0..8 {
                    self.0[word] = self.0[word].$method(other.0[word]);
                }
                self
            }
        }
    )*};
}
word_by_word!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Block {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self([!0; 8])
    }
}
