//! Instances' triangles in the world, in `f64` and in a ray's sheared space: the ray is the z axis, so whether it hits a
//! triangle is a question in x and y alone. All instances share this space, so their edges can be compared in it.

use crate::math::{
    Aabb, Corners, Ray,
    float::{Axis, Float, Placement, Shear, ShearedRay, Triple, Triple64, closest, closest_fraction, triple},
};

/// A vicinity is at most this many times as long as it is wide.
const MAX_ELONGATION: f64 = 256.0;

/// The shear from the world into a ray's space, with no rounding that matters.
pub(super) struct RaySpace {
    axes: [Axis; 3],
    sheared: ShearedRay<f64>,
}

impl RaySpace {
    #[inline(never)]
    pub(super) fn new(ray: &Ray) -> Self {
        let axes = Shear::new(ray).axes;
        let [origin, [x, y, direction_z]] =
            [ray.origin, ray.direction].map(|it| axes.map(|axis| f64::from(it[axis as usize])));
        Self { axes, sheared: ShearedRay { origin, slope: [x / direction_z, y / direction_z], direction_z } }
    }

    pub(super) fn t_at(&self, z: f64) -> f32 {
        (z / self.sheared.direction_z) as f32
    }

    #[inline(never)]
    pub(super) fn place(&self, placement: &Placement, corners: &Corners<f32>) -> WorldTriangle {
        WorldTriangle(corners.map(|corner| {
            let Triple(world) = placement.point_to_world(Triple64::new(corner));
            Triple(self.sheared.project(self.axes.map(|axis| world[axis as usize])))
        }))
    }

    /// A box in the world around so many `radii` of `vicinity`.
    #[inline(never)]
    pub(super) fn bounds(&self, vicinity: &Vicinity, radii: f64) -> Aabb {
        let (Triple([x, y, z]), ShearedRay { origin, slope, .. }) = (vicinity.centre, &self.sheared);
        let centre = [x + slope[0] * z, y + slope[1] * z, z];
        let half_extent = vicinity.radius * radii * (1.0 + vicinity.sine.recip());
        let mut corners = [[0.0; 3]; 2];
        for ((axis, origin), centre) in self.axes.into_iter().zip(origin).zip(centre) {
            corners[0][axis as usize] = ((origin + centre - half_extent) as f32).next_down();
            corners[1][axis as usize] = ((origin + centre + half_extent) as f32).next_up();
        }
        Aabb::new(corners[0], corners[1])
    }
}

/// An instance's triangle, placed in the world and then sheared into a [`RaySpace`].
pub(super) struct WorldTriangle([Triple64; 3]);

/// The point of a triangle's edges that is nearest to the ray.
pub(super) struct EdgePoint {
    pub(super) point: Triple64,
    /// The weights of the second and the third corner there.
    pub(super) weights: [f32; 2],
}

impl EdgePoint {
    pub(super) fn is_within(&self, distance: f64) -> bool {
        dot_xy(self.point, self.point) <= distance * distance
    }
}

/// The dot product in x and y.
#[inline(never)]
pub(super) fn dot_xy(Triple(a): Triple64, Triple(b): Triple64) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// Above zero if `b` is anticlockwise from `a`.
#[inline(never)]
pub(super) fn cross_xy(Triple(a): Triple64, Triple(b): Triple64) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

impl WorldTriangle {
    /// Each corner's weight at `point`, times twice the area.
    fn weights(&self, point: Triple64) -> [f64; 3] {
        [0, 1, 2].map(|corner| cross_xy(self.0[(corner + 1) % 3] - point, self.0[(corner + 2) % 3] - point))
    }

    /// One of its edges, as a triangle with no area.
    #[inline(always)]
    pub(super) fn edge(&self, from: usize, to: usize) -> Self {
        Self([self.0[from % 3], self.0[to % 3], self.0[to % 3]])
    }

    /// Whether `point` is inside, whatever its z.
    #[inline(never)]
    pub(super) fn covers(&self, point: Triple64) -> bool {
        let weights = self.weights(point);
        weights.iter().all(|&weight| weight > 0.0) || weights.iter().all(|&weight| weight < 0.0)
    }

    /// Whether the ray is farther than `distance` from the line of every edge. It is quicker than [`Self::nearest_edge_point`].
    #[inline]
    pub(super) fn is_clear_of_edges(&self, distance: f64) -> bool {
        (0..3).all(|from| {
            let (Triple(start), Triple(edge)) = (self.0[from], self.0[(from + 1) % 3] - self.0[from]);
            let area = start[0] * edge[1] - start[1] * edge[0];
            area * area > distance * distance * (edge[0] * edge[0] + edge[1] * edge[1])
        })
    }

    #[inline(never)]
    pub(super) fn nearest_edge_point(&self) -> EdgePoint {
        let mut nearest = EdgePoint { point: self.0[0], weights: [0.0; 2] };
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let (start, edge) = (self.0[from % 3], self.0[to % 3] - self.0[from % 3]);
            let fraction = closest_fraction(dot_xy(edge, edge), dot_xy(start, edge));
            let point = start + edge * fraction;
            if dot_xy(point, point) < dot_xy(nearest.point, nearest.point) {
                let mut weights = [0.0; 3];
                (weights[from % 3], weights[to % 3]) = (1.0 - fraction as f32, fraction as f32);
                nearest = EdgePoint { point, weights: [weights[1], weights[2]] };
            }
        }
        nearest
    }

    /// The z at which the ray meets its plane, held within its corners' z.
    #[inline(never)]
    pub(super) fn z(&self) -> f64 {
        let (weights, corner_z) =
            (Triple(self.weights(Triple([0.0; 3]))), triple!(corner => self.0[corner].0[2]));
        let [min, max] = Triple64::AXES[2].dot_range(&self.0);
        (weights.dot(corner_z) / weights.dot(Triple([1.0; 3]))).fast_max(min).fast_min(max)
    }

    /// It has length one, or is NaN if there is no area.
    #[inline(never)]
    fn normal(&self) -> Triple64 {
        let normal = (self.0[1] - self.0[0]).cross(self.0[2] - self.0[0]);
        normal * normal.square().sqrt().recip()
    }

    /// The vicinity of `radius` around a point of it; `None` if the ray lies in its plane.
    #[inline(never)]
    pub(super) fn vicinity(&self, centre: Triple64, radius: f64) -> Option<Vicinity> {
        let normal = self.normal();
        let sine = normal.0[2].abs();
        (sine > 0.0).then_some(())?;
        Some(Vicinity { centre, radius, normal: normal.narrow(), sine: sine.fast_max(1.0 / MAX_ELONGATION) })
    }
}

/// A small ball around a point of a surface. It is stretched along the ray by one over `sine`, since a ray at a low angle
/// stays near the surface for that much longer.
pub(super) struct Vicinity {
    pub(super) centre: Triple64,
    pub(super) radius: f64,
    normal: [f32; 3],
    /// The sine of the angle between the ray and the surface.
    sine: f64,
}

impl Vicinity {
    /// The distance to a triangle, in radii.
    #[inline(always)]
    pub(super) fn distance(&self, placed: &WorldTriangle) -> f64 {
        self.vector_to(placed, self.sine).square().sqrt() / self.radius
    }

    /// Whether a triangle is within one radius of the centre itself.
    #[inline(always)]
    pub(super) fn is_next_to(&self, placed: &WorldTriangle) -> bool {
        self.vector_to(placed, 1.0).square() <= self.radius * self.radius
    }

    /// Whether an edge passes within so many `radii`, and within `height` of the surface's plane. One that is farther from
    /// it belongs to another surface.
    #[inline(never)]
    pub(super) fn has_edge(&self, edge: &WorldTriangle, radii: f64, height: f64) -> bool {
        let scaled = self.vector_to(edge, self.sine);
        let vector = Triple([scaled.0[0], scaled.0[1], scaled.0[2] / self.sine]);
        // The surface may bend a little on the way.
        scaled.square().sqrt() <= radii * self.radius
            && vector.dot(Triple64::new(self.normal)).abs() <= height + vector.max_abs() / 4.0
    }

    /// From the centre to a triangle's nearest point, when z is multiplied by `z_scale`.
    #[inline(never)]
    fn vector_to(&self, placed: &WorldTriangle, z_scale: f64) -> Triple64 {
        let scaled = placed.0.map(|corner| {
            let Triple([x, y, z]) = corner - self.centre;
            Triple([x, y, z * z_scale])
        });
        closest(&scaled).1
    }

    /// How far along the ray so many `radii` reach.
    pub(super) fn length(&self, radii: f64) -> f64 {
        radii * self.radius / self.sine
    }

    /// Whether a triangle is within 60° of this surface, and seen from the same side.
    #[inline(never)]
    pub(super) fn is_continued_by(&self, placed: &WorldTriangle) -> bool {
        let (normal, own) = (placed.normal(), Triple64::new(self.normal));
        let cosine = normal.dot(own);
        cosine.abs() > 0.5 && cosine * normal.0[2] * own.0[2] > 0.0
    }

    /// The distance along the ray to `z`, in radii.
    pub(super) fn distance_along(&self, z: f64) -> f64 {
        (z - self.centre.0[2]).abs() * self.sine / self.radius
    }
}
