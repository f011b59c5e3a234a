//! What can go wrong. A call that returns an error has changed nothing.

use core::fmt;

/// Why a call was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// A box has a NaN or infinite coordinate, or a minimum above its maximum.
    InvalidBox {
        /// The item that the box was meant for.
        item: u32,
    },
    /// A vertex is NaN or beyond [`Number::LIMIT`](crate::Number::LIMIT).
    InvalidVertex {
        /// Its position in the mesh's vertices.
        vertex: u32,
    },
    /// A triangle names a vertex that the mesh does not have.
    IndexOutOfRange {
        /// The triangle's number.
        triangle: u32,
    },
    /// A stride is not from 3 to 65,535, or the data ends in the middle of a vertex or triangle.
    InvalidStride,
    /// A transform is not finite, is singular, or is so skewed that an axis lies within 2⁻¹³ radians of the plane of
    /// the other two.
    InvalidTransform,
    /// A query's shape is NaN or infinite, or has a negative size.
    InvalidShape,
    /// A sweep's direction is NaN or infinite, or its `tmax` is NaN or negative.
    InvalidMotion,
    /// A build setting is outside its documented range.
    InvalidOptions,
    /// The mesh is not the one that the tree was last built or refitted on.
    WrongMesh,
    /// A snapshot is of another capacity, scalar or byte order, or is damaged.
    InvalidSnapshot,
    /// There is no room for more items.
    Full {
        /// The most items that fit.
        capacity: usize,
    },
    /// The handle's item has been removed.
    StaleHandle,
    /// The storage is too small.
    StorageTooSmall {
        /// The bytes that are enough.
        needed: usize,
    },
    /// The scratch is too small.
    ScratchTooSmall {
        /// The bytes that are enough.
        needed: usize,
    },
    /// The slice for the results is too short.
    OutputTooShort {
        /// The length that is enough.
        needed: usize,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidBox { item } => write!(f, "the box of item {item} is inverted or not finite"),
            Self::InvalidVertex { vertex } => write!(f, "vertex {vertex} is NaN or out of range"),
            Self::IndexOutOfRange { triangle } => {
                write!(f, "triangle {triangle} names a vertex that does not exist")
            }
            Self::InvalidStride => {
                f.write_str("the stride is not from 3 to 65,535, or does not fit the data")
            }
            Self::InvalidTransform => f.write_str("the transform is singular, nearly so, or not finite"),
            Self::InvalidShape => f.write_str("the shape is not finite or has a negative size"),
            Self::InvalidMotion => f.write_str("the direction is not finite, or tmax is NaN or negative"),
            Self::InvalidOptions => f.write_str("a build setting is outside its range"),
            Self::WrongMesh => f.write_str("the mesh is not the one that the tree was last fitted to"),
            Self::InvalidSnapshot => {
                f.write_str("the snapshot is of another capacity, scalar or byte order, or is damaged")
            }
            Self::Full { capacity } => write!(f, "there is room for only {capacity} items"),
            Self::StaleHandle => f.write_str("the handle's item has been removed"),
            Self::StorageTooSmall { needed } => write!(f, "the storage needs {needed} bytes"),
            Self::ScratchTooSmall { needed } => write!(f, "the scratch needs {needed} bytes"),
            Self::OutputTooShort { needed } => write!(f, "the results need room for {needed}"),
        }
    }
}

impl core::error::Error for Error {}

/// The rule that a tree breaks, as found by `validate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Flaw {
    /// A link points outside the tree, or more nodes are reached than exist.
    BadLink,
    /// A grid is outside the range that its scalar allows.
    BadGrid,
    /// A path is longer than [`MAX_DEPTH`](crate::MAX_DEPTH).
    TooDeep,
    /// A child sticks out of its parent's box.
    ChildOutside,
    /// An item sticks out of its leaf's box.
    ItemOutside,
    /// An item is missing or appears twice.
    ItemsDiffer,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadLink => "a link points outside the tree or forms a cycle",
            Self::BadGrid => "a grid is out of range",
            Self::TooDeep => "the tree is deeper than its bound",
            Self::ChildOutside => "a child sticks out of its parent",
            Self::ItemOutside => "an item sticks out of its leaf",
            Self::ItemsDiffer => "an item is missing or appears twice",
        })
    }
}

impl core::error::Error for Flaw {}
