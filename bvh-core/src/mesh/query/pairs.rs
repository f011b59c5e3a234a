//! One mesh against other triangles.
//!
//! The mesh is walked once, and asks the other side about each box and triangle that it comes to. So it only goes
//! where the two come close, and either side may have subgrids, split triangles or, for a scene, two levels.

use core::ops::ControlFlow;

use glam::Affine3;

use crate::{
    config::out_of_line,
    error::Error,
    math::{Aabb, Transform, Triangle, TriangleVolume, affine},
    mesh::view::MeshView,
    probe::flow,
    walk::StepCounter,
};

impl<C: StepCounter> MeshView<'_, f32, C> {
    /// Hands `visit` each triangle of this mesh with each of `other` that it touches, until it breaks. `transform`
    /// takes `other` into this mesh's space, and its corners are given there.
    ///
    /// # Errors
    /// [`Error::InvalidTransform`].
    pub fn overlapping_mesh<B, V>(
        &self,
        other: &MeshView<'_>,
        transform: &(impl Transform<V> + Copy),
        mut visit: impl FnMut(&Triangle, &Triangle) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        against_mesh(
            &other.counted_by(self.counter),
            &affine(*transform),
            |bounds| self.overlapping(bounds, |_| ControlFlow::Break(())).is_some(),
            |volume, theirs| self.overlapping(volume, |ours| visit(ours, theirs)),
        )
    }
}

/// Hands `search` each triangle of a placed mesh that lies in boxes which `is_occupied` passes.
pub(crate) fn against_mesh<B>(
    mesh: &MeshView<'_, f32, impl StepCounter>,
    transform: &Affine3,
    is_occupied: impl Fn(&Aabb) -> bool,
    mut search: impl FnMut(&TriangleVolume, &Triangle) -> Option<B>,
) -> Result<Option<B>, Error> {
    let placement = out_of_line(|| mesh.placed(transform, 0.0).map(|(placement, _)| placement))?;
    Ok(mesh.traverse(
        |bounds| is_occupied(&placement.box_to_world(bounds)),
        |triangle| {
            let triangle = placement.triangle_to_world(triangle);
            flow(search(&TriangleVolume(triangle.corners.map(Into::into)), &triangle))
        },
    ))
}
