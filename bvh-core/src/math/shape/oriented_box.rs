//! Oriented boxes.

use glam::{DMat3, DQuat, Quat, Vec3};

use crate::math::{aabb::Aabb, number::is_finite};

/// A box turned about its centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrientedBox {
    /// Its centre.
    pub centre: Vec3,
    /// Half its sides, along its own axes.
    pub half_size: Vec3,
    /// What turns the world's axes into its own. It need not have length one.
    pub rotation: Quat,
}

impl OrientedBox {
    /// The box that reaches `half_size` from `centre`, turned by the quaternion `rotation`: x, y, z, w.
    pub fn new(
        centre: impl Into<[f32; 3]>,
        half_size: impl Into<[f32; 3]>,
        rotation: impl Into<[f32; 4]>,
    ) -> Self {
        Self {
            centre: centre.into().into(),
            half_size: half_size.into().into(),
            rotation: Quat::from_array(rotation.into()),
        }
    }

    /// Whether the centre and sizes are finite, no size is negative, and
    /// the rotation is finite and not zero.
    pub fn is_valid(&self) -> bool {
        is_finite(self.centre.to_array())
            && self.half_size.to_array().into_iter().all(|half| (0.0..=f32::MAX).contains(&half))
            && self.rotation.is_finite()
            && self.rotation.to_array() != [0.0; 4]
    }

    /// The box around it.
    pub fn bounds(&self) -> Aabb {
        let half_extent = self.half_extent();
        Aabb::new((self.centre - half_extent).max(Vec3::MIN), (self.centre + half_extent).min(Vec3::MAX))
    }

    /// Half the sides of its axis-aligned box, rounded up.
    pub(crate) fn half_extent(&self) -> Vec3 {
        (self.axes().abs() * self.half_size.as_dvec3()).as_vec3() * (1.0 + 2.0 * f32::EPSILON)
    }

    /// Its own axes, as columns. No square root is taken, so quarter turns are exact.
    pub(crate) fn axes(&self) -> DMat3 {
        let DQuat { x, y, z, w } = self.rotation.as_dquat();
        let (xx, yy, zz, ww) = (x * x, y * y, z * z, w * w);
        DMat3::from_cols_array_2d(&[
            [(ww + xx) - (yy + zz), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)],
            [2.0 * (x * y - w * z), (ww + yy) - (xx + zz), 2.0 * (y * z + w * x)],
            [2.0 * (x * z + w * y), 2.0 * (y * z - w * x), (ww + zz) - (xx + yy)],
        ]) / ((ww + xx) + (yy + zz))
    }
}
