//! The `f32` side of queries. Nodes and a first look at triangles are in `f32` and err on the side of looking
//! further; every answer is then worked out in `f64`, from the query's own position, with no absolute tolerance.

pub(crate) mod algebra;
pub(crate) mod closest;
mod cuboid;
mod distance_probe;
mod leaves;
mod motion;
mod placement;
pub(super) mod planes;
mod round;
mod sieve;
mod touch;

pub(super) use cuboid::Cuboid;
pub(crate) use leaves::{search_along, search_near};
pub(super) use motion::Motion;
pub(crate) use placement::Placement;
pub(super) use round::Round;
pub(super) use touch::triangles_touch;

use self::{
    algebra::{Float, Wide},
    closest::{closest, coarsened},
};
use super::{Contact, Incidence, Measure, Path, QueryMath};
use crate::{
    geometry::{Aabb, Corners, Ray},
    mesh::MeshView,
    node::Leaf,
    number::power_of_two,
    shape::{Capsule, Sphere},
    vector::Baseline,
    walk::Watch,
};

/// Beyond the square of any distance between two `f32` points.
const ENDLESS: f64 = 1e100;

fn closest_point(point: [f32; 3], corners: &Corners<f32>) -> (f64, [f32; 3]) {
    let origin = Wide::new(point);
    let (squared, offset) = closest(&origin.relative(corners));
    // From very far away the sum has rounding of its own, which must not take it off the triangle's box.
    (squared, Aabb::around(*corners).clamp((origin + offset).narrow()))
}

impl QueryMath for f32 {
    type Squared = f64;
    type DistanceProbe = distance_probe::Near<Baseline, true>;

    const FLAT: f32 = power_of_two(-12);

    #[inline]
    fn square(length: f32) -> f64 {
        coarsened((f64::from(length) * f64::from(length)).least(ENDLESS))
    }

    #[inline]
    fn root(squared: f64) -> f32 {
        Float::root(squared) as f32
    }

    #[inline]
    fn squared_distance(a: [f32; 3], b: [f32; 3]) -> f64 {
        coarsened((Wide::new(a) - Wide::new(b)).square())
    }

    #[inline]
    fn middle(a: f32, b: f32) -> f32 {
        a * 0.5 + b * 0.5
    }

    #[inline]
    fn sort_key(self) -> i32 {
        let magnitude = self.abs().to_bits() as i32;
        if self < 0.0 { -magnitude } else { magnitude }
    }

    #[inline]
    fn product(a: f32, b: f32) -> f32 {
        a * b
    }

    #[inline]
    fn rounding(magnitude: f32) -> f32 {
        magnitude * power_of_two(-21)
    }

    #[inline]
    fn closest_point(point: [f32; 3], corners: &Corners<f32>) -> (f64, [f32; 3]) {
        closest_point(point, corners)
    }

    #[inline]
    fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
        touch::box_touches(bounds, corners)
    }

    #[inline]
    fn box_entry(moving: &Aabb, path: &Ray, target: &Aabb) -> Option<f32> {
        let least = Wide::new(target.min) - Wide::new(moving.max);
        let most = Wide::new(target.max) - Wide::new(moving.min);
        let (mut first, mut last) = (f64::NEG_INFINITY, f64::INFINITY);
        for ((least, most), speed) in least.0.into_iter().zip(most.0).zip(Wide::new(path.direction).0) {
            if speed == 0.0 {
                (least <= 0.0 && 0.0 <= most).then_some(())?;
            } else {
                let (a, b) = (least / speed, most / speed);
                (first, last) = (a.least(b).most(first), a.most(b).least(last));
            }
        }
        let t = (first as f32).most(path.tmin);
        (first <= last && t <= (last as f32).least(path.tmax)).then_some(t)
    }

    fn sweep_sphere(
        sphere: &Sphere,
        direction: [f32; 3],
        tmax: f32,
        corners: &Corners<f32>,
    ) -> Option<Contact> {
        Round::new(&Capsule::new(sphere.centre, sphere.centre, sphere.radius), corners)
            .contact(direction, tmax)
    }

    fn incidence(line: &Self::Line, corners: &Corners<f32>) -> Incidence {
        let weights = line.sight(corners).exact().edges;
        let sign = 1_f64.copysign(weights[0] + weights[1] + weights[2]);
        // The rounded test may have let in a ray that passes just outside an edge, which counts as on it.
        Incidence {
            front: (sign > 0.0) == (line.aim.speed > 0.0),
            weighted: weights.map(|weight| weight * sign > 0.0),
        }
    }

    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<f32>) -> bool {
        line.sight(corners).is_hit_when_nudged()
    }

    #[inline(always)]
    fn lanes_on_line(line: &Self::Line, width: f32, view: &MeshView<'_, f32, impl Watch>, leaf: Leaf) -> u32 {
        leaves::lanes_on_line(line, width, &view.triangles, leaf)
    }

    #[inline(always)]
    fn lanes_in_box(bounds: &Aabb, view: &MeshView<'_, f32, impl Watch>, leaf: Leaf) -> u32 {
        leaves::lanes_in_box(bounds, &view.triangles, leaf)
    }

    #[inline]
    fn search_near(
        view: &MeshView<'_, f32, impl Watch>,
        point: [f32; 3],
        limit: f64,
        measure: Measure,
        mut offer: impl FnMut(f64, u32, &Corners<f32>) -> f64,
    ) {
        search_near(view, None, point, limit, measure, &mut offer);
    }

    #[inline]
    fn search_along(
        view: &MeshView<'_, f32, impl Watch>,
        path: &Path<f32>,
        offer: impl FnMut(u32, &Corners<f32>) -> f32,
    ) {
        search_along(view, None, path, offer);
    }
}
