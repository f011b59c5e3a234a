//! Recording where a ray passes just outside a triangle. In an instance's mesh, it may then be slipping through the seam
//! with another instance, which `scene::query::seams` decides.

use bytemuck::{Pod, Zeroable};

use super::ray_triangle::Shear;
use crate::math::{
    geometry::Geometry,
    number::Number,
    triangle::{Corners, Crossing},
};

/// A hit up to this many [widths](MissRecorder::width) behind a near miss is taken to be on the neighbouring triangle.
const NEIGHBOUR_WIDTHS: f32 = 8.0;

/// Tests a ray's triangles, and may record its near misses. `&mut`[`NearMisses`] does; `()` has the defaults, which cost
/// nothing.
pub trait MissRecorder<S: Geometry> {
    /// Whether near misses are recorded.
    const IS_ACTIVE: bool = false;

    /// How far from the ray, along each axis, a triangle still counts as a near miss.
    #[inline(always)]
    fn reach(&self) -> [S; 3] {
        [S::ZERO; 3]
    }

    /// That reach in the line's own x and y.
    #[inline(always)]
    fn width(&self, _: &S::Line) -> S {
        S::ZERO
    }

    /// Records a triangle if it is a near miss.
    #[inline(always)]
    fn record(&mut self, _: &S::Line, _: &Corners<S>, _tmin: S, _tmax: S) {}

    /// [`Self::record`], and [`Geometry::cross`].
    #[inline(always)]
    fn cross(&mut self, line: &S::Line, corners: &Corners<S>, tmin: S, tmax: S) -> Option<Crossing<S>> {
        S::cross(line, corners, tmin, tmax)
    }
}

impl<S: Geometry> MissRecorder<S> for () {}

/// The triangles of one mesh that one ray has nearly hit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct NearMisses {
    /// [`MissRecorder::reach`]. The last lane holds anything.
    pub(crate) reach: [f32; 4],
    /// The interval of `t` in which the ray is alongside any of them.
    pub(crate) span: [f32; 2],
    /// A hit up to this `t` is on a neighbour of the first of them; infinite if there are none.
    pub(crate) explained_until: f32,
    unused: f32,
}

impl NearMisses {
    #[inline(always)]
    pub(crate) fn within(reach: [f32; 4]) -> Self {
        Self { reach, span: [f32::INFINITY, f32::NEG_INFINITY], explained_until: f32::INFINITY, unused: 0.0 }
    }

    /// Where `line` meets the plane of a triangle, if it is on or just outside an edge there, and between the limits.
    #[inline]
    pub(crate) fn near_edge(
        &self,
        line: &Shear,
        corners: &Corners<f32>,
        tmin: f32,
        tmax: f32,
    ) -> Option<f32> {
        let projected = line.project_triangle(corners);
        (projected.is_within(line.width(&self.reach)) && !projected.weights.is_well_inside())
            .then(|| projected.weights.crossing(line.sheared.direction_z).t)
            .filter(|&t| tmin <= t && t <= tmax)
    }
}

impl MissRecorder<f32> for &mut NearMisses {
    const IS_ACTIVE: bool = true;

    #[inline(always)]
    fn reach(&self) -> [f32; 3] {
        [self.reach[0], self.reach[1], self.reach[2]]
    }

    #[inline(always)]
    fn width(&self, line: &Shear) -> f32 {
        line.width(&self.reach)
    }

    #[inline(never)]
    fn record(&mut self, line: &Shear, corners: &Corners<f32>, tmin: f32, tmax: f32) {
        let Some(t) = self.near_edge(line, corners, tmin, tmax) else { return };
        let t_per_z = line.sheared.direction_z.recip();
        let slack = (line.width(&self.reach) + self.reach[line.axes[2] as usize]) * t_per_z.abs();
        for z in line.project_triangle(corners).weights.corner_z {
            self.span = [self.span[0].lesser(z * t_per_z - slack), self.span[1].greater(z * t_per_z + slack)];
        }
        self.explained_until = self.explained_until.lesser(t + NEIGHBOUR_WIDTHS * slack);
    }

    #[inline(always)]
    fn cross(&mut self, line: &Shear, corners: &Corners<f32>, tmin: f32, tmax: f32) -> Option<Crossing<f32>> {
        let projected = line.project_triangle(corners);
        projected.is_within(self.width(line)).then_some(())?;
        if !projected.weights.is_well_inside() {
            self.record(line, corners, tmin, tmax);
        }
        f32::cross(line, corners, tmin, tmax)
    }
}
