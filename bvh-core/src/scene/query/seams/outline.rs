//! Placed triangles as a ray sees them, in the world and in `f64`: x and y lie across the ray, and z is depth along it.

use crate::math::{
    Aabb, Corners, Ray,
    float::{Axis, Float, Placement, Shear, ShearedRay, Triple, Wide, closest, triple},
};

/// A spot is at most so many times as long as it is wide.
const LONGEST_SPOT: f64 = 256.0;

/// The world's ray, with no rounding that matters.
pub(super) struct WorldRay {
    axes: [Axis; 3],
    sheared: ShearedRay<f64>,
}

impl WorldRay {
    #[inline(never)]
    pub(super) fn new(ray: &Ray) -> Self {
        let axes = Shear::new(ray).axes;
        let [origin, [x, y, direction_z]] =
            [ray.origin, ray.direction].map(|it| axes.map(|axis| f64::from(it[axis as usize])));
        Self { axes, sheared: ShearedRay { origin, slope: [x / direction_z, y / direction_z], direction_z } }
    }

    pub(super) fn t_at(&self, depth: f64) -> f32 {
        (depth / self.sheared.direction_z) as f32
    }

    #[inline(never)]
    pub(super) fn outline(&self, placement: &Placement, corners: &Corners<f32>) -> Outline {
        Outline(corners.map(|corner| {
            let Triple(world) = placement.point_to_world(Wide::new(corner));
            Triple(self.sheared.project(self.axes.map(|axis| world[axis as usize])))
        }))
    }

    /// A box in the world around so many `radii` of `spot`.
    #[inline(never)]
    pub(super) fn bounds(&self, spot: &Spot, radii: f64) -> Aabb {
        let (Triple([x, y, z]), ShearedRay { origin, slope, .. }) = (spot.centre, &self.sheared);
        let (centre, reach) =
            ([x + slope[0] * z, y + slope[1] * z, z], spot.radius * radii * (1.0 + spot.sine.recip()));
        let mut corners = [[0.0; 3]; 2];
        for ((axis, origin), centre) in self.axes.into_iter().zip(origin).zip(centre) {
            corners[0][axis as usize] = ((origin + centre - reach) as f32).next_down();
            corners[1][axis as usize] = ((origin + centre + reach) as f32).next_up();
        }
        Aabb::new(corners[0], corners[1])
    }
}

/// A triangle's corners.
pub(super) struct Outline([Wide; 3]);

/// The point of a triangle's rim that is nearest to the ray.
pub(super) struct Rim {
    pub(super) point: Wide,
    /// The weights of the second and the third corner there.
    pub(super) weights: [f32; 2],
}

impl Rim {
    pub(super) fn is_within(&self, distance: f64) -> bool {
        across(self.point, self.point) <= distance * distance
    }
}

/// The dot product in x and y.
#[inline(never)]
pub(super) fn across(Triple(a): Wide, Triple(b): Wide) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// Above zero if `b` is anticlockwise from `a`.
#[inline(never)]
pub(super) fn turn(Triple(a): Wide, Triple(b): Wide) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

impl Outline {
    /// Each corner's weight at `point`, times twice the area.
    fn weights(&self, point: Wide) -> [f64; 3] {
        [0, 1, 2].map(|corner| turn(self.0[(corner + 1) % 3] - point, self.0[(corner + 2) % 3] - point))
    }

    /// One of its edges, as a triangle with no area.
    #[inline(always)]
    pub(super) fn edge(&self, from: usize, to: usize) -> Self {
        Self([self.0[from % 3], self.0[to % 3], self.0[to % 3]])
    }

    /// Whether `point` is inside, whatever its depth.
    #[inline(never)]
    pub(super) fn covers(&self, point: Wide) -> bool {
        let weights = self.weights(point);
        weights.iter().all(|&weight| weight > 0.0) || weights.iter().all(|&weight| weight < 0.0)
    }

    /// Whether the ray is farther than `distance` from the line of every edge. It is quicker than [`Self::rim`].
    #[inline]
    pub(super) fn is_clear_of_rim(&self, distance: f64) -> bool {
        (0..3).all(|from| {
            let (Triple(start), Triple(edge)) = (self.0[from], self.0[(from + 1) % 3] - self.0[from]);
            let area = start[0] * edge[1] - start[1] * edge[0];
            area * area > distance * distance * (edge[0] * edge[0] + edge[1] * edge[1])
        })
    }

    #[inline(never)]
    pub(super) fn rim(&self) -> Rim {
        let mut rim = Rim { point: self.0[0], weights: [0.0; 2] };
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let (start, edge) = (self.0[from % 3], self.0[to % 3] - self.0[from % 3]);
            let share = (-across(start, edge) / across(edge, edge).fast_max(f64::MIN_POSITIVE))
                .fast_max(0.0)
                .fast_min(1.0);
            let point = start + edge * share;
            if across(point, point) < across(rim.point, rim.point) {
                let mut weights = [0.0; 3];
                (weights[from % 3], weights[to % 3]) = (1.0 - share as f32, share as f32);
                rim = Rim { point, weights: [weights[1], weights[2]] };
            }
        }
        rim
    }

    /// The depth at which the ray meets its plane, held within its own.
    #[inline(never)]
    pub(super) fn depth(&self) -> f64 {
        let (weights, depths) =
            (Triple(self.weights(Triple([0.0; 3]))), triple!(corner => self.0[corner].0[2]));
        let [least, greatest] = Wide::AXES[2].shadow(&self.0);
        (weights.dot(depths) / weights.dot(Triple([1.0; 3]))).fast_max(least).fast_min(greatest)
    }

    /// It has length one, or is NaN if there is no area.
    #[inline(never)]
    fn normal(&self) -> Wide {
        let normal = (self.0[1] - self.0[0]).cross(self.0[2] - self.0[0]);
        normal * normal.square().sqrt().recip()
    }

    /// The spot of `radius` around a point of it; `None` if the ray lies in its plane.
    #[inline(never)]
    pub(super) fn spot(&self, centre: Wide, radius: f64) -> Option<Spot> {
        let normal = self.normal();
        let sine = normal.0[2].abs();
        (sine > 0.0).then(|| Spot {
            centre,
            radius,
            normal: normal.narrow(),
            sine: sine.fast_max(1.0 / LONGEST_SPOT),
        })
    }
}

/// A small ball around a point of a surface, drawn out along the ray as far as that stays as near to the surface.
pub(super) struct Spot {
    pub(super) centre: Wide,
    pub(super) radius: f64,
    normal: [f32; 3],
    /// That of the angle between the ray and the surface.
    sine: f64,
}

impl Spot {
    /// The distance to a triangle, in radii.
    #[inline(always)]
    pub(super) fn distance(&self, outline: &Outline) -> f64 {
        self.way_to(outline, self.sine).square().sqrt() / self.radius
    }

    /// Whether a triangle is within one radius of the centre itself.
    #[inline(always)]
    pub(super) fn is_next_to(&self, outline: &Outline) -> bool {
        self.way_to(outline, 1.0).square() <= self.radius * self.radius
    }

    /// Whether an edge passes within so many `radii`, and not on another surface that is over `height` away.
    #[inline(never)]
    pub(super) fn has_edge(&self, edge: &Outline, radii: f64, height: f64) -> bool {
        let squashed = self.way_to(edge, self.sine);
        let way = Triple([squashed.0[0], squashed.0[1], squashed.0[2] / self.sine]);
        // The surface may bend a little on the way.
        squashed.square().sqrt() <= radii * self.radius
            && way.dot(Wide::new(self.normal)).abs() <= height + way.extent() / 4.0
    }

    /// From the centre to a triangle's nearest point, when depths are multiplied by `squash`.
    #[inline(never)]
    fn way_to(&self, outline: &Outline, squash: f64) -> Wide {
        let squashed = outline.0.map(|corner| {
            let Triple([x, y, z]) = corner - self.centre;
            Triple([x, y, z * squash])
        });
        closest(&squashed).1
    }

    /// How far along the ray so many `radii` reach.
    pub(super) fn length(&self, radii: f64) -> f64 {
        radii * self.radius / self.sine
    }

    /// Whether a triangle is within 60° of the spot's surface, and seen from the same side.
    #[inline(never)]
    pub(super) fn is_continued_by(&self, outline: &Outline) -> bool {
        let (normal, own) = (outline.normal(), Wide::new(self.normal));
        let cosine = normal.dot(own);
        cosine.abs() > 0.5 && cosine * normal.0[2] * own.0[2] > 0.0
    }

    /// The distance along the ray to `depth`, in radii.
    pub(super) fn distance_along(&self, depth: f64) -> f64 {
        (depth - self.centre.0[2]).abs() * self.sine / self.radius
    }
}
