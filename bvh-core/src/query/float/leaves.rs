//! `f32` queries against all the triangles of a leaf at once.

use fearless_simd::{f32x8, prelude::*};

use super::{
    algebra::{Float, Triple, Wide, triple},
    closest::closest,
    distance_probe::Near,
    placement::Placement,
    sieve::{Corridor, is_beyond},
    touch::{Cropped, box_touches},
};
use crate::{
    geometry::{Aabb, Corners, Ray},
    kernel::{
        RayMath, RayProbe,
        triangle::{Axis, Shear},
    },
    mesh::{MeshView, Triangles, load},
    node::{Leaf, MAX_LEAF},
    number::power_of_two,
    query::{
        GO_ON, Measure, Path,
        lanes::{every_lane, lanes_where, set_bits},
    },
    vector::{HAS_VECTORS, baseline, dispatch},
    walk::{Hierarchy, Meter, Watch},
};

/// A mesh's triangles, where they are in the world.
#[derive(Clone, Copy)]
struct InWorld<'a> {
    triangles: &'a Triangles<'a, f32>,
    placement: Option<&'a Placement>,
}

impl InWorld<'_> {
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

/// The lanes that `line` may come within `width` of.
#[inline(always)]
pub(super) fn lanes_on_line(line: &Shear, width: f32, triangles: &Triangles<'_, f32>, leaf: Leaf) -> u32 {
    if HAS_VECTORS { lanes_within(line, width, triangles, leaf).unwrap_or(0) } else { every_lane(leaf) }
}

/// Not in line, where a caller that is not optimised would give each of its vectors a stack slot.
fn lanes_within(line: &Shear, width: f32, triangles: &Triangles<'_, f32>, leaf: Leaf) -> Option<u32> {
    let simd = baseline();
    let sighting = line.aim.splat::<_, f32x8<_>>(simd).sight(load(simd, triangles, leaf, line.axes)?);
    let outside = if width == 0.0 {
        sighting.weights.outside()
    } else {
        sighting.outside_by(f32x8::splat(simd, width))
    };
    Some(!outside.to_bitmask() as u32 & every_lane(leaf))
}

/// The lanes that touch a box.
pub(super) fn lanes_in_box(bounds: &Aabb, triangles: &Triangles<'_, f32>, leaf: Leaf) -> u32 {
    dispatch!(
        simd => box_lanes(simd, bounds, triangles, leaf).unwrap_or(0),
        plain => lanes_where(triangles, leaf, |corners| box_touches(bounds, corners))
    )
}

#[inline(always)]
fn box_lanes<I: Simd>(simd: I, bounds: &Aabb, triangles: &Triangles<'_, f32>, leaf: Leaf) -> Option<u32> {
    let cropped = Cropped::new(bounds, InWorld { triangles, placement: None }.load(simd, leaf)?);
    let lanes = cropped.may_touch().to_bitmask() as u32 & every_lane(leaf);
    let doubtful = lanes & !cropped.holds_a_corner().to_bitmask() as u32;
    if doubtful == 0 {
        return Some(lanes);
    }
    let corners = triple!(at => cropped.corners[at].widen()).0;
    let wide = Cropped { corners, min: cropped.min.widen(), max: cropped.max.widen() };
    Some(lanes & !(doubtful & wide.is_separated().to_bitmask() as u32))
}

/// [`QueryMath::search_along`](crate::query::QueryMath::search_along), for a mesh that may be placed.
#[inline]
pub(crate) fn search_along(
    view: &MeshView<'_, f32, impl Watch>,
    placement: Option<&Placement>,
    path: &Path<f32>,
    mut offer: impl FnMut(u32, &Corners<f32>) -> f32,
) {
    let (ray, reach): (Ray, _) = match placement {
        Some(placement) => (
            placement.ray_to_local(&path.ray),
            placement.reach_to_local(path.ray.origin, path.reach.into()).1.into(),
        ),
        None => (path.ray, path.reach),
    };
    let (mesh, mut corridor) = (InWorld { triangles: &view.triangles, placement }, Corridor::new(path));
    view.hierarchy.walk(&mut <f32 as RayMath>::MeshProbe::new(&ray, reach), view.watch, |probe, leaf, _| {
        let mut lanes = lanes_in_corridor(&corridor, &mesh, leaf);
        while let Some(lane) = set_bits(lanes).next() {
            lanes &= lanes - 1;
            if let Some((triangle, corners)) = mesh.get(leaf, lane) {
                let tmax = offer(triangle, &corners);
                probe.shorten(tmax);
                // Sieving the leaf again costs less than one exact test.
                if corridor.shorten(tmax) && HAS_VECTORS && lanes != 0 {
                    lanes &= lanes_in_corridor(&corridor, &mesh, leaf);
                }
            }
        }
        GO_ON
    });
}

fn lanes_in_corridor(corridor: &Corridor, mesh: &InWorld<'_>, leaf: Leaf) -> u32 {
    let misses = |lane| mesh.get(leaf, lane).is_none_or(|(_, corners)| corridor.misses(&corners.map(Triple)));
    dispatch!(
        simd => match mesh.load(simd, leaf) {
            Some(corners) => !corridor.misses(&corners).to_bitmask() as u32 & every_lane(leaf),
            None => 0,
        },
        plain => (0..leaf.count.min(MAX_LEAF)).fold(0, |lanes, lane| lanes | u32::from(!misses(lane)) << lane)
    )
}

type Offer<'a> = &'a mut dyn FnMut(f64, u32, &Corners<f32>) -> f64;

/// [`QueryMath::search_near`](crate::query::QueryMath::search_near), for a mesh that may be placed.
#[inline]
pub(crate) fn search_near(
    view: &MeshView<'_, f32, impl Watch>,
    placement: Option<&Placement>,
    point: [f32; 3],
    limit: f64,
    measure: Measure,
    offer: Offer<'_>,
) {
    let mesh = InWorld { triangles: &view.triangles, placement };
    Search { mesh, point, limit, measure, offer }.run(&view.hierarchy, view.watch.meter());
}

struct Search<'a, 'o> {
    mesh: InWorld<'a>,
    point: [f32; 3],
    limit: f64,
    measure: Measure,
    offer: Offer<'o>,
}

impl Search<'_, '_> {
    fn run(&mut self, hierarchy: &Hierarchy<'_>, meter: Option<&Meter>) {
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
        hierarchy.walk(
            &mut Near::<_, false>::on(simd, self.point, self.mesh.placement, self.limit),
            meter,
            #[inline(always)]
            |probe, leaf, _| {
                test_leaf(self, leaf, probe.squared_limit());
                probe.set_limit(self.limit);
                GO_ON
            },
        );
    }

    /// What a triangle's `squared` distance counts as. `corners` are as seen from the point.
    #[inline(always)]
    fn measured<T: Float>(&self, squared: T, corners: &[Triple<T>; 3]) -> T {
        if self.measure == Measure::Exact || !HAS_VECTORS {
            return squared;
        }
        // Just above an edge, rounding tilts a sphere's normal by the square root of itself, which adds to the depth.
        let size = corners[0].square() + corners[1].square() + corners[2].square();
        squared - size * size.constant(power_of_two(-24))
    }

    fn each_lane(&mut self, leaf: Leaf, squared_limit: f32) {
        let radius = libm::sqrtf(squared_limit);
        for lane in 0..leaf.count {
            if let Some((triangle, corners)) = self.mesh.get(leaf, lane)
                && !is_beyond(self.point, radius, &corners.map(Triple))
                && let (squared, _) = super::closest_point(self.point, &corners)
                && let squared = self.measured(squared, &Wide::new(self.point).relative(&corners))
                && squared <= self.limit
            {
                self.limit = (self.offer)(squared, triangle, &corners);
            }
        }
    }

    #[inline(always)]
    fn all_lanes<I: Simd>(&mut self, simd: I, leaf: Leaf, squared_limit: f32) -> Option<()> {
        let corners = self.mesh.load(simd, leaf)?;
        let radius = f32x8::splat(simd, squared_limit).sqrt();
        let mut lanes = !is_beyond(self.point, radius, &corners).to_bitmask() as u32 & every_lane(leaf);
        (lanes != 0).then_some(())?;
        let point = Triple::all(corners[0].widen().0[0], self.point);
        let corners = triple!(at => corners[at].widen() - point).0;
        let squared = self.measured(closest(&corners).0, &corners);
        let endless = fearless_simd::f64x8::splat(simd, f64::INFINITY);
        loop {
            lanes &= squared.simd_le(self.limit).to_bitmask() as u32;
            (lanes != 0).then_some(())?;
            // The nearest first, since it mostly rules the others out.
            let least = fearless_simd::mask64x8::from_bitmask(simd, lanes.into())
                .select(squared, endless)
                .reduce_min();
            for lane in set_bits(lanes & squared.simd_le(least).to_bitmask() as u32) {
                let (triangle, corners) = self.mesh.get(leaf, lane)?;
                self.limit = (self.offer)(least, triangle, &corners);
                lanes &= !(1 << lane);
            }
        }
    }
}
