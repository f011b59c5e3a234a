//! The presets, and the settings that decide which builder's code runs.

use super::{
    binary_tree, binned, hlbvh, insertion, lbvh, median, ploc, reinsertion, spatial, sweep, top_down,
};
use crate::{
    build::options::{BuildOptions, Builder, Layout, MAX_BINS, Strategy},
    node::MAX_LEAF,
    walk::MAX_DEPTH,
};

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

    /// With another builder.
    #[must_use]
    pub const fn with_builder(self, builder: Builder) -> Self {
        Self { builder, ..self }.resolved()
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

    /// With `passes` of the optimiser after the builder, by default none. A pass moves each subtree to where it
    /// adds the least area.
    #[must_use]
    pub const fn with_reinsertion(self, passes: u8) -> Self {
        Self { reinsertion: passes, ..self }.resolved()
    }

    /// Points the strategy at the code for the other settings.
    const fn resolved(self) -> Self {
        let split = if self.bins <= 16 { binned::split::<16> } else { binned::split::<MAX_BINS> };
        let binned = Strategy { advance: top_down::advance, split, ..Strategy::NONE };
        let lbvh = Strategy { advance: lbvh::advance, scratch: lbvh::SCRATCH, ..Strategy::NONE };
        let mut strategy = match self.builder {
            // Smaller blocks are for chips, which save the flash.
            Builder::Binned if self.block_size == MAX_LEAF => {
                Strategy { reinsert_top: reinsertion::top, scratch: reinsertion::TOP_SCRATCH, ..binned }
            }
            Builder::Binned => binned,
            Builder::Sweep => Strategy { advance: sweep::advance, scratch: sweep::SCRATCH, ..Strategy::NONE },
            Builder::Spatial => Strategy { split_spatially: Some(spatial::build), ..binned },
            Builder::Median => Strategy { split: median::by_count, ..binned },
            Builder::Midpoint => Strategy { split: median::by_length, ..binned },
            Builder::Lbvh => lbvh,
            Builder::Hlbvh => Strategy { begin: hlbvh::begin, split, ..lbvh },
            Builder::Ploc => Strategy { begin: ploc::begin, scratch: ploc::SCRATCH, ..lbvh },
            Builder::Insert => Strategy { begin: insertion::begin, scratch: binary_tree::SCRATCH, ..lbvh },
        };
        if self.reinsertion > 0 {
            strategy.reinsert = reinsertion::whole;
            if strategy.scratch < binary_tree::SCRATCH {
                strategy.scratch = binary_tree::SCRATCH;
            }
        }
        Self { strategy, ..self }
    }
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self::FAST_TRACE
    }
}
