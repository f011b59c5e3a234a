//! How a batch uses the caller's scratch.

use bytemuck::{Pod, Zeroable};

use super::{
    queue::{Queue, SLOTS},
    slot::Slot,
    stacks::Stacks,
    subpacket::AllWeights,
};
use crate::node::MAX_LEAF;

/// The caller's scratch. Nothing in it is read before this call has written it, but for lanes that are ignored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Scratch {
    pub(super) slots: [Slot; 2 * SLOTS],
    pub(super) stacks: Stacks,
    /// The rays that have just taken a step.
    pub(super) stepped: Queue,
    pub(super) at_node: Queue,
    /// Those at a leaf, or at a change of grid.
    pub(super) at_leaf: Queue,
    pub(super) free: Queue,
    pub(super) leaf_results: LeafResults,
}

/// A number for each of a leaf's triangles.
type Row = [f32; MAX_LEAF];

/// What one loop of the leaf step leaves for the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LeafResults {
    pub(super) weights: [[[Row; 3]; 3]; SLOTS],
    /// The rows of `t`, `u` and `v`.
    pub(super) crossings: [[Row; 3]; SLOTS],
    /// A position in the queue, and its lanes that are inside.
    pub(super) inside: [[u8; 2]; SLOTS],
    /// A position, its hits and its doubtful lanes.
    pub(super) hits: [[u8; 4]; SLOTS],
}

impl LeafResults {
    /// Room that is free between steps.
    #[inline(always)]
    pub(super) fn spare(&mut self) -> &mut AllWeights {
        bytemuck::must_cast_mut(&mut self.weights)
    }
}
