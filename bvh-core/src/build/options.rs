//! What a caller can choose about a build.

use core::fmt;

use super::{
    record::{BuildRecord, MIN_SCRATCH},
    reference::Reference,
};
use crate::{error::Error, invariant::Checked, node::MAX_LEAF, walk::MAX_DEPTH};

/// The triangles that builders handle in one step. `min_leaf_size` is never above it.
pub(crate) const BLOCK: usize = 4;
/// The most bins on an axis.
pub(super) const MAX_BINS: usize = 64;

/// How items are grouped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Builder {
    /// The surface-area heuristic (SAH), tried between bins. With blocks of eight, it then moves large triangles that
    /// lie among small ones to where they cost least.
    #[default]
    Binned,
    /// The SAH, tried between all items.
    Sweep,
    /// SBVH: the binned SAH, which may also clip triangles in two, within the
    /// [split budget](BuildOptions::with_split_budget).
    Spatial,
    /// Halves by count along the longest axis.
    Median,
    /// Halves by length along the longest axis.
    Midpoint,
    /// Sorts along a Morton curve.
    Lbvh,
    /// Clusters by Morton code, under a SAH top.
    Hlbvh,
    /// Merges near neighbours, bottom up.
    Ploc,
    /// Inserts one item at a time where it adds the least area.
    Insert,
}

impl Builder {
    /// Every builder.
    pub const ALL: [Self; 9] = [
        Self::Binned,
        Self::Sweep,
        Self::Spatial,
        Self::Median,
        Self::Midpoint,
        Self::Lbvh,
        Self::Hlbvh,
        Self::Ploc,
        Self::Insert,
    ];

    /// The name used on command lines and in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Binned => "binned",
            Self::Sweep => "sweep",
            Self::Spatial => "spatial",
            Self::Median => "median",
            Self::Midpoint => "midpoint",
            Self::Lbvh => "lbvh",
            Self::Hlbvh => "hlbvh",
            Self::Ploc => "ploc",
            Self::Insert => "insert",
        }
    }

    /// The builder called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builder| builder.name() == name)
    }
}

/// How a mesh tree stores its triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Layout {
    /// Copied next to each other for the vector kernels: 40 bytes a triangle, and queries never read the mesh.
    #[default]
    Fast,
    /// As numbers into the caller's mesh: 4 bytes a triangle, or none once the mesh is
    /// [in the tree's order](crate::MeshTree::reorder).
    Compact,
}

impl Layout {
    /// Both layouts.
    pub const ALL: [Self; 2] = [Self::Fast, Self::Compact];

    /// The name used on command lines and in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Compact => "compact",
        }
    }

    /// The layout called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|layout| layout.name() == name)
    }
}

/// The settings of a build: one of four presets, with any changes. A build refuses a setting that is out of
/// range with [`Error::InvalidOptions`].
///
/// A program whose options are all `const` links only the builders that they name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildOptions {
    pub(super) builder: Builder,
    pub(super) layout: Layout,
    pub(super) leaf_size: usize,
    pub(super) block_size: usize,
    pub(super) bins: usize,
    pub(super) max_depth: usize,
    pub(super) node_cost: u8,
    pub(super) block_cost: u8,
    pub(super) split_budget: u8,
    pub(super) reinsertion: u8,
    pub(super) strategy: Strategy,
}

impl BuildOptions {
    /// With another layout.
    #[must_use]
    pub const fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// With at most `leaf_size` triangles in a leaf: 1 to 8, by default 8.
    #[must_use]
    pub const fn with_leaf_size(self, leaf_size: usize) -> Self {
        Self { leaf_size, ..self }
    }

    /// With at most `max_depth` nodes on a path from the root: 1 to [`MAX_DEPTH`], which is the default. It must
    /// leave room for the mesh, at `leaf_size * 4^max_depth` triangles.
    #[must_use]
    pub const fn with_max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// With the SAH's costs of testing a node, and a block of triangles. Only their ratio counts, and
    /// neither may be zero. Costlier nodes give fewer of them, over fuller leaves.
    #[must_use]
    pub const fn with_costs(self, node_cost: u8, block_cost: u8) -> Self {
        Self { node_cost, block_cost, ..self }
    }

    /// With room for [`Builder::Spatial`] to list `percent` more triangles than the mesh has: 0 to 100, by default 30.
    #[must_use]
    pub const fn with_split_budget(self, percent: u8) -> Self {
        Self { split_budget: percent, ..self }
    }

    /// How items are grouped.
    pub const fn builder(&self) -> Builder {
        self.builder
    }

    /// How triangles are stored.
    pub const fn layout(&self) -> Layout {
        self.layout
    }

    /// The most triangles in a leaf.
    pub const fn leaf_size(&self) -> usize {
        self.leaf_size
    }

    /// The triangles that are priced as one step.
    pub const fn block_size(&self) -> usize {
        self.block_size
    }

    /// The most bins on an axis.
    pub const fn bins(&self) -> usize {
        self.bins
    }

    /// The most nodes on a path from the root.
    pub const fn max_depth(&self) -> usize {
        self.max_depth
    }

    /// The costs of testing a node and a block of triangles.
    pub const fn costs(&self) -> (u8, u8) {
        (self.node_cost, self.block_cost)
    }

    /// The triangles that spatial splits may add, in percent.
    pub const fn split_budget(&self) -> u8 {
        self.split_budget
    }

    /// The passes of the optimiser.
    pub const fn reinsertion(&self) -> u8 {
        self.reinsertion
    }

    /// [`Self::with_block_size`] that keeps the strategy, so that calling it at run time links no other builder.
    pub(super) const fn with_block_size_only(self, block_size: usize) -> Self {
        Self { block_size, ..self }
    }

    /// The items in a full block: a range of no more needs no split.
    pub(crate) const fn full_block(&self) -> usize {
        if self.leaf_size < self.block_size { self.leaf_size } else { self.block_size }
    }

    /// Ranges of up to this many items are never split, like Embree's `minLeafSize`.
    pub(crate) const fn min_leaf_size(&self) -> usize {
        if self.full_block() < BLOCK { self.full_block() } else { BLOCK }
    }

    /// The blocks that `items` take in full leaves. The SAH counts these, not items.
    #[inline(always)]
    pub(super) const fn blocks(&self, items: u32) -> u64 {
        let shift = (self.full_block() | 1).ilog2();
        ((items + (1 << shift) - 1) >> shift) as u64
    }

    /// The most items that fit under `levels` levels of nodes.
    pub(crate) fn max_items(&self, levels: u32) -> u64 {
        (self.leaf_size as u64) << (2 * levels.min(16))
    }

    /// The most positions in leaves that `items` take: spatial splits list a triangle more than once.
    pub(crate) const fn positions(&self, items: usize) -> usize {
        let percent = if matches!(self.builder, Builder::Spatial) { self.split_budget as usize } else { 0 };
        items.saturating_add((items / 100).saturating_mul(percent) + items % 100 * percent / 100)
    }

    /// The bytes of scratch for each position, besides its reference and its split depth.
    pub(crate) const fn scratch_per_item(&self) -> usize {
        self.strategy.scratch
    }

    pub(crate) const fn has_spatial_splits(&self) -> bool {
        self.strategy.split_spatially.is_some()
    }

    pub(crate) fn check(&self, items: usize) -> Result<(), Error> {
        let valid = (1..=MAX_LEAF).contains(&self.leaf_size)
            && matches!(self.block_size, 1 | 2 | 4 | 8)
            && (2..=MAX_BINS).contains(&self.bins)
            && (1..=MAX_DEPTH).contains(&self.max_depth)
            && self.node_cost.min(self.block_cost) > 0
            && self.split_budget <= 100
            && items as u64 <= self.max_items(self.max_depth as u32);
        if valid { Ok(()) } else { Err(Error::InvalidOptions) }
    }
}

/// One of a builder's entry points.
type Step = fn(BuildRecord<'_>, &BuildOptions) -> Checked;
const SKIP: Step = |_, _| Some(());
/// A triangle's corners, each rounded down to its cell.
pub(super) type CellCorners = [[i32; 3]; 3];
/// Finds the corners of a reference's item.
pub(super) type CornersOf<'a> = &'a dyn Fn(u32) -> Checked<CellCorners>;
type SpatialStep = fn(BuildRecord<'_>, usize, CornersOf<'_>, &BuildOptions) -> Checked<usize>;

/// The code that a set of options runs. Holding it as pointers keeps all other builders out of a program.
#[derive(Clone, Copy)]
pub(super) struct Strategy {
    /// Takes the place of `begin` in a builder that adds references.
    pub(super) split_spatially: Option<SpatialStep>,
    /// Runs once on all the items of a grid, before they have any split.
    pub(super) begin: Step,
    /// Runs on each unsplit range that is still too long, and splits it once or more.
    pub(super) advance: Step,
    /// For top-down steps: moves the first child's references to the front and counts them. None or all means no split.
    pub(super) split: fn(&mut [Reference], &BuildOptions) -> usize,
    /// These two run last, on all the items of a grid.
    pub(super) reinsert_top: Step,
    pub(super) reinsert: Step,
    /// The bytes of scratch that these need for each item.
    pub(super) scratch: usize,
}

impl Strategy {
    pub(super) const NONE: Self = Self {
        split_spatially: None,
        begin: SKIP,
        advance: SKIP,
        split: |_, _| 0,
        reinsert_top: SKIP,
        reinsert: SKIP,
        scratch: MIN_SCRATCH,
    };
}

/// A strategy follows from the other options, so it adds nothing to their equality or their text.
impl PartialEq for Strategy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Strategy {}

impl fmt::Debug for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
