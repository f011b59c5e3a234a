//! What a caller can choose about a build.

use super::group::Strategy;
use crate::{error::Error, node::MAX_LEAF, walk::MAX_DEPTH};

/// The triangles that builders handle in one step.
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
    /// The binned SAH, which may also cut triangles in two, within the
    /// [split budget](BuildOptions::with_split_budget).
    Spatial,
    /// Halves by count along the longest axis.
    Median,
    /// Halves by length along the longest axis.
    Midpoint,
    /// Sorts along a Morton curve.
    Lbvh,
    /// Morton treelets under a SAH top.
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

/// The settings of a build: one of four intents, with any changes. A build refuses a setting that is out of
/// range with [`Error::InvalidOptions`].
///
/// A program whose options are all `const` links only the builders that they name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildOptions {
    builder: Builder,
    layout: Layout,
    leaf_size: usize,
    block_size: usize,
    bins: usize,
    max_depth: usize,
    node_cost: u8,
    block_cost: u8,
    split_budget: u8,
    reinsertion: u8,
    pub(super) strategy: Strategy,
}

impl BuildOptions {
    /// The default: fast queries, from [`Builder::Binned`].
    pub const FAST_TRACE: Self = Self {
        builder: Builder::Binned,
        layout: Layout::Fast,
        leaf_size: MAX_LEAF,
        block_size: MAX_LEAF,
        bins: 16,
        max_depth: MAX_DEPTH,
        node_cost: 4,
        block_cost: 8,
        split_budget: 30,
        reinsertion: 0,
        strategy: Strategy::NONE,
    }
    .resolved();

    /// The shortest build, from [`Builder::Lbvh`]: for meshes that are rebuilt every frame.
    pub const FAST_BUILD: Self = Self::FAST_TRACE.with_builder(Builder::Lbvh);

    /// A short build whose upper levels last through refits, from [`Builder::Hlbvh`]: for deforming meshes.
    pub const FREQUENT_UPDATE: Self = Self::FAST_TRACE.with_builder(Builder::Hlbvh);

    /// Little memory, and leaves priced for chips that test one triangle at a time.
    pub const SMALL_CHIP: Self =
        Self::FAST_TRACE.with_layout(Layout::Compact).with_leaf_size(4).with_block_size(1).with_costs(3, 1);

    const fn resolved(self) -> Self {
        Self {
            strategy: Strategy::new(
                self.builder,
                self.bins,
                self.block_size == MAX_LEAF,
                self.reinsertion > 0,
            ),
            ..self
        }
    }

    /// With another builder.
    #[must_use]
    pub const fn with_builder(self, builder: Builder) -> Self {
        Self { builder, ..self }.resolved()
    }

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

    /// With triangles priced in blocks of `block_size`: 1, 2, 4, or by default 8, as the vector kernels test them.
    #[must_use]
    pub const fn with_block_size(self, block_size: usize) -> Self {
        Self { block_size, ..self }.resolved()
    }

    /// With up to `bins` on each axis for the binned SAH: 2 to 64, by default 16. More than 16 take 3 KiB more stack.
    #[must_use]
    pub const fn with_bins(self, bins: usize) -> Self {
        Self { bins, ..self }.resolved()
    }

    /// With at most `max_depth` nodes on a path from the root: 1 to [`MAX_DEPTH`], which is the default. It must
    /// leave room for the mesh, at `leaf_size * 4^max_depth` triangles.
    #[must_use]
    pub const fn with_max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// With the SAH's costs of testing a node, and a block of triangles. Only their ratio counts, and
    /// neither may be zero. Dearer nodes give fewer of them, over fuller leaves.
    #[must_use]
    pub const fn with_costs(self, node_cost: u8, block_cost: u8) -> Self {
        Self { node_cost, block_cost, ..self }
    }

    /// With room for [`Builder::Spatial`] to list `percent` more triangles than the mesh has: 0 to 100, by default 30.
    #[must_use]
    pub const fn with_split_budget(self, percent: u8) -> Self {
        Self { split_budget: percent, ..self }
    }

    /// With `passes` of the optimiser after the builder, by default none. A pass moves each subtree to where it
    /// adds the least area.
    #[must_use]
    pub const fn with_reinsertion(self, passes: u8) -> Self {
        Self { reinsertion: passes, ..self }.resolved()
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

    /// [`Self::with_block_size`] for the same code, so that calling it at run time links no other builder.
    pub(super) const fn priced_in(self, block_size: usize) -> Self {
        Self { block_size, ..self }
    }

    /// The most items that need not be split.
    pub(crate) const fn full_block(&self) -> usize {
        if self.leaf_size < self.block_size { self.leaf_size } else { self.block_size }
    }

    /// The most items that are never split.
    pub(crate) const fn atom(&self) -> usize {
        if self.full_block() < BLOCK { self.full_block() } else { BLOCK }
    }

    /// The steps that testing `items` takes, if they end up in full leaves.
    #[inline(always)]
    pub(super) const fn blocks(&self, items: u32) -> u64 {
        let halvings = (self.full_block() | 1).ilog2();
        ((items + (1 << halvings) - 1) >> halvings) as u64
    }

    /// The most items that fit under `levels` levels of nodes.
    pub(crate) fn max_items(&self, levels: u32) -> u64 {
        (self.leaf_size as u64) << (2 * levels.min(16))
    }

    /// The most places in leaves that `items` take.
    pub(crate) const fn positions(&self, items: usize) -> usize {
        let percent = if matches!(self.builder, Builder::Spatial) { self.split_budget as usize } else { 0 };
        items.saturating_add((items / 100).saturating_mul(percent) + items % 100 * percent / 100)
    }

    /// The working memory for each position, besides its reference and its gap.
    pub(crate) const fn spare_bytes(&self) -> usize {
        self.strategy.spare_bytes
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

impl Default for BuildOptions {
    fn default() -> Self {
        Self::FAST_TRACE
    }
}
