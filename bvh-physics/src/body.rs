//! Bodies and events, as callers see them.

use bvh_core::{Aabb, Number};
use bytemuck::{Pod, Zeroable};

/// Names a body until it is removed. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Handle {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl Handle {
    /// The default, for a `const` or a `static`.
    pub const NONE: Self = Self { index: 0, generation: 0 };

    /// A number below the capacity that no other body has at the same time.
    pub const fn index(self) -> usize {
        self.index as usize
    }
}

/// How a body takes part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Kind {
    /// Pairs with every kind.
    #[default]
    Dynamic,
    /// Never pairs with another static body. It may still be moved.
    Static,
    /// A dynamic body that is known to rest. It keeps its pairs, and a move wakes it.
    Asleep,
}

/// Two bodies may pair if each is on a layer that is in the other's mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Filter {
    /// A bit for each layer that it is on.
    pub layers: u32,
    /// A bit for each layer that it meets.
    pub mask: u32,
}

impl Filter {
    /// On every layer, and meets every layer. The default.
    pub const ALL: Self = Self { layers: u32::MAX, mask: u32::MAX };
    /// Meets nothing.
    pub const NONE: Self = Self { layers: 0, mask: 0 };

    /// Whether the two may pair.
    #[inline(always)]
    pub const fn meets(self, other: Self) -> bool {
        (self.layers & other.mask != 0) & (other.layers & self.mask != 0)
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self::ALL
    }
}

/// A box that takes part in collisions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Body<S: Number = f32> {
    /// Where it is.
    pub bounds: Aabb<S>,
    /// What events name it by.
    pub value: u32,
    /// How it takes part.
    pub kind: Kind,
    /// What it pairs with.
    pub filter: Filter,
}

impl<S: Number> Body<S> {
    /// A dynamic body that meets every other.
    #[inline]
    pub const fn new(bounds: Aabb<S>, value: u32) -> Self {
        Self { bounds, value, kind: Kind::Dynamic, filter: Filter::ALL }
    }

    /// The same body, of another kind.
    #[inline]
    #[must_use]
    pub const fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// The same body with another filter.
    #[inline]
    #[must_use]
    pub const fn with_filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }
}

/// What happened to a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Change {
    /// The bodies were not a pair at the last update, and are now.
    Begin,
    /// They were, and are not now.
    End,
}

/// A pair that began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Event {
    /// Which of the two.
    pub change: Change,
    /// The bodies' values, in either order. A removed body is named by the value that it had.
    pub values: [u32; 2],
}

/// Which boxes count as a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Pairing {
    /// Those that overlap.
    #[default]
    Exact,
    /// Those that overlap, and some that nearly do. A body is stored a little larger than it is, and moves
    /// within that box are ignored, so resting contacts do not flicker and cost almost nothing.
    Candidates,
}
