//! Triangle tests for the peers that leave them to their caller.

use glam::{Vec3, Vec3A};

use crate::Bounds;

/// The squared distance from `point` to a triangle, by its Voronoi regions.
#[inline]
pub fn distance_squared(corners: [Vec3; 3], point: Vec3) -> f32 {
    let [a, b, c] = corners.map(|corner| corner - point);
    let (ab, ac) = (b - a, c - a);
    let [(a1, a2), (b1, b2), (c1, c2)] = [a, b, c].map(|corner| (-ab.dot(corner), -ac.dot(corner)));
    let weights = [b1 * c2 - c1 * b2, c1 * a2 - a1 * c2, a1 * b2 - b1 * a2];
    let nearest = if a1 <= 0.0 && a2 <= 0.0 {
        a
    } else if b1 >= 0.0 && b2 <= b1 {
        b
    } else if c2 >= 0.0 && c1 <= c2 {
        c
    } else if weights[2] <= 0.0 && a1 >= 0.0 && b1 <= 0.0 {
        a + ab * (a1 / (a1 - b1))
    } else if weights[1] <= 0.0 && a2 >= 0.0 && c2 <= 0.0 {
        a + ac * (a2 / (a2 - c2))
    } else if weights[0] <= 0.0 && b2 >= b1 && c1 >= c2 {
        b + (c - b) * ((b2 - b1) / (b2 - b1 + c1 - c2))
    } else {
        a + (ab * weights[1] + ac * weights[2]) / weights.iter().sum::<f32>()
    };
    // A triangle with no area can give NaN, which `min` drops.
    nearest.length_squared().min(a.length_squared())
}

/// Whether a triangle whose own box overlaps `bounds` does so too, by separating axes.
#[inline]
pub fn overlaps(corners: [Vec3; 3], bounds: &Bounds) -> bool {
    let (centre, half) = ((bounds.min + bounds.max) / 2.0, Vec3A::from(bounds.max - bounds.min) / 2.0);
    let [a, b, c] = corners.map(|corner| Vec3A::from(corner - centre));
    if [a, b, c].iter().any(|corner| corner.abs().cmple(half).all()) {
        return true;
    }
    let normal = (b - a).cross(c - a);
    let turned = |vector: Vec3A| Vec3A::new(vector.y, vector.z, vector.x);
    normal.dot(a).abs() <= normal.abs().dot(half)
        && [(a, b, c), (b, c, a), (c, a, b)].iter().all(|&(from, to, opposite)| {
            // Each lane holds the edge crossed with one axis.
            let edge = to - from;
            let (near, far) = (edge.cross(from), edge.cross(opposite));
            let reach = turned(edge.abs() * turned(half) + turned(edge.abs()) * half);
            (near.min(far).cmple(reach) & near.max(far).cmpge(-reach)).all()
        })
}
