//! Bytes, read as decisions.

use bvh_core::Number;
use bvh_suite::Random;

/// Decisions read off a run of bytes. Once those are spent, every decision is zero.
pub struct Choices<'a>(&'a [u8]);

impl<'a> Choices<'a> {
    /// The decisions in `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Whether any bytes are left.
    pub fn remain(&self) -> bool {
        !self.0.is_empty()
    }

    /// The next byte.
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// Yes or no.
    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    /// Any 32 bits.
    pub fn word(&mut self) -> u32 {
        u32::from_le_bytes([(); 4].map(|()| self.byte()))
    }

    /// A number in `0..end`, for an `end` up to 65,536; zero if there is none.
    pub fn below(&mut self, end: usize) -> usize {
        let high = if end > 256 { self.byte() } else { 0 };
        usize::from(u16::from_be_bytes([high, self.byte()])) % end.max(1)
    }

    /// One of `options`, unless there are none.
    pub fn among<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        options.get(self.below(options.len())).copied()
    }

    /// Any bit pattern of a scalar.
    pub fn any<S: Number>(&mut self) -> S {
        bytemuck::cast(self.word())
    }
}

/// `count` bytes of `seed`.
pub fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut random = Random::keyed(seed, 0);
    std::iter::repeat_with(|| random.bits().to_le_bytes()).flatten().take(count).collect()
}
