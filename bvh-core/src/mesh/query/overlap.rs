//! What overlaps a volume.

use core::ops::ControlFlow;

use super::{float::lanes_in_box, search::lanes_where};
use crate::{
    config::HAS_SIMD,
    math::{Aabb, Corners, Number, Triangle, Volume, float::Placement},
    mesh::view::MeshView,
    node::Leaf,
    probe::VolumeProbe,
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
        let [min, max]: [[f32; 3]; 2] = bytemuck::must_cast(volume.outer_box().corners());
        let as_floats = Aabb::new(min, max);
        self.enumerate_volume(
            &probe,
            #[inline(always)]
            |leaf| match const { HAS_SIMD && V::IS_BOX && S::IS_FLOAT } {
                true => lanes_in_box::<S>(&as_floats, &self.triangles, leaf),
                false => lanes_where(&self.triangles, leaf, |corners| volume.meets_triangle(corners)),
            },
            #[inline(always)]
            |number, corners| visit(&Triangle::new(number, corners)),
        )
    }

    /// [`Self::enumerate`], which skips `test` for a leaf that is wholly inside the volume. A split triangle is always
    /// tested, since its leaf's box does not hold all of it.
    #[inline(always)]
    fn enumerate_volume<V: Volume<S> + ?Sized, B>(
        &self,
        probe: &VolumeProbe<'_, S, V>,
        test: impl Fn(Leaf) -> u32,
        visit: impl FnMut(u32, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let is_whole = |leaf, lane| self.triangles.tag(leaf, lane).is_some_and(|tag| !tag.is_split());
        self.enumerate(
            probe,
            #[inline(always)]
            |leaf, key| match probe.is_inside(key) && (0..leaf.count).all(|lane| is_whole(leaf, lane)) {
                true => leaf.lanes(),
                false => test(leaf),
            },
            visit,
        )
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
        self.enumerate_volume(
            &probe,
            |leaf| lanes_where(&self.triangles, leaf, meets),
            |number, corners| visit(&Triangle::new(number, &placement.corners_to_world(corners))),
        )
    }
}
