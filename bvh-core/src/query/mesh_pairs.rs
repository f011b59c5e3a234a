//! One mesh against other triangles.
//!
//! The mesh is walked once, and asks the other side about each box and triangle that it comes to. So it only goes
//! where the two come close, and either side may have subgrids, split triangles or, for a scene, two levels.

use core::ops::ControlFlow;

use glam::Affine3;

use super::{
    QueryMath, Triangle,
    float::{Placement, triangles_touch},
    flow,
    volume::Region,
};
use crate::{
    error::Error,
    geometry::{Aabb, Corners},
    mesh::MeshView,
    walk::Watch,
};

impl<W: Watch> MeshView<'_, f32, W> {
    /// Hands `visit` each triangle of this mesh with each of `other` that it touches, until it breaks. `transform`
    /// takes `other` into this mesh's space, and its corners are given there.
    ///
    /// # Errors
    /// [`Error::InvalidTransform`].
    pub fn overlapping_mesh<B>(
        &self,
        other: &MeshView<'_>,
        transform: &Affine3,
        mut visit: impl FnMut(&Triangle, &Triangle) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        against_mesh(
            &other.watched(self.watch),
            transform,
            |bounds| self.overlapping(bounds, |_| ControlFlow::Break(())).is_some(),
            |facet, theirs| self.overlapping(facet, |ours| visit(ours, theirs)),
        )
    }
}

/// Hands `search` each triangle of a placed mesh that lies in boxes which `is_occupied` passes.
pub(crate) fn against_mesh<B>(
    mesh: &MeshView<'_, f32, impl Watch>,
    transform: &Affine3,
    is_occupied: impl Fn(&Aabb) -> bool,
    mut search: impl FnMut(&Facet, &Triangle) -> Option<B>,
) -> Result<Option<B>, Error> {
    let (placement, _) = Placement::new(transform, &mesh.hierarchy, 0.0)?;
    Ok(mesh.traverse(
        |bounds| is_occupied(&placement.box_to_world(bounds)),
        |triangle| {
            let triangle = placement.triangle_to_world(triangle);
            flow(search(&Facet(triangle.corners.map(Into::into)), &triangle))
        },
    ))
}

/// A triangle as a volume.
pub(crate) struct Facet(Corners<f32>);

impl Region<f32> for Facet {
    fn is_valid(&self) -> bool {
        true
    }

    fn outer_box(&self) -> Aabb {
        Aabb::around(self.0)
    }

    fn meets_box(&self, bounds: &Aabb) -> bool {
        f32::box_touches(bounds, &self.0)
    }

    fn meets_triangle(&self, corners: &Corners<f32>) -> bool {
        triangles_touch(corners, &self.0)
    }
}
