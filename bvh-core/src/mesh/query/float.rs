//! `f32` queries against all the triangles of a leaf at once.
//!
//! `S` is always `f32` here. It makes the kernels generic, so that only a program that calls one compiles it.
#![allow(clippy::extra_unused_type_parameters, reason = "see above")]

use fearless_simd::{f32x8, f64x8, mask64x8, prelude::*};

use super::{search::lanes_where, simd_leaf::load};
use crate::{
    config::{HAS_SIMD, SMALL_CODE, out_of_line},
    math::{
        Aabb, Corners, Geometry, Number, Path, Ray,
        float::{
            AabbTriangle, Axis, Float, Placement, SweptBall, Triple, Triple64, box_touches, closest,
            is_beyond, power_of_two, triple,
        },
    },
    mesh::{triangles::Triangles, view::MeshView},
    node::{Leaf, MAX_LEAF},
    probe::{GO_ON, PointProbe, Probes, RayProbe},
    simd::{baseline, dispatch, set_bits},
    walk::{Hierarchy, Meter, StepCounter},
};

/// Which squared distance a search for near triangles uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    /// That of [`Geometry::closest_point`].
    Exact,
    /// That, less any rounding error of [`Geometry::sweep_sphere`] that grows with the triangle's size. It differs only for
    /// `f32`, and not under [`SMALL_CODE`].
    Lenient,
}

/// A mesh's triangles, where they are in the world.
#[derive(Clone, Copy)]
pub(crate) struct PlacedTriangles<'a> {
    triangles: &'a Triangles<'a>,
    placement: Option<&'a Placement>,
}

impl PlacedTriangles<'_> {
    #[inline(always)]
    fn get(&self, leaf: Leaf, lane: usize) -> Option<(u32, Corners<f32>)> {
        let (tag, corners) = self.triangles.get(leaf, lane)?;
        Some(match self.placement {
            Some(placement) => (tag.triangle(), placement.corners_to_world(&corners)),
            None => (tag.triangle(), corners),
        })
    }

    /// One triangle a lane. Lanes past the leaf's end hold anything.
    #[inline(always)]
    fn load<I: Simd>(&self, simd: I, leaf: Leaf) -> Option<[Triple<f32x8<I>>; 3]> {
        let corners = load(simd, self.triangles, leaf, [Axis::X, Axis::Y, Axis::Z])?;
        Some(match self.placement {
            Some(placement) => triple!(at => placement.point_to_world(Triple(corners[at]))).0,
            None => triple!(at => Triple(corners[at])).0,
        })
    }
}

/// The lanes that touch a box.
#[cfg_attr(precompiled, inline(never))]
pub(super) fn lanes_in_box<S>(bounds: &Aabb, triangles: &Triangles<'_>, leaf: Leaf) -> u32 {
    dispatch!(
        simd => box_lanes(simd, bounds, triangles, leaf),
        plain => lanes_where(triangles, leaf, |corners| box_touches(bounds, corners))
    )
}

#[inline(always)]
fn box_lanes<I: Simd>(simd: I, bounds: &Aabb, triangles: &Triangles<'_>, leaf: Leaf) -> u32 {
    let Some(corners) = PlacedTriangles { triangles, placement: None }.load(simd, leaf) else { return 0 };
    let pair = AabbTriangle::new(bounds, corners);
    let lanes = pair.may_touch().to_bitmask() as u32 & leaf.lanes();
    let undecided = lanes & !pair.holds_a_corner().to_bitmask() as u32;
    if undecided == 0 {
        return lanes;
    }
    let corners = triple!(at => pair.corners[at].widen()).0;
    let pair = AabbTriangle { corners, min: pair.min.widen(), max: pair.max.widen() };
    lanes & !(undecided & pair.is_separated().to_bitmask() as u32)
}

/// [`Surface::search_along`](super::Surface::search_along), for a mesh that may be placed.
#[inline]
pub(crate) fn search_along<S: Number>(
    view: &MeshView<'_, S, impl StepCounter>,
    placement: Option<&Placement>,
    path: &Path<f32>,
    mut offer: impl FnMut(u32, &Corners<f32>) -> f32,
) {
    let (ray, half_extent): (Ray, _) = match placement {
        Some(placement) => (
            placement.ray_to_local(&path.ray),
            placement.extent_to_local(path.ray.origin, path.half_extent.into()).1.into(),
        ),
        None => (path.ray, path.half_extent),
    };
    let (mesh, mut swept_ball) =
        (PlacedTriangles { triangles: &view.triangles, placement }, SweptBall::new(path));
    _ = view.hierarchy.walk(
        &mut <f32 as Probes>::MeshProbe::new(&ray, half_extent),
        view.counter,
        |probe, leaf, _| {
            let mut lanes = lanes_in_swept_ball::<S>(&swept_ball, &mesh, leaf);
            while let Some(lane) = set_bits(lanes).next() {
                lanes &= lanes - 1;
                if let Some((triangle, corners)) = mesh.get(leaf, lane) {
                    let tmax = offer(triangle, &corners);
                    probe.shorten(tmax);
                    // Prefiltering the leaf again costs less than one exact test.
                    if swept_ball.shorten(tmax) && HAS_SIMD && lanes != 0 {
                        lanes &= lanes_in_swept_ball::<S>(&swept_ball, &mesh, leaf);
                    }
                }
            }
            GO_ON
        },
    );
}

/// The lanes that the prefilter cannot rule out.
#[cfg_attr(precompiled, inline(never))]
fn lanes_in_swept_ball<S>(swept_ball: &SweptBall, mesh: &PlacedTriangles<'_>, leaf: Leaf) -> u32 {
    let misses =
        |lane| mesh.get(leaf, lane).is_none_or(|(_, corners)| swept_ball.misses(&corners.map(Triple)));
    dispatch!(
        simd => match mesh.load(simd, leaf) {
            Some(corners) => !swept_ball.misses(&corners).to_bitmask() as u32 & leaf.lanes(),
            None => 0,
        },
        plain => (0..leaf.count.min(MAX_LEAF)).fold(0, |lanes, lane| lanes | u32::from(!misses(lane)) << lane)
    )
}

type Offer<'a> = &'a mut dyn FnMut(f64, u32, &Corners<f32>) -> f64;

/// [`Surface::search_near`](super::Surface::search_near), for a mesh that may be placed.
#[inline]
pub(crate) fn search_near<S: Number>(
    view: &MeshView<'_, S, impl StepCounter>,
    placement: Option<&Placement>,
    point: [f32; 3],
    limit: f64,
    measure: Measure,
    offer: Offer<'_>,
) {
    let mesh = PlacedTriangles { triangles: &view.triangles, placement };
    let mut search = NearestSearch { mesh, point, limit, measure, offer };
    out_of_line(|| search.run::<S>(&view.hierarchy, view.counter.meter()));
}

struct NearestSearch<'a, 'o> {
    mesh: PlacedTriangles<'a>,
    point: [f32; 3],
    limit: f64,
    measure: Measure,
    offer: Offer<'o>,
}

impl NearestSearch<'_, '_> {
    #[cfg_attr(precompiled, inline(never))]
    fn run<S>(&mut self, hierarchy: &Hierarchy<'_>, meter: Option<&Meter>) {
        dispatch!(
            simd => self.walk(simd, hierarchy, meter, #[inline(always)] |search, leaf, squared_limit| {
                search.all_lanes(simd, leaf, squared_limit);
            }),
            plain => self.walk(baseline(), hierarchy, meter, Self::each_lane)
        );
    }

    #[inline(always)]
    fn walk(
        &mut self,
        simd: impl Simd,
        hierarchy: &Hierarchy<'_>,
        meter: Option<&Meter>,
        test_leaf: impl Fn(&mut Self, Leaf, f32),
    ) {
        _ = hierarchy.walk(
            &mut PointProbe::<_, false>::on(simd, self.point, self.mesh.placement, self.limit),
            meter,
            #[inline(always)]
            |probe, leaf, _| {
                test_leaf(self, leaf, probe.squared_limit);
                probe.set_limit(self.limit);
                GO_ON
            },
        );
    }

    /// What a triangle's `squared` distance counts as. `corners` are relative to the point.
    #[inline(always)]
    fn measured<T: Float>(&self, squared: T, corners: &[Triple<T>; 3]) -> T {
        if self.measure == Measure::Exact || SMALL_CODE {
            return squared;
        }
        // Just above an edge, a rounding error tilts a sphere's normal by its square root, which adds to the penetration.
        let size = corners[0].square() + corners[1].square() + corners[2].square();
        squared - size * size.constant(power_of_two(-24))
    }

    fn each_lane(&mut self, leaf: Leaf, squared_limit: f32) {
        let radius = libm::sqrtf(squared_limit);
        for lane in 0..leaf.count {
            if let Some((triangle, corners)) = self.mesh.get(leaf, lane)
                && !is_beyond(self.point, radius, &corners.map(Triple))
                && let (squared, _) = f32::closest_point(self.point, &corners)
                && let squared = self.measured(squared, &Triple64::new(self.point).relative(&corners))
                && squared <= self.limit
            {
                self.limit = (self.offer)(squared, triangle, &corners);
            }
        }
    }

    #[inline(always)]
    fn all_lanes<I: Simd>(&mut self, simd: I, leaf: Leaf, squared_limit: f32) {
        let Some(corners) = self.mesh.load(simd, leaf) else { return };
        let radius = Float::sqrt(f32x8::splat(simd, squared_limit));
        let mut lanes = !is_beyond(self.point, radius, &corners).to_bitmask() as u32 & leaf.lanes();
        if lanes == 0 {
            return;
        }
        let point = Triple::splat(corners[0].widen().0[0], self.point);
        let corners = triple!(at => corners[at].widen() - point).0;
        let squared = self.measured(closest(&corners).0, &corners);
        let infinity = f64x8::splat(simd, f64::INFINITY);
        lanes &= squared.simd_le(self.limit).to_bitmask() as u32;
        while lanes != 0 {
            // The nearest first, since it mostly rules the others out.
            let min = mask64x8::from_bitmask(simd, lanes.into()).select(squared, infinity).reduce_min();
            for lane in set_bits(lanes & squared.simd_le(min).to_bitmask() as u32) {
                let Some((triangle, corners)) = self.mesh.get(leaf, lane) else { return };
                self.limit = (self.offer)(min, triangle, &corners);
                lanes &= !(1 << lane);
            }
            lanes &= squared.simd_le(self.limit).to_bitmask() as u32;
        }
    }
}
