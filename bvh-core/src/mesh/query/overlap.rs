//! What overlaps a volume.

use core::ops::ControlFlow;

use super::{float::lanes_in_box, search::lanes_where};
use crate::{
    math::{Aabb, Corners, Number, Triangle, Volume, float::Placement},
    mesh::view::MeshView,
    node::Leaf,
    probe::{Key, VolumeProbe},
    walk::StepCounter,
};

impl<S: Number, C: StepCounter> MeshView<'_, S, C> {
    /// Hands `visit` each triangle that shares a point with `volume`, until it breaks.
    #[inline]
    pub fn overlapping<V: Volume<S> + ?Sized, B>(
        &self,
        volume: &V,
        mut visit: impl FnMut(&Triangle<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        volume.is_valid().then_some(())?;
        let planes = volume.planes();
        let probe = VolumeProbe::<S, V>::new(&volume.outer_box(), planes.as_ref(), None);
        self.enumerate(
            &probe,
            #[inline(always)]
            |leaf, key| {
                if self.is_accepted(&probe, leaf, key) {
                    leaf.lanes()
                } else if const { V::IS_BOX && S::IS_FLOAT } {
                    lanes_in_box(&volume.outer_box(), &self.triangles, leaf)
                } else {
                    lanes_where(&self.triangles, leaf, |corners| volume.meets_triangle(corners))
                }
            },
            #[inline(always)]
            |number, corners| visit(&Triangle::new(number, corners)),
        )
    }

    /// Whether a leaf is wholly inside the volume. That says nothing of a split triangle, which may only skirt it.
    #[inline(always)]
    fn is_accepted<V: Volume<S> + ?Sized>(
        &self,
        probe: &VolumeProbe<'_, S, V>,
        leaf: Leaf,
        key: Key,
    ) -> bool {
        let is_whole = |lane| self.triangles.tag(leaf, lane).is_some_and(|tag| !tag.is_split());
        probe.is_inside(key) && (0..leaf.count).all(is_whole)
    }
}

impl<C: StepCounter> MeshView<'_, f32, C> {
    /// [`Self::overlapping`], for a mesh that `placement` puts within `bounds`.
    #[inline]
    pub(crate) fn overlapping_placed<V: Volume + ?Sized, B>(
        &self,
        (placement, bounds): (&Placement, &Aabb),
        volume: &V,
        mut visit: impl FnMut(&Triangle) -> ControlFlow<B>,
    ) -> Option<B> {
        let (local, planes) =
            (placement.box_to_local(&volume.outer_box().intersection(bounds)), volume.planes());
        let probe = VolumeProbe::<f32, V>::new(&local, planes.as_ref(), Some(placement));
        let meets = |corners: &Corners<f32>| volume.meets_triangle(&placement.corners_to_world(corners));
        self.enumerate(
            &probe,
            |leaf, key| match self.is_accepted(&probe, leaf, key) {
                true => leaf.lanes(),
                false => lanes_where(&self.triangles, leaf, meets),
            },
            |number, corners| visit(&Triangle::new(number, &placement.corners_to_world(corners))),
        )
    }
}
