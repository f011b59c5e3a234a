//! Why bytes are not a usable image.

use core::fmt;

use super::format::{ByteOrder, ScalarKind, VERSION};
use crate::error::Flaw;

/// Why an image was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ImageError {
    /// The bytes do not start with [`MAGIC`](super::MAGIC).
    NotAnImage,
    /// The image is in this version of the format, which this library does not know; see [`VERSION`].
    Version(u8),
    /// The image is truncated, or more bytes follow it.
    Length {
        /// The length that its header gives, or that of a header if there is not even one.
        expected: u64,
    },
    /// The bytes do not start at a multiple of four.
    Misaligned,
    /// The image is in this byte order, which is not the processor's.
    ByteOrder(ByteOrder),
    /// The image holds this scalar, which is not the one asked for.
    Scalar(ScalarKind),
    /// The checksum is wrong, or the header or the mesh holds a value that no image has.
    Corrupt,
    /// The tree breaks a rule.
    Tree(Flaw),
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnImage => f.write_str("not a baked image: the magic number is missing"),
            Self::Version(version) => {
                write!(f, "the image is in format version {version}, and this library reads 1 to {VERSION}")
            }
            Self::Length { expected } => {
                write!(f, "the image is cut short or too long: it should have {expected} bytes")
            }
            Self::Misaligned => f.write_str("the image does not start at a multiple of four bytes"),
            Self::ByteOrder(order) => write!(f, "the image was baked for a {order} processor"),
            Self::Scalar(scalar) => write!(f, "the image holds {scalar} coordinates"),
            Self::Corrupt => f.write_str("the image is corrupt"),
            Self::Tree(flaw) => write!(f, "the image is corrupt: {flaw}"),
        }
    }
}

impl core::error::Error for ImageError {}
