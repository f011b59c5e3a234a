//! Putting the caller's triangles in the tree's order, so that a compact tree needs nothing but its nodes.

use super::{
    arena::{Arena, header},
    owner::MeshTree,
};
use crate::{error::Error, invariant::Invariant, math::Number, mesh::triangles::Tag, storage::Storage};

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// Calls `swap` with pairs of triangle numbers until the caller's triangles, and anything kept beside them,
    /// are in the tree's order. From then on the tree belongs to the mesh in that order, and hits give the new
    /// numbers. It saves 4 bytes a triangle, and a memory access for each leaf.
    ///
    /// ```
    /// # use bvh_core::{Mesh, MeshTree, build::{BuildOptions, Layout}, mesh};
    /// # let vertices = [[0.0, 0.0, 3.0], [4.0, 0.0, 3.0], [0.0, 4.0, 3.0]];
    /// # let mut triangles = [[0_u16, 1, 2]];
    /// # let (mut memory, mut scratch) = ([0; 1024], [0; 1024]);
    /// let mut tree = MeshTree::lent(&mut memory);
    /// let options = BuildOptions::FAST_TRACE.with_layout(Layout::Compact);
    /// tree.build(&Mesh::new(&vertices, &triangles)?, &options, &mut scratch)?;
    /// tree.reorder(|a, b| triangles.swap(a, b))?;
    /// let mesh = Mesh::new(&vertices, &triangles)?;
    /// assert_eq!(tree.view(&mesh)?.validate(), Ok(()));
    /// # Ok::<(), bvh_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidOptions`] if the tree has the fast layout, or triangles that spatial splits have clipped.
    pub fn reorder(&mut self, mut swap: impl FnMut(usize, usize)) -> Result<(), Error> {
        let Some(len) = header(self.storage.bytes()).map(|header| header.triangles as usize) else {
            return Ok(());
        };
        let Arena { header, treelets, words, .. } = Arena::from_bytes(self.storage.bytes_mut(), len)?;
        if header.stride > 1 || header.positions != header.triangles {
            return Err(Error::InvalidOptions);
        }
        // Follows each cycle of the order once, marking a position as done by giving it its own number.
        for start in 0..len * header.stride as usize {
            let mut position = start;
            while let Some(word) = words.get_mut(position).asserted() {
                let source = Tag(core::mem::replace(word, Tag::whole(position as u32).0)).triangle() as usize;
                if source == start || source == position {
                    break;
                }
                swap(position, source);
                header.is_reordered = 1;
                position = source;
            }
        }
        for treelet in treelets {
            treelet.triangles = [treelet.first, treelet.first + treelet.len - 1];
        }
        header.stride = 0;
        Ok(())
    }
}
