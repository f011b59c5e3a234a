//! A volume against a node.

use core::marker::PhantomData;

use super::{
    Key, Lanes, Probe,
    float::{cull, inside_all},
    overlap::BoxProbe,
};
use crate::{
    math::{Aabb, Number, Plane, PlaneCulling, Volume, float::Placement},
    node::{Grid, LANES, Node},
};

/// Wants the children that overlap a volume's box and are not outside its planes.
pub(crate) struct VolumeProbe<'a, S: Number, V: ?Sized> {
    bounds: BoxProbe<S>,
    planes: &'a [Plane],
    placement: Option<&'a Placement>,
    grid: Grid,
    volume: PhantomData<V>,
}

impl<'a, S: Number, V: Volume<S> + ?Sized> VolumeProbe<'a, S, V> {
    /// `bounds` is in the tree's own space, and `planes` in the world.
    #[inline(always)]
    pub(crate) fn new(bounds: &Aabb<S>, planes: &'a [Plane], placement: Option<&'a Placement>) -> Self {
        Self { bounds: BoxProbe::new(bounds), planes, placement, grid: Grid::default(), volume: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn is_inside(&self, key: Key) -> bool {
        matches!(V::PLANE_CULLING, PlaneCulling::Exact) && inside_all(self.planes) == Some(key)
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
        if !matches!(V::PLANE_CULLING, PlaneCulling::Absent) {
            self.grid = *grid;
        }
    }

    #[inline(always)]
    fn test(&self, node: &Node, key: Key) -> Lanes {
        let mask = self.bounds.test(node, key).mask;
        match V::PLANE_CULLING {
            PlaneCulling::Absent => Lanes { mask, keys: [0; LANES] },
            _ if mask == 0 || self.is_inside(key) => Lanes { mask, keys: [key; LANES] },
            _ => cull(self.planes, self.placement, &self.grid, node, Lanes { mask, keys: [key; LANES] }),
        }
    }
}
