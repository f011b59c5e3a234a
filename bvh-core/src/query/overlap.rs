//! What overlaps a volume.

use core::{marker::PhantomData, ops::ControlFlow};

use super::{
    Volume,
    float::{Placement, planes},
    lanes::{every_lane, lanes_where},
    volume::Fence,
};
use crate::{
    geometry::{Aabb, Corners},
    grid::Grid,
    kernel::{BoxProbe, Key, Lanes, Probe},
    mesh::MeshView,
    node::{LANES, Leaf, Node},
    number::Number,
    shape::Plane,
    tree::{Item, TreeView},
    walk::Watch,
};

/// One of a mesh's triangles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Triangle<S: Number = f32> {
    /// Its number in the caller's mesh.
    pub number: u32,
    /// Its corners; in a scene, where the instance puts them.
    pub corners: [S::Vector; 3],
}

impl<S: Number> Triangle<S> {
    #[inline(always)]
    pub(crate) fn new(number: u32, &[a, b, c]: &Corners<S>) -> Self {
        Self { number, corners: [a.into(), b.into(), c.into()] }
    }
}

impl<S: Number, W: Watch> MeshView<'_, S, W> {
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
                    every_lane(leaf)
                } else {
                    volume.lanes_met(self, leaf)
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

impl<W: Watch> MeshView<'_, f32, W> {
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
                true => every_lane(leaf),
                false => lanes_where(&self.triangles, leaf, meets),
            },
            |number, corners| visit(&Triangle::new(number, &placement.corners_to_world(corners))),
        )
    }
}

impl<S: Number, W: Watch> TreeView<'_, S, W> {
    /// Hands `visit` each item whose box [touches](Volume::touches_box) `volume`, until it breaks.
    #[inline]
    pub fn overlapping<V: Volume<S> + ?Sized, B>(
        &self,
        volume: &V,
        mut visit: impl FnMut(&Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        volume.is_valid().then_some(())?;
        let (bounds, planes) = (volume.outer_box(), volume.planes());
        self.search(&mut VolumeProbe::<S, V>::new(&bounds, planes.as_ref(), None), |probe, item, key| {
            let touches =
                probe.is_inside(key) || (bounds.overlaps(&item.bounds) && volume.meets_box(&item.bounds));
            if touches { visit(item) } else { ControlFlow::Continue(()) }
        })
    }
}

/// Wants the children that overlap a volume's box and are not outside its planes.
struct VolumeProbe<'a, S: Number, V: ?Sized> {
    bounds: BoxProbe<S>,
    planes: &'a [Plane],
    placement: Option<&'a Placement>,
    grid: Grid,
    volume: PhantomData<V>,
}

impl<'a, S: Number, V: Volume<S> + ?Sized> VolumeProbe<'a, S, V> {
    /// `bounds` is in the tree's own space, and `planes` in the world.
    #[inline(always)]
    fn new(bounds: &Aabb<S>, planes: &'a [Plane], placement: Option<&'a Placement>) -> Self {
        Self { bounds: BoxProbe::new(bounds), planes, placement, grid: Grid::default(), volume: PhantomData }
    }

    #[inline(always)]
    fn is_inside(&self, key: Key) -> bool {
        matches!(V::FENCE, Fence::Exact) && planes::inside_all(self.planes) == Some(key)
    }
}

impl<S: Number, V: ?Sized> Clone for VolumeProbe<'_, S, V> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { bounds: self.bounds.clone(), ..*self }
    }
}

impl<S: Number, V: Volume<S> + ?Sized> Probe for VolumeProbe<'_, S, V> {
    const ORDERED: bool = false;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        self.bounds.enter(grid);
        if !matches!(V::FENCE, Fence::Absent) {
            self.grid = *grid;
        }
    }

    #[inline(always)]
    fn test(&self, node: &Node, key: Key) -> Lanes {
        let mask = self.bounds.test(node, key).mask;
        match V::FENCE {
            Fence::Absent => Lanes { mask, keys: [0; LANES] },
            _ if mask == 0 || self.is_inside(key) => Lanes { mask, keys: [key; LANES] },
            _ => planes::cull(
                self.planes,
                self.placement,
                &self.grid,
                node,
                Lanes { mask, keys: [key; LANES] },
            ),
        }
    }
}
