//! One ray against a mesh.

use core::ops::ControlFlow;

use fearless_simd::{Simd, SimdFloat, f32x4, f32x8};

use super::{
    MeshView,
    by_lane::{any_hit_by_lane, closest_hit_by_lane},
    leaf::Nearest,
};
use crate::{
    geometry::{Hit, Ray},
    kernel::{RayMath, slab::Slab, triangle::Shear},
    vector::{dispatch, has_wide_vectors, is_plain},
    walk::Meter,
};

impl<S: MeshRays> MeshView<'_, S> {
    /// The nearest hit, and of equally near ones the lowest-numbered triangle. Triangles are two-sided, and no ray
    /// passes between two that share an edge.
    #[inline]
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<Hit<S>> {
        S::closest_hit(self, ray)
    }

    /// Whether the ray hits anything. It is faster than [`Self::closest_hit`], and agrees with it.
    #[inline]
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        S::any_hit(self, ray)
    }
}

impl<S: MeshRays> MeshView<'_, S, &Meter> {
    /// The nearest hit, as without a meter.
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<Hit<S>> {
        closest_hit_by_lane(self, ray)
    }

    /// Whether the ray hits anything, as without a meter.
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        any_hit_by_lane(self, ray)
    }
}

/// A scalar's fastest way to trace a mesh. By default it tests one triangle at a time.
pub trait MeshRays: RayMath {
    #[inline]
    fn closest_hit(view: &MeshView<'_, Self>, ray: &Ray<Self>) -> Option<Hit<Self>> {
        closest_hit_by_lane(view, ray)
    }

    #[inline]
    fn any_hit(view: &MeshView<'_, Self>, ray: &Ray<Self>) -> bool {
        any_hit_by_lane(view, ray)
    }
}

impl MeshRays for fixed::types::I16F16 {}

impl MeshRays for f32 {
    fn closest_hit(view: &MeshView<'_>, ray: &Ray) -> Option<Hit> {
        dispatch!(simd => if is_plain(simd) {
            closest_hit_by_lane(view, ray)
        } else {
            trace::<_, false>(simd, view, ray)?.hit(&view.triangles)
        })
    }

    fn any_hit(view: &MeshView<'_>, ray: &Ray) -> bool {
        dispatch!(simd => if is_plain(simd) {
            any_hit_by_lane(view, ray)
        } else {
            trace::<_, true>(simd, view, ray).is_some()
        })
    }
}

#[inline(always)]
fn trace<I: Simd, const ANY: bool>(simd: I, view: &MeshView<'_>, ray: &Ray) -> Option<Nearest> {
    if has_wide_vectors(simd) {
        trace_with::<I, f32x8<I>, ANY>(simd, view, ray)
    } else {
        trace_with::<I, f32x4<I>, ANY>(simd, view, ray)
    }
}

#[inline(always)]
fn trace_with<I: Simd, V: SimdFloat<I, Element = f32>, const ANY: bool>(
    simd: I,
    view: &MeshView<'_>,
    ray: &Ray,
) -> Option<Nearest> {
    if !ray.is_valid() {
        return None;
    }
    let shear = Shear::new(ray);
    let mut nearest = Nearest::within(ray.tmax);
    view.hierarchy.walk(
        &mut Slab::<I, false>::on(simd, ray, [0.0; 3]),
        (),
        #[inline(always)]
        |probe, leaf, _| {
            nearest.test_leaf::<I, V, ANY>(simd, &view.triangles, leaf, &shear, ray.tmin);
            if ANY && nearest.is_found() {
                return ControlFlow::Break(());
            }
            probe.set_tmax(nearest.t());
            ControlFlow::Continue(())
        },
    );
    nearest.is_found().then_some(nearest)
}
