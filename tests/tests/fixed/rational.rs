//! The oracles for distances and boxes: points as fractions of integers with no limit.

use std::{array::from_fn, cmp::Ordering};

use num_bigint::BigInt;

use crate::Vector;

type Big = [BigInt; 3];

/// Moving points are placed to within `2^-FINE` of a bit.
pub const FINE: u32 = 48;

/// A fraction with a positive denominator.
#[derive(Clone, Debug)]
pub struct Fraction(pub BigInt, pub BigInt);

impl Fraction {
    pub fn whole(value: impl Into<BigInt>) -> Self {
        Self(value.into(), 1.into())
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        (&self.0 * &other.1).cmp(&(&other.0 * &self.1))
    }

    pub fn rounded_up(&self) -> u64 {
        ((&self.0 + &self.1 - 1_u8) / &self.1).try_into().unwrap()
    }
}

fn big(vector: Vector) -> Big {
    vector.map(|value| value.to_bits().into())
}

fn minus(a: &Big, b: &Big) -> Big {
    from_fn(|axis| &a[axis] - &b[axis])
}

fn dot(a: &Big, b: &Big) -> BigInt {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The least squared length of `corner + u * first + v * second`, over the triangle: the least of the stationary
/// points of its corners, edges and face that lie within them.
fn from_origin(corners: &[Big; 3]) -> Fraction {
    let zero = BigInt::ZERO;
    let mut candidates = Vec::new();
    for (at, corner) in corners.iter().enumerate() {
        let edge = minus(&corners[(at + 1) % 3], corner);
        let (square, along, length) = (dot(corner, corner), -dot(corner, &edge), dot(&edge, &edge));
        if zero < along && along < length {
            candidates.push(Fraction(&square * &length - &along * &along, length));
        }
        candidates.push(Fraction::whole(square));
    }
    let [corner, first, second] =
        [corners[0].clone(), minus(&corners[1], &corners[0]), minus(&corners[2], &corners[0])];
    let [a, b, c] = [dot(&first, &first), dot(&first, &second), dot(&second, &second)];
    let [d, e] = [dot(&corner, &first), dot(&corner, &second)];
    let (determinant, u, v) = (&a * &c - &b * &b, &b * &e - &c * &d, &b * &d - &a * &e);
    if u > zero && v > zero && &u + &v < determinant {
        candidates.push(Fraction(dot(&corner, &corner) * &determinant + u * d + v * e, determinant));
    }
    candidates.into_iter().min_by(Fraction::compare).unwrap()
}

/// In square bits.
pub fn squared_distance(point: Vector, corners: [Vector; 3]) -> Fraction {
    from_origin(&corners.map(|corner| minus(&big(corner), &big(point))))
}

/// The same, from where `point` is after `time` along `direction`. `time` counts in `2^-FINE`.
pub fn squared_distance_at(point: Vector, direction: Vector, time: u64, corners: [Vector; 3]) -> Fraction {
    let (point, direction) = (big(point), big(direction));
    let seen = |corner: Vector| {
        from_fn(|axis| ((&big(corner)[axis] - &point[axis]) << FINE) - &direction[axis] * time)
    };
    let Fraction(numerator, denominator) = from_origin(&corners.map(seen));
    Fraction(numerator, denominator << (2 * FINE))
}

/// Whether anything is left of the triangle once it is clipped to each face of the box.
pub fn box_touches([min, max]: [Vector; 2], corners: [Vector; 3]) -> bool {
    // Each point has a positive weight that its coordinates are to be divided by.
    let mut polygon: Vec<(Big, BigInt)> = corners.map(|corner| (big(corner), 1.into())).into();
    for (axis, (plane, sign)) in (0..3).flat_map(|axis| [(axis, (min[axis], 1)), (axis, (max[axis], -1))]) {
        let inside =
            |(point, weight): &(Big, BigInt)| -> BigInt { (&point[axis] - weight * plane.to_bits()) * sign };
        let mut clipped = Vec::new();
        for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let (a, b) = (inside(from), inside(to));
            if a >= BigInt::ZERO {
                clipped.push(from.clone());
            }
            if &a * &b < BigInt::ZERO {
                let (a, b) = (BigInt::from(a.magnitude().clone()), BigInt::from(b.magnitude().clone()));
                clipped
                    .push((from_fn(|axis| &from.0[axis] * &b + &to.0[axis] * &a), &from.1 * &b + &to.1 * &a));
            }
        }
        polygon = clipped;
    }
    !polygon.is_empty()
}
