//! An affine transform of a mesh, and how queries get into the mesh's own space.
//!
//! A placed mesh's triangles are its corners transformed in `f32`. Volume, distance and sweep queries test those,
//! in the world; only their probes go into the mesh's space, grown by more than the rounding of both ways.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, prelude::*};
use glam::{Affine3, Mat3, Vec3};

use super::{
    algebra::{Float, Triple, Triple64, triple},
    near_miss::NearMisses,
    number::power_of_two,
};
use crate::{
    config::{HAS_SIMD, out_of_line},
    error::Error,
    math::{
        aabb::Aabb,
        number::{Cells, Number},
        ray::Ray,
        triangle::{Corners, Triangle},
    },
    simd::{Baseline, baseline, each, lanes_where, spread},
};

/// The rounding of a few products and sums, as a fraction of their magnitudes.
const ROUNDING: f32 = power_of_two(-20);
/// The rounding of adding the translation, as a fraction of it. Far from the origin it is the largest error.
const LAST_ROUNDING: f32 = power_of_two(-22);

/// Edges count as meeting within this many units in the last place of an instance's coordinates...
const SEAM_ULPS: f32 = 4.0;
/// ...or as few as one, where more would exceed this fraction of its radius and give most rays a near miss...
const WIDE_SEAM: f32 = power_of_two(-7);
/// ...and never above this fraction.
const MAX_SEAM: f32 = 0.25;
/// How far rounding may move a ray as it is transformed into a mesh's space, as a fraction of the distance from its origin
/// to the mesh's far side.
const RAY_ROUNDING: f32 = power_of_two(-21);

/// The least sine between an axis of a transform and the plane of the other two. Below it, a ray would lose too much
/// precision in the mesh's space.
const MIN_SINE: f64 = 1.0 / 8192.0;

/// An instance's transform, with its inverse and bounds on its rounding. The fields that rays read come first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Placement {
    pub(crate) inverse: Mat3,
    pub(crate) translation: Vec3,
    /// A bound on every partial sum in a corner's product with `linear`: about the placed mesh's radius.
    radius: f32,
    /// How far the rounding of the transform may have put an edge from where it was meant to be.
    pub(crate) seam: f32,
    pub(crate) linear: Mat3,
    /// A step in the mesh's space, scaled by this, is no longer than it is in the world.
    pub(crate) min_scale: Vec3,
}

impl Placement {
    /// The placement of a mesh within `own`, and a box around its placed corners and its seams, which are at least
    /// `min_seam`. Several `parts` that hold the mesh give a tighter box than one when it is turned.
    pub(crate) fn new(
        transform: &Affine3,
        own: &Aabb,
        parts: impl Iterator<Item = Aabb>,
        min_seam: f32,
    ) -> Result<(Self, Aabb), Error> {
        let (linear, translation) = (transform.matrix3, transform.translation);
        let wide = linear.as_dmat3();
        let [x, y, z] = wide.to_cols_array_2d().map(Triple);
        let determinant = x.dot(y.cross(z));

        // Two lower bounds on the least eigenvalue of the Gram matrix of the unit columns.
        let lengths = Triple([x.square().sqrt(), y.square().sqrt(), z.square().sqrt()]);
        let Triple([a, b, c]) = lengths;
        let skew = x.dot(y).abs() / (a * b) + y.dot(z).abs() / (b * c) + z.dot(x).abs() / (c * a);
        let shrink = (1.0 - skew).fast_max(0.0).sqrt().fast_max(determinant.abs() / (1.5 * a * b * c));

        let span = |own: f64, others: Triple64| own * others.square().sqrt();
        let max_span = span(a, y.cross(z)).fast_max(span(b, z.cross(x))).fast_max(span(c, x.cross(y)));
        if !(determinant.abs() > max_span * MIN_SINE && translation.is_finite()) {
            return Err(Error::InvalidTransform);
        }

        let radius = (linear.abs() * own.min.abs().max(own.max.abs())).max_element();
        // If one unit in the last place along an axis is larger than the whole mesh, that axis gives it no seam.
        let out = translation.abs().map(|far| if far * f32::EPSILON <= radius { far } else { 0.0 });
        let ulp = power_of_two((out.max_element() + radius).magnitude().max(-100) - 24);
        let placement = Self {
            inverse: wide.inverse().as_mat3(),
            translation,
            linear,
            min_scale: Vec3::from((lengths * shrink).narrow()),
            radius,
            seam: (ulp * SEAM_ULPS)
                .lesser(ulp.greater(radius * WIDE_SEAM))
                .greater(min_seam)
                .lesser(radius * MAX_SEAM),
        };
        let bounds =
            parts.filter(Aabb::is_valid).map(|part| placement.box_to_world(&part)).reduce(|a, b| a.union(&b));
        let bounds = bounds.unwrap_or(Aabb::new(translation, translation));
        // The box already allows for rounding along each axis, and must for a seam along any.
        let more = (placement.seam - placement.slack(0.0)).max(Vec3::ZERO);
        let bounds = Aabb::new(bounds.min - more, bounds.max + more);
        let fits = placement.inverse.is_finite()
            && placement.radius.is_finite()
            && bounds.corners().as_flattened().iter().all(|value| value.is_within_limit());
        fits.then_some((placement, bounds)).ok_or(Error::InvalidTransform)
    }

    pub(crate) fn transform(&self) -> Affine3 {
        Affine3 { matrix3: self.linear, translation: self.translation }
    }

    /// The same bits as [`Affine3::transform_point3`].
    #[inline(always)]
    pub(crate) fn point_to_world<T: Float>(&self, Triple([x, y, z]): Triple<T>) -> Triple<T> {
        let columns = self.linear.to_cols_array_2d();
        Triple::splat(x, columns[0]) * x
            + Triple::splat(x, columns[1]) * y
            + Triple::splat(x, columns[2]) * z
            + Triple::splat(x, self.translation.to_array())
    }

    #[inline(always)]
    pub(crate) fn corners_to_world(&self, corners: &Corners<f32>) -> Corners<f32> {
        triple!(at => self.point_to_world(Triple(corners[at])).0).0
    }

    pub(crate) fn triangle_to_world(&self, triangle: &Triangle) -> Triangle {
        Triangle::new(triangle.number, &self.corners_to_world(&triangle.corners.map(Into::into)))
    }

    /// How far rounding may move a corner along each axis, or a point that is `distance` from the translation.
    #[inline(always)]
    pub(crate) fn slack(&self, distance: f32) -> Vec3 {
        (distance + self.radius) * ROUNDING + self.translation.abs() * LAST_ROUNDING
    }

    /// A box around the placed corners of whatever is in `local`.
    pub(crate) fn box_to_world(&self, local: &Aabb) -> Aabb {
        let centre = self.transform().transform_point3(local.min.midpoint(local.max));
        let half_extent = self.linear.abs() * ((local.max - local.min) * 0.5) + self.slack(0.0);
        Aabb::new(centre - half_extent, centre + half_extent)
    }

    /// The centre and half extent, in the mesh's space, of a box around whatever is placed within `half_extent` of
    /// `centre`.
    #[inline(always)]
    pub(crate) fn extent_to_local(&self, centre: Vec3, half_extent: Vec3) -> (Vec3, Vec3) {
        let offset = centre - self.translation;
        (
            self.inverse * offset,
            self.inverse.abs() * (half_extent + self.slack((offset.abs() + half_extent).max_element())),
        )
    }

    /// A box in the mesh's space around whatever is placed in `world`. That must be no larger than the placed mesh's box.
    pub(crate) fn box_to_local(&self, world: &Aabb) -> Aabb {
        let middle = world.min.midpoint(world.max);
        let (centre, half_extent) =
            self.extent_to_local(middle, (world.max - middle).max(middle - world.min));
        Aabb::new(centre - half_extent, centre + half_extent)
    }

    /// The ray in the mesh's space. Its `t` means the same.
    #[inline(always)]
    pub(crate) fn ray_to_local(&self, ray: &Ray) -> Ray {
        if !HAS_SIMD {
            // Compiled once, so that even the x87 rounds it alike for every caller.
            return out_of_line(|| Ray {
                origin: self.inverse * (ray.origin - self.translation),
                direction: self.inverse * ray.direction,
                ..*ray
            });
        }
        // The same sums, in the whole vectors that the ray kernels load.
        let (simd, [x, y, z, translation]) = (baseline(), self.columns());
        let [origin, direction] = each!(half in [0, 1] => f32x4::load_array_ref(simd, &ray.quads()[half]));
        bytemuck::must_cast(
            each!((vector, whole) in [(origin - translation, origin), (direction, direction)] => {
                let local = x * spread(vector, 0) + y * spread(vector, 1) + z * spread(vector, 2);
                lanes_where::<_, f32x4<_>>(simd, [true, true, true, false]).select(local, whole).to_array()
            }),
        )
    }

    /// How far the rounding of [`Self::ray_to_local`] may move a ray from `origin` along any axis of the world.
    pub(crate) fn ray_error(&self, origin: Vec3) -> f32 {
        let distance = (origin - self.translation).abs().max_element() + self.radius;
        (self.linear.abs() * (self.inverse.abs() * Vec3::ONE)).max_element() * distance * RAY_ROUNDING
    }

    /// The seam, and the rounding of a ray that starts at the translation.
    #[inline(always)]
    pub(crate) fn min_reach(&self) -> f32 {
        self.seam + self.radius * RAY_ROUNDING
    }

    /// An empty record for `ray`. Its margin, in the mesh's space, covers whatever is within a seam of the ray in the
    /// world.
    #[inline(always)]
    pub(crate) fn near_misses(&self, ray: &Ray) -> NearMisses {
        let min = self.min_reach();
        if !HAS_SIMD {
            let distance = (ray.origin - self.translation).abs() * RAY_ROUNDING + min;
            return NearMisses::within((self.inverse.abs() * distance).extend(0.0).into());
        }
        let [x, y, z, translation] = self.columns();
        let distance =
            (f32x4::load_array_ref(baseline(), &ray.quads()[0]) - translation).abs() * RAY_ROUNDING + min;
        let margin =
            x.abs() * spread(distance, 0) + y.abs() * spread(distance, 1) + z.abs() * spread(distance, 2);
        NearMisses::within(margin.to_array())
    }

    /// The columns of the inverse, and the translation. Their last lanes hold anything.
    #[inline(always)]
    fn columns(&self) -> [f32x4<Baseline>; 4] {
        let own: &[f32; 26] = bytemuck::must_cast_ref(self);
        each!(start in [0, 3, 6, 9] => f32x4::from_slice(baseline(), &own[start..start + 4]))
    }

    /// A positive multiple of a placed normal. A mirror leaves it on the same side of the surface.
    #[inline(always)]
    pub(crate) fn normal_to_world(&self, normal: [f32; 3]) -> [f32; 3] {
        let normal = Vec3::from(normal);
        (self.inverse.transpose() * (normal * normal.abs().max_element().max(f32::MIN_POSITIVE).recip()))
            .into()
    }
}
