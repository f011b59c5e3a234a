//! Hashes.

/// One step of a hash. It is one to one in each argument. The image format rests on it.
#[inline(always)]
pub(crate) fn mix(hash: u32, word: u32) -> u32 {
    (hash ^ word).wrapping_mul(0x9e37_79b1).rotate_left(15)
}

/// Spreads a number over 64 bits. Comparing the sums of these compares two sets of numbers with no scratch memory.
#[inline]
pub(crate) fn scramble(number: u32) -> u64 {
    let spread = (u64::from(number) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (spread ^ spread >> 29).wrapping_mul(spread | 1)
}
