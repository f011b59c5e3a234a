//! The 64-byte slots that stand among the nodes in a scene's buffer. `scene.wgsl` reads them.

use bvh_core::{RawHierarchy, scene::InstanceInfo};
use bytemuck::{Pod, Zeroable};

/// A node, a subgrid, a [`TreeSlot`] or an [`InstanceSlot`].
pub(crate) type Slot = [u32; 16];

/// What a walk needs to start on a tree. It begins as a subgrid does. Slot 0 is that of the scene's first level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TreeSlot {
    pub grid: [u32; 8],
    pub root: u32,
    /// The slot that the tree's links count from.
    pub first_slot: u32,
    /// The bits below; none for the fast layout.
    pub kind: u32,
    /// Where position 0 is: a row of the fast layout, a label's word, or an [`InstanceSlot`].
    pub leaves: u32,
    /// In the compact layout, the first word of each.
    pub indices: u32,
    pub vertices: u32,
    /// The number of [`InstanceSlot`]s. Leaves past them are of instances that the uploaded view hid.
    pub positions: u32,
    pub unused: u32,
}

impl TreeSlot {
    pub const INSTANCES: u32 = 1;
    pub const COMPACT: u32 = 2;
    pub const HAS_LABELS: u32 = 4;
    pub const SHORT_INDICES: u32 = 8;

    pub fn new(tree: &RawHierarchy<'_>, first_slot: usize) -> Self {
        Self { grid: *tree.grid, root: tree.root, first_slot: first_slot as u32, ..Self::zeroed() }
    }
}

/// An instance. All zeros is one that no mask sees.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct InstanceSlot {
    /// The inverse's columns, each followed by one coordinate of the translation.
    columns: [[f32; 4]; 3],
    mask: u32,
    /// The [`TreeSlot`] of its mesh.
    tree: u32,
    seam: f32,
    value: u32,
}

impl InstanceSlot {
    pub fn new(info: &InstanceInfo, tree: u32) -> Self {
        let InstanceInfo { instance, inverse, seam, .. } = *info;
        let column = |axis| inverse.col(axis).extend(instance.transform.translation[axis]).to_array();
        Self { columns: [0, 1, 2].map(column), mask: instance.mask, tree, seam, value: instance.value }
    }
}

/// A link has a tag in its low four bits, and an index above them. Tags 1 to 8 are leaves of that many items.
pub(crate) const TAG_BITS: u32 = 4;
