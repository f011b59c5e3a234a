//! How a tree's leaves lead to triangles.

use bytemuck::{Pod, Zeroable};

use super::buffers::Buffers;
use crate::{
    invariant::{Checked, Invariant},
    math::{Corners, Number},
    node::{Leaf, MAX_LEAF},
    simd::each,
};

/// The words of a packed triangle: nine coordinates and a [`Tag`].
pub(crate) const PACKED_WORDS: usize = 10;
/// Words after the last packed leaf, so that any leaf can be read as if it were full.
pub(crate) const PACKED_PADDING: usize = PACKED_WORDS * MAX_LEAF;

/// A triangle's number, shifted up by one bit that says whether spatial splits put it in several leaves. Tags
/// sort as numbers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Tag(pub(crate) u32);

impl Tag {
    /// Above every triangle's.
    pub(crate) const NONE: Self = Self(u32::MAX);

    #[inline(always)]
    pub(crate) const fn whole(triangle: u32) -> Self {
        Self(triangle << 1)
    }

    #[inline(always)]
    pub(crate) const fn triangle(self) -> u32 {
        self.0 >> 1
    }

    #[inline(always)]
    pub(crate) const fn is_split(self) -> bool {
        self.0 & 1 == 1
    }
}

/// The triangles in the tree's order, with coordinates as the bits of either scalar.
#[derive(Clone, Copy)]
pub(crate) enum Triangles<'a> {
    /// A leaf of `n` triangles starts at word `10 * first` and has ten rows of `n` words: x of the three corners,
    /// then y, then z, then the tags. No lane is padded: vectors read on into the next row and mask it off.
    Packed(&'a [u32], Lookup<'a>),
    /// A tag for each position. With no tags, the mesh itself is in the tree's order.
    Indexed(&'a [Tag], Buffers<'a, u32>),
}

/// How packed triangles are found by their numbers.
#[derive(Clone, Copy)]
pub(crate) enum Lookup<'a> {
    /// By going through the leaves.
    Scan,
    /// In the mesh that they were copied from.
    Mesh(Buffers<'a, u32>),
    /// In the leaf at that position.
    #[cfg(feature = "alloc")]
    Leaves(&'a [crate::node::Link]),
}

impl Triangles<'_> {
    /// The positions that leaves may name.
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Packed(words, _) => words.len().saturating_sub(PACKED_PADDING) / PACKED_WORDS,
            Self::Indexed([], mesh) => mesh.triangles,
            Self::Indexed(tags, _) => tags.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn tag(&self, leaf: Leaf, lane: usize) -> Checked<Tag> {
        match self {
            Self::Packed(words, _) => packed_rows(words, leaf)
                .asserted()?
                .get(9 * leaf.count.min(MAX_LEAF) + lane % MAX_LEAF)
                .map(|&word| Tag(word)),
            Self::Indexed(tags, _) => tag_at(tags, leaf.first + lane).asserted(),
        }
    }

    /// The triangle in `leaf`'s `lane`.
    #[inline(always)]
    pub(crate) fn get<S: Number>(&self, leaf: Leaf, lane: usize) -> Checked<(Tag, Corners<S>)> {
        self.try_get(leaf, lane).asserted()
    }

    /// [`Self::get`], for a leaf that may not be one of this tree's.
    #[inline(always)]
    pub(super) fn try_get<S: Number>(&self, leaf: Leaf, lane: usize) -> Option<(Tag, Corners<S>)> {
        match self {
            Self::Packed(words, _) => {
                let rows = packed_rows(words, leaf)?;
                let (width, lane) = (leaf.count.min(MAX_LEAF), lane % MAX_LEAF);
                let corners = each!(row in [0, 3, 6, 1, 4, 7, 2, 5, 8] => *rows.get(row * width + lane)?);
                Some((Tag(*rows.get(9 * width + lane)?), bytemuck::try_cast(corners).ok()?))
            }
            Self::Indexed(tags, mesh) => {
                let tag = tag_at(tags, leaf.first + lane)?;
                Some((tag, mesh.cast().corners(tag.triangle())?))
            }
        }
    }
}

#[inline(always)]
pub(super) fn tag_at(tags: &[Tag], position: usize) -> Option<Tag> {
    if tags.is_empty() { Some(Tag::whole(position as u32)) } else { tags.get(position).copied() }
}

#[inline(always)]
pub(super) fn packed_rows(words: &[u32], leaf: Leaf) -> Option<&[u32; PACKED_PADDING]> {
    let start = leaf.first * PACKED_WORDS;
    words.get(start..start + PACKED_PADDING)?.try_into().ok()
}
