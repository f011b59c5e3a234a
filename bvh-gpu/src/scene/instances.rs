//! A scene's top level, laid out to follow its meshes.

use bvh_core::{
    Mesh, MeshTree, MeshView, SceneView,
    build::{BuildOptions, Layout},
    scene::InstanceInfo,
};
use bytemuck::Zeroable;

use super::{
    meshes::depth,
    slots::{InstanceSlot, Slot, TAG_BITS, TreeSlot},
};
use crate::Error;

/// What a scene's buffer holds of one mesh.
#[derive(Debug, PartialEq)]
pub(super) struct UploadedMesh {
    /// Its [`TreeSlot`].
    slot: u32,
    /// All that an instance's box depends on, and the number of triangles.
    shape: ([u32; 8], Option<Slot>, usize),
}

impl UploadedMesh {
    pub fn new(mesh: &MeshView<'_>, slot: u32) -> Self {
        let tree = mesh.hierarchy().raw();
        Self {
            slot,
            shape: (*tree.grid, tree.slots.get((tree.root >> TAG_BITS) as usize).copied(), mesh.len()),
        }
    }
}

/// The tree of instances and then the instances, each at its handle's index.
pub(super) struct TopLevel {
    pub header: TreeSlot,
    pub slots: Vec<Slot>,
    pub depth: usize,
}

impl TopLevel {
    pub fn new(scene: &SceneView<'_>, meshes: &[UploadedMesh], first_slot: usize) -> Result<Self, Error> {
        let is_same =
            |(mesh, uploaded): (_, &UploadedMesh)| UploadedMesh::new(mesh, uploaded.slot) == *uploaded;
        if scene.meshes().len() != meshes.len() || !scene.meshes().iter().zip(meshes).all(is_same) {
            return Err(bvh_core::Error::WrongMesh.into());
        }
        let tree = scene.hierarchy().raw();
        let mut top = if tree.is_on_grid {
            Self {
                header: TreeSlot::new(&tree, first_slot),
                slots: tree.slots.to_vec(),
                depth: depth(&scene.hierarchy()),
            }
        } else {
            Self::rebuilt(&scene.instances().collect::<Vec<_>>(), first_slot)?
        };
        let start = top.slots.len();
        top.header.kind = TreeSlot::INSTANCES;
        top.header.leaves = (first_slot + start) as u32;
        for info in scene.instances() {
            top.slots.resize(start + info.handle.index(), Slot::zeroed());
            top.slots.push(bytemuck::must_cast(InstanceSlot::new(
                &info,
                meshes[info.instance.mesh as usize].slot,
            )));
        }
        top.header.positions = (top.slots.len() - start) as u32;
        Ok(top)
    }

    /// The shader knows no unbounded boxes. So when an instance has left the grid, the nodes come from a mesh that has a
    /// diagonal of each instance's box for a triangle.
    fn rebuilt(instances: &[InstanceInfo], first_slot: usize) -> Result<Self, Error> {
        let corners: Vec<_> = instances.iter().flat_map(|info| [info.bounds.min, info.bounds.max]).collect();
        let diagonals: Vec<_> =
            (0..instances.len() as u32).map(|at| [2 * at, 2 * at + 1, 2 * at + 1]).collect();
        let mesh = Mesh::new(&corners, &diagonals)?;
        let options =
            BuildOptions::FAST_TRACE.with_layout(Layout::Compact).with_leaf_size(1).with_block_size(1);
        let tree = MeshTree::from_mesh(&mesh, &options)?;
        let view = tree.view(&mesh)?;
        let raw = view.hierarchy().raw();
        let mut slots = raw.slots.to_vec();
        view.hierarchy().for_each_node(|node| {
            for link in slots[node.index][12..].iter_mut().filter(|link| **link % (1 << TAG_BITS) == 1) {
                let position = (*link >> TAG_BITS) as usize;
                for (diagonal, _) in view.leaf(position..position + 1) {
                    *link = (instances[diagonal as usize].handle.index() as u32) << TAG_BITS | 1;
                }
            }
        });
        Ok(Self { header: TreeSlot::new(&raw, first_slot), slots, depth: depth(&view.hierarchy()) })
    }
}
