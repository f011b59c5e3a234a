//! What tells kinds of image apart: the version, the byte order and the scalar.

use core::fmt;

use crate::math::Number;

/// The first bytes of every image.
pub const MAGIC: [u8; 4] = *b"\x89BVH";
/// The newest version of the format. This library reads them all, and writes the oldest that will do.
pub const VERSION: u8 = 2;

/// The order of the bytes in an image's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ByteOrder {
    /// Least significant first: x86, Arm, RISC-V and WebAssembly.
    Little,
    /// Most significant first: PowerPC.
    Big,
}

impl ByteOrder {
    /// That of the processor that this code runs on.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// Turns a word in this order into a native one, or back.
    pub(super) fn convert(self, word: u32) -> u32 {
        if self == Self::NATIVE { word } else { word.swap_bytes() }
    }
}

impl fmt::Display for ByteOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Little => "little-endian",
            Self::Big => "big-endian",
        })
    }
}

/// The type of an image's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ScalarKind {
    /// `f32`.
    Float,
    /// [`I16F16`](crate::I16F16).
    Fixed,
}

impl ScalarKind {
    pub(super) fn of<S: Number>() -> Self {
        if S::IS_FLOAT { Self::Float } else { Self::Fixed }
    }
}

impl fmt::Display for ScalarKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "f32",
            Self::Fixed => "Q16.16",
        })
    }
}
