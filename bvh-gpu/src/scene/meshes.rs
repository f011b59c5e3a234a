//! Meshes, laid out for a scene's two buffers.

use bvh_core::{
    Content, Hierarchy, MeshView, Scalar,
    build::Layout,
    image::{self, ByteOrder, Info},
};
use bytemuck::Zeroable;

use super::slots::{Slot, TreeSlot};
use crate::Error;

/// The words of a triangle in the fast layout: a row for each axis, with the three corners and the triangle's number.
pub(crate) const TRIANGLE_WORDS: usize = 12;

#[derive(Default)]
pub(super) struct Meshes {
    pub slots: Vec<Slot>,
    pub words: Vec<u32>,
    pub has_compact: bool,
    pub depth: usize,
}

impl Meshes {
    /// Appends a mesh's [`TreeSlot`], nodes and triangles, and gives the number of that slot.
    pub fn push<S: Scalar>(&mut self, mesh: &MeshView<'_, S>) -> Result<u32, Error> {
        let (tree, slot) = (mesh.hierarchy().raw(), self.slots.len());
        let mut header = TreeSlot::new(&tree, slot + 1);
        match mesh.layout() {
            Layout::Fast => self.push_rows(mesh, &mut header),
            Layout::Compact => self.push_indexed(mesh, &mut header)?,
        }
        self.slots.push(bytemuck::must_cast(header));
        self.slots.extend(tree.slots);
        self.depth = self.depth.max(depth(&mesh.hierarchy()));
        Ok(slot as u32)
    }

    /// A CPU tests a leaf's triangles at once and a GPU one by one, so each gets aligned rows of its own.
    fn push_rows<S: Scalar>(&mut self, mesh: &MeshView<'_, S>, header: &mut TreeSlot) {
        let start = self.words.len().next_multiple_of(4);
        header.leaves = (start / 4) as u32;
        mesh.hierarchy().for_each_node(|node| {
            for child in node.children::<S>() {
                let Content::Leaf(positions) = child.content else { continue };
                self.words.resize(self.words.len().max(start + positions.end * TRIANGLE_WORDS), 0);
                let places = self.words[start + positions.start * TRIANGLE_WORDS..].as_chunks_mut().0;
                for (place, (triangle, corners)) in places.iter_mut().zip(mesh.leaf(positions)) {
                    let [a, b, c] =
                        corners.map(|corner| corner.into().map(|value: S| value.to_f32().to_bits()));
                    let rows = [0, 1, 2].map(|axis| [a[axis], b[axis], c[axis], triangle]);
                    *place = bytemuck::must_cast::<_, [u32; TRIANGLE_WORDS]>(rows);
                }
            }
        });
    }

    /// The sections of the mesh's image that follow its slots: labels, vertices and indices.
    fn push_indexed<S: Scalar>(
        &mut self,
        mesh: &MeshView<'_, S>,
        header: &mut TreeSlot,
    ) -> Result<(), Error> {
        let image = image::to_vec(mesh, ByteOrder::NATIVE);
        let info = Info::read(&image)?;
        // The header and the grid take as much as a slot.
        let sections = image[(1 + info.slots as usize) * size_of::<Slot>()..].as_chunks().0;
        let start = self.words.len();
        self.words.extend(sections.iter().copied().map(u32::from_ne_bytes));
        let vertices = start + info.words as usize;
        let indices = vertices + 3 * info.vertices as usize;
        for word in &mut self.words[vertices..indices] {
            *word = bytemuck::cast::<u32, S>(*word).to_f32().to_bits();
        }
        let flag = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
        *header = TreeSlot {
            kind: TreeSlot::COMPACT
                | flag(info.words > 0, TreeSlot::HAS_LABELS)
                | flag(info.has_short_indices(), TreeSlot::SHORT_INDICES),
            leaves: start as u32,
            indices: indices as u32,
            vertices: vertices as u32,
            ..*header
        };
        self.has_compact = true;
        Ok(())
    }

    /// With slot 0 left for the tree of instances.
    pub fn below_instances() -> Self {
        Self { slots: vec![Slot::zeroed()], ..Self::default() }
    }
}

/// The most nodes and subgrids on a path from the root.
pub(super) fn depth(tree: &Hierarchy<'_>) -> usize {
    let mut most = 0;
    tree.for_each_node(|node| most = most.max(node.depth + 1));
    most
}
