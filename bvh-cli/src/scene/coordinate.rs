//! Numbers of files and tables as the library's scalars, and back.

use anyhow::{Result, ensure};
use bvh_core::image::ScalarKind;
use bvh_core::{I16F16, Number, Scalar, Vec3};

use crate::table::{Cell, Column, Row};

/// A scalar that the command can work in.
pub(crate) trait Coordinate: Scalar {
    const KIND: ScalarKind;

    /// The nearest value. Beyond the range, that is an end of it, which as a distance means no limit.
    fn nearest(value: f64) -> Self;
    /// The same value.
    fn to_f64(self) -> f64;
    /// A value of this scalar in the fewest digits that read back exactly.
    fn cell(value: f64) -> impl Cell;

    /// The value nearest to the one called `what`, which must be no farther from zero than `limit`.
    fn within(limit: Self, what: &str, value: f64) -> Result<Self> {
        let (nearest, limit) = (Self::nearest(value), limit.to_f64());
        let show = |value: f64| if value.abs() < 1e9 { value.to_string() } else { format!("{value:.3e}") };
        ensure!(
            nearest.to_f64().abs() <= limit && value.abs() < limit * (1.0 + 1e-7) + 1e-5,
            "{what} is {}, beyond the range of {} (up to {} either way)",
            show(value),
            Self::KIND,
            show(limit.floor())
        );
        Ok(nearest)
    }

    /// Three cells of a row, each no farther from zero than `limit`.
    fn point(row: &Row, [x, y, z]: [Column; 3], limit: Self) -> Result<[Self; 3]> {
        let read = |column: Column| Self::within(limit, column.name, row.number(column)?);
        Ok([read(x)?, read(y)?, read(z)?])
    }
}

pub(super) fn to_vec3<S: Number>(vector: S::Vector) -> Vec3 {
    Into::<[S; 3]>::into(vector).map(S::to_f32).into()
}

impl Coordinate for f32 {
    const KIND: ScalarKind = ScalarKind::Float;

    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn cell(value: f64) -> impl Cell {
        value as f32
    }
}

impl Coordinate for I16F16 {
    const KIND: ScalarKind = ScalarKind::Fixed;

    fn nearest(value: f64) -> Self {
        Self::from_bits((value * 65536.0).round_ties_even() as i32)
    }

    fn to_f64(self) -> f64 {
        f64::from(self.to_bits()) / 65536.0
    }

    fn cell(value: f64) -> impl Cell {
        value
    }
}
