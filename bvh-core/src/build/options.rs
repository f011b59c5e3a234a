//! What a caller can choose about a build.

use crate::{error::Error, node::MAX_LEAF, walk::MAX_DEPTH};

/// How items are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builder {
    /// The surface-area heuristic over bins.
    Binned,
    /// Halves by count along the longest axis.
    Median,
}

/// How a mesh tree stores its triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Copied next to each other for the vector kernels: 40 bytes a triangle, and queries never read the mesh.
    Fast,
    /// As numbers into the caller's mesh: 4 bytes a triangle.
    Compact,
}

/// The settings of a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildOptions {
    /// How items are grouped.
    pub builder: Builder,
    /// How triangles are stored.
    pub layout: Layout,
    /// The most triangles in a leaf: 1 to 8.
    pub leaf_size: usize,
    /// The most nodes on a path from the root: 1 to [`MAX_DEPTH`].
    pub max_depth: usize,
}

impl BuildOptions {
    /// The default: the fastest queries for a build of ordinary length.
    pub const FAST_TRACE: Self =
        Self { builder: Builder::Binned, layout: Layout::Fast, leaf_size: MAX_LEAF, max_depth: MAX_DEPTH };

    /// The same settings with another layout.
    #[must_use]
    pub const fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// The most items that fit under `levels` levels of nodes.
    pub(crate) fn most_items(&self, levels: usize) -> u64 {
        (self.leaf_size as u64) << (2 * levels.min(16))
    }

    pub(crate) fn check(&self, items: usize) -> Result<(), Error> {
        let in_range = (1..=MAX_LEAF).contains(&self.leaf_size) && (1..=MAX_DEPTH).contains(&self.max_depth);
        if in_range && items as u64 <= self.most_items(self.max_depth) {
            Ok(())
        } else {
            Err(Error::InvalidOptions)
        }
    }
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self::FAST_TRACE
    }
}
