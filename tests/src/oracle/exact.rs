//! Q16.16 rays with no rounding: signed volumes and fractions in `i128`.

use std::cmp::Ordering;

use bvh_core::{I16F16, Ray};

type Vector = [I16F16; 3];

/// A hit in bits: `t` rounded down and held to the range, and the weights unrounded.
#[derive(Debug)]
pub struct ExactHit {
    /// The triangle's number.
    pub triangle: u32,
    /// The bits of `t`.
    pub t: i32,
    /// Those of the second and third corner.
    pub weights: [f64; 2],
}

fn wide(vector: Vector) -> [i128; 3] {
    vector.map(|value| value.to_bits().into())
}

fn volume(a: [i128; 3], b: [i128; 3], c: [i128; 3]) -> i128 {
    (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum()
}

/// Compares fractions with positive denominators by Euclid's algorithm, which cannot overflow.
fn compare((a, b): (i128, i128), (c, d): (i128, i128)) -> Ordering {
    a.div_euclid(b).cmp(&c.div_euclid(d)).then_with(|| match (a.rem_euclid(b), c.rem_euclid(d)) {
        (a, c) if a == 0 || c == 0 => a.cmp(&c),
        (a, c) => compare((d, c), (b, a)),
    })
}

/// The nearest of the numbered `triangles` along `ray`, and of equally near ones the first.
pub fn closest_hit(
    triangles: impl Iterator<Item = (u32, [Vector; 3])>,
    ray: &Ray<I16F16>,
) -> Option<ExactHit> {
    let (origin, direction) = (wide(ray.origin), wide(ray.direction));
    let hits = triangles.filter_map(|(triangle, corners)| {
        let [a, b, c] = corners.map(|corner| std::array::from_fn(|axis| wide(corner)[axis] - origin[axis]));
        let sides = [volume(direction, b, c), volume(direction, c, a), volume(direction, a, b)];
        let sum: i128 = sides.iter().sum();
        if sum == 0 || sides.iter().any(|side| side.signum() == -sum.signum()) {
            return None;
        }
        let t = ((volume(a, b, c) << 16) * sum.signum(), sum.abs());
        let against = |limit: I16F16| compare(t, (limit.to_bits().into(), 1));
        let counts = against(ray.tmin).is_ge() && (ray.tmax == I16F16::MAX || against(ray.tmax).is_le());
        counts.then(|| (t, triangle, [1, 2].map(|corner| 65536.0 * sides[corner] as f64 / sum as f64)))
    });
    let (t, triangle, weights) = hits.min_by(|first, second| compare(first.0, second.0))?;
    Some(ExactHit { triangle, t: t.0.div_euclid(t.1).min(i32::MAX.into()) as i32, weights })
}
