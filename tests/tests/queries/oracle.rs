//! Geometry by general methods in `f64`: one distance between convex hulls stands for all the library's shapes.

use bvh_core::{
    Aabb, Vec3,
    shape::{Capsule, OrientedBox, Plane, Sphere},
};
use glam::{DMat3, DVec3};

/// What lies within `radius` of the convex hull of some points.
#[derive(Clone, Debug)]
pub struct Hull {
    pub points: Vec<DVec3>,
    pub radius: f64,
}

impl Hull {
    pub fn of(points: &[Vec3]) -> Self {
        Self { points: points.iter().map(|point| point.as_dvec3()).collect(), radius: 0.0 }
    }

    pub fn moved(&self, shift: DVec3) -> Self {
        Self { points: self.points.iter().map(|point| *point + shift).collect(), ..*self }
    }

    /// All that it passes through on its way.
    pub fn swept(&self, shift: DVec3) -> Self {
        Self { points: [self.points.clone(), self.moved(shift).points].concat(), ..*self }
    }

    /// The distance from its surface, by Gilbert, Johnson and Keerthi's method; at least minus the radius.
    pub fn gap(&self, other: &[Vec3]) -> f64 {
        let lowest = |along: DVec3| {
            let height = |a: &DVec3, b: &DVec3| (*a - *b).dot(along).total_cmp(&0.0);
            other.iter().map(|point| point.as_dvec3()).min_by(height).unwrap()
                - self.points.iter().copied().max_by(height).unwrap()
        };
        let mut simplex = vec![lowest(DVec3::X)];
        let mut closest = simplex[0];
        loop {
            simplex.push(lowest(closest));
            // The faces that hold the new point.
            let faces = (1 << (simplex.len() - 1)..1 << simplex.len()).map(|chosen: usize| {
                (0..simplex.len())
                    .filter(|at| chosen >> at & 1 == 1)
                    .map(|at| simplex[at])
                    .collect::<Vec<_>>()
            });
            let feet = faces.filter_map(|face| Some((foot(&face)?, face)));
            let (point, face) = feet.min_by(|a, b| a.0.length().total_cmp(&b.0.length())).unwrap();
            if point.length() >= closest.length() || face.len() == 4 {
                return point.length().min(closest.length()) - self.radius;
            }
            (closest, simplex) = (point, face);
        }
    }

    /// A quick bound that [`Self::gap`] is not below.
    pub fn least_gap(&self, other: &[Vec3]) -> f64 {
        let ours =
            self.points.iter().fold([DVec3::MAX, DVec3::MIN], |[min, max], &p| [min.min(p), max.max(p)]);
        let theirs = Aabb::around(other.iter().copied());
        (ours[0] - theirs.max.as_dvec3()).max(theirs.min.as_dvec3() - ours[1]).max(DVec3::ZERO).length()
            - self.radius
    }
}

/// The origin's projection onto a simplex, if that falls inside it.
fn foot(simplex: &[DVec3]) -> Option<DVec3> {
    let weights = match *simplex {
        [a, b] => vec![b.dot(b - a), a.dot(a - b)],
        [a, b, c] => [(b, c), (c, a), (a, b)].map(|(p, q)| p.cross(q - p).dot((b - a).cross(c - a))).to_vec(),
        [a, b, c, d] => {
            let DVec3 { x, y, z } = DMat3::from_cols(b - a, c - a, d - a).inverse() * -a;
            vec![1.0 - x - y - z, x, y, z]
        }
        _ => vec![1.0],
    };
    let sum: f64 = weights.iter().sum();
    let point: DVec3 = simplex.iter().zip(&weights).map(|(point, weight)| *point * (weight / sum)).sum();
    (weights.iter().all(|&weight| weight >= 0.0) && point.is_finite()).then_some(point)
}

impl From<&Sphere> for Hull {
    fn from(sphere: &Sphere) -> Self {
        Self { radius: sphere.radius.into(), ..Self::of(&[sphere.centre]) }
    }
}

impl From<&Capsule> for Hull {
    fn from(capsule: &Capsule) -> Self {
        Self { radius: capsule.radius.into(), ..Self::of(&capsule.ends) }
    }
}

impl From<&Aabb> for Hull {
    fn from(bounds: &Aabb) -> Self {
        Self::of(&corners(bounds))
    }
}

impl From<&OrientedBox> for Hull {
    fn from(shape: &OrientedBox) -> Self {
        let own = corners(&Aabb::new(-shape.half_size, shape.half_size));
        let turn = shape.rotation.as_dquat().normalize();
        Self {
            points: own.map(|corner| shape.centre.as_dvec3() + turn * corner.as_dvec3()).to_vec(),
            radius: 0.0,
        }
    }
}

pub fn corners(bounds: &Aabb) -> [Vec3; 8] {
    std::array::from_fn(|at| {
        Vec3::select([at & 1 > 0, at & 2 > 0, at & 4 > 0].into(), bounds.max, bounds.min)
    })
}

pub fn height(plane: &Plane, point: DVec3) -> f64 {
    plane.normal.as_dvec3().dot(point) + f64::from(plane.offset)
}

/// Whether anything is left of a triangle that is clipped by planes which are moved out by `margin`.
pub fn survives_clipping(planes: &[Plane], triangle: &[Vec3; 3], margin: f64) -> bool {
    let mut polygon = Hull::of(triangle).points;
    for plane in planes {
        let height = |point| height(plane, point) + margin * plane.normal.as_dvec3().length();
        let mut kept = Vec::new();
        for (&a, &b) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            kept.extend((height(a) >= 0.0).then_some(a));
            if (height(a) >= 0.0) != (height(b) >= 0.0) {
                kept.push(a.lerp(b, height(a) / (height(a) - height(b))));
            }
        }
        polygon = kept;
    }
    !polygon.is_empty()
}
