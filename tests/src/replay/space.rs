//! Boxes and rays that often touch exactly, at any scale and distance, and now and then are nonsense.

use bvh_core::{Aabb, Number, Ray, Vec3, glam::DVec3};

use super::Choices;

/// A lattice that most coordinates are drawn from.
pub(super) struct Space {
    centre: Vec3,
    step: f32,
    /// Points lie in four islands, so many steps apart.
    gap: f32,
}

impl Space {
    pub const UNIT: Self = Self { centre: Vec3::ZERO, step: 1.0 / 64.0, gap: 0.0 };
    /// Each island lies in one cell of a grid over them all.
    pub const FAR_APART: Self = Self { centre: Vec3::ZERO, step: 1.0 / 4096.0, gap: (1 << 26) as f32 };

    /// A lattice of another size in another place, mostly within the range of `S`.
    pub fn choose<S: Number>(&self, choices: &mut Choices<'_>) -> Self {
        let exponents = if crate::is_fixed::<S>() { -16..4 } else { -28..13 };
        let step = 2_f32.powi(exponents.start + choices.below(exponents.len()) as i32);
        let distance = (step * 2_f32.powi(choices.below(24) as i32)).min(S::LIMIT.to_f32());
        Self { centre: offset(choices) / 128.0 * distance, step, ..*self }
    }

    fn point(&self, choices: &mut Choices<'_>) -> Vec3 {
        let offset = offset(choices);
        let island =
            [Vec3::ZERO, Vec3::X, Vec3::NEG_ONE, Vec3::Y / 64.0][offset.element_sum().abs() as usize % 4];
        self.centre + (offset + island * self.gap) * self.step
    }

    /// A box, which about once in a hundred times is not valid.
    pub fn bounds<S: Number>(&self, choices: &mut Choices<'_>) -> Aabb<S> {
        let (kind, min) = (choices.byte(), self.point(choices));
        let size = (offset(choices) + 128.0) * self.step;
        let size = match kind {
            ..8 => Vec3::ZERO,
            8..16 => size * 100.0,
            _ => (size / (4.0 * self.step)).floor() * self.step,
        };
        let mut corners = [min, min + size].map(convert::<S>);
        let axis = usize::from(kind % 3);
        match kind {
            250.. => corners[usize::from(kind % 2)][axis] = choices.any(),
            247.. => [corners[0][axis], corners[1][axis]] = [S::MIN, S::MAX],
            _ => {}
        }
        Aabb::new(corners[0], corners[1])
    }

    /// `bounds` moved a little, or a new box.
    pub fn moved<S: Number>(&self, bounds: &Aabb<S>, choices: &mut Choices<'_>) -> Aabb<S> {
        let Some(reach) =
            choices.among(&[0.0, 1.0 / 128.0, 1.0 / 32.0, 1.0 / 8.0, -1.0]).filter(|&r| r >= 0.0)
        else {
            return self.bounds(choices);
        };
        let by = convert::<S>((offset(choices) * reach).round() * self.step);
        let [min, max] = bounds.corners().map(|corner| [0, 1, 2].map(|at| corner[at].saturating_add(by[at])));
        Aabb::new(min, max)
    }

    /// A ray, often parallel to an axis, and now and then not valid.
    pub fn ray<S: Number>(&self, choices: &mut Choices<'_>) -> Ray<S> {
        let (kind, origin) = (choices.byte(), self.point(choices));
        let coarseness = if kind % 2 == 0 { 100.0 } else { 1.0 };
        let mut parts = [origin, (offset(choices) / coarseness).round() * self.step].map(convert::<S>);
        if kind >= 224 {
            parts[choices.below(2)][choices.below(3)] = choices.any();
        }
        let ray = Ray::new(parts[0], parts[1]);
        if (208..224).contains(&kind) { ray.between(choices.any(), choices.any()) } else { ray }
    }
}

fn offset(choices: &mut Choices<'_>) -> Vec3 {
    Vec3::from([(); 3].map(|()| f32::from(choices.byte().cast_signed())))
}

fn convert<S: Number>(point: Vec3) -> [S; 3] {
    point.to_array().map(|value| S::from_f32(value).unwrap_or(if value < 0.0 { S::MIN } else { S::MAX }))
}

/// Whether `ray` meets `bounds`, in double precision: far finer than the margin that walks allow for rounding.
pub(super) fn meets<S: Number>(ray: &Ray<S>, bounds: &Aabb<S>) -> bool {
    let [origin, direction, min, max] = [ray.origin, ray.direction, bounds.min, bounds.max]
        .map(|v| DVec3::from(v.into().map(crate::exactly)));
    // A distance that the scalar cannot hold is no hit.
    let (mut enter, mut leave) =
        (crate::exactly(ray.tmin.greater(S::MIN)), crate::exactly(ray.tmax.lesser(S::MAX)));
    for axis in 0..3 {
        if direction[axis] != 0.0 {
            let [a, b] = [min, max].map(|corner| (corner[axis] - origin[axis]) / direction[axis]);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        } else if !(min[axis]..=max[axis]).contains(&origin[axis]) {
            return false;
        }
    }
    ray.is_valid() && enter <= leave
}
