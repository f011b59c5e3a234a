//! Numbers of files and tables as the library's scalars, and back.

use anyhow::{Result, ensure};
use bvh_core::image::ScalarKind;
use bvh_core::{I16F16, Number, Scalar, Vec3};
use glam::DVec3;

use crate::table::{Column, Real, Row};

/// A scalar that the command can work in.
pub(crate) trait Coordinate: Scalar {
    const KIND: ScalarKind;
    /// The greatest magnitude of a coordinate that a query starts from.
    const REACH: Self;

    /// The nearest value. Beyond the range, that is an end of it, which as a distance means no limit.
    fn nearest(value: f64) -> Self;
    /// The same value.
    fn to_f64(self) -> f64;
    /// The most that rounding moves a value of this magnitude.
    fn rounding_at(magnitude: f64) -> f64;

    /// The nearest point.
    fn rounded(point: DVec3) -> DVec3 {
        point.map(|value| Self::nearest(value).to_f64())
    }

    fn to_dvec3(vector: Self::Vector) -> DVec3 {
        Into::<[Self; 3]>::into(vector).map(Self::to_f64).into()
    }

    /// A value of this scalar that counts from `base`, with the digits that it takes to read back exactly.
    fn cell(base: f64, value: f64) -> Real {
        match Self::KIND {
            ScalarKind::Float if base == 0.0 && f64::from(value as f32) == value => {
                Real::Single(value as f32)
            }
            _ => Real::Double(base + value),
        }
    }

    /// How far the value called `what` is from `origin`, which must be no more than `limit` either way.
    fn within(limit: Self, what: &str, value: f64, origin: f64) -> Result<f64> {
        let (offset, limit) = (value - origin, limit.to_f64());
        let show = |value: f64| if value.abs() < 1e9 { value.to_string() } else { format!("{value:.3e}") };
        ensure!(
            offset.abs() < limit * (1.0 + 1e-7) + 1e-5 && Self::nearest(offset).to_f64().abs() <= limit,
            "{what} is {}, beyond the range of {} (up to {} either way from {})",
            show(value),
            Self::KIND,
            show(limit.floor()),
            show(origin)
        );
        Ok(offset)
    }

    /// Three cells of a row, each as [`Self::within`] gives it.
    fn point(row: &Row, [x, y, z]: [Column; 3], limit: Self, origin: DVec3) -> Result<DVec3> {
        let read = |column: Column, origin| Self::within(limit, column.name, row.number(column)?, origin);
        Ok(DVec3::new(read(x, origin.x)?, read(y, origin.y)?, read(z, origin.z)?))
    }
}

pub(super) fn to_vec3<S: Number>(vector: S::Vector) -> Vec3 {
    Into::<[S; 3]>::into(vector).map(S::to_f32).into()
}

impl Coordinate for f32 {
    const KIND: ScalarKind = ScalarKind::Float;
    const REACH: Self = Self::LIMIT;

    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn rounding_at(magnitude: f64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        f64::from_bits(magnitude.to_bits() & EXPONENT) * f64::from(Self::EPSILON) / 2.0
    }
}

impl Coordinate for I16F16 {
    const KIND: ScalarKind = ScalarKind::Fixed;
    const REACH: Self = Self::MAX;

    fn nearest(value: f64) -> Self {
        Self::from_bits((value * 65536.0).round_ties_even() as i32)
    }

    fn to_f64(self) -> f64 {
        f64::from(self.to_bits()) / 65536.0
    }

    fn rounding_at(_: f64) -> f64 {
        0.5 / 65536.0
    }
}
