//! One ray against a mesh.

use core::ops::ControlFlow;

use fearless_simd::{f32x4, f32x8, prelude::*};

use super::{
    MeshView, Triangles, batch,
    by_lane::{any_hit_by_lane, closest_hit_by_lane},
    leaf::{Answer, Meeting, Nearest, aim_quads, load, note_near_misses, splat_aim, used_lanes},
};
use crate::{
    geometry::{Hit, Ray},
    kernel::{
        Crossing, Lookout, NearMisses, RayMath,
        slab::{self, Slab},
    },
    number::Number,
    vector::{dispatch, each},
    walk::{Hierarchy, Meter},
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
        closest_hit_by_lane(self, ray, ())
    }

    /// Whether the ray hits anything, as without a meter.
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        any_hit_by_lane(self, ray, ())
    }
}

/// A scalar's fastest way to trace a mesh. By default it tests one triangle at a time.
pub trait MeshRays: RayMath {
    #[inline]
    fn closest_hit(view: &MeshView<'_, Self>, ray: &Ray<Self>) -> Option<Hit<Self>> {
        closest_hit_by_lane(view, ray, ())
    }

    #[inline]
    fn any_hit(view: &MeshView<'_, Self>, ray: &Ray<Self>) -> bool {
        any_hit_by_lane(view, ray, ())
    }

    /// `hits` is as long as `rays`.
    fn closest_hits(
        view: &MeshView<'_, Self>,
        rays: &[Ray<Self>],
        hits: &mut [Option<Hit<Self>>],
        _: &mut [u8],
    ) {
        one_at_a_time(view, rays, hits, Self::closest_hit);
    }

    /// `hits` is as long as `rays`.
    fn any_hits(view: &MeshView<'_, Self>, rays: &[Ray<Self>], hits: &mut [bool], _: &mut [u8]) {
        one_at_a_time(view, rays, hits, Self::any_hit);
    }
}

fn one_at_a_time<V, R, A>(view: &V, rays: &[R], answers: &mut [A], trace: impl Fn(&V, &R) -> A) {
    rays.iter().zip(answers).for_each(|(ray, answer)| *answer = trace(view, ray));
}

impl MeshRays for fixed::types::I16F16 {}

impl MeshRays for f32 {
    fn closest_hit(view: &MeshView<'_>, ray: &Ray) -> Option<Hit> {
        dispatch!(simd => trace(simd, view, ray, ()), plain => closest_hit_by_lane(view, ray, ()))
    }

    fn any_hit(view: &MeshView<'_>, ray: &Ray) -> bool {
        dispatch!(simd => trace(simd, view, ray, ()), plain => any_hit_by_lane(view, ray, ()))
    }

    fn closest_hits(view: &MeshView<'_>, rays: &[Ray], hits: &mut [Option<Hit>], scratch: &mut [u8]) {
        batch::trace::<_, false>(view, rays, hits, &mut [], scratch)
            .unwrap_or_else(|| one_at_a_time(view, rays, hits, Self::closest_hit));
    }

    fn any_hits(view: &MeshView<'_>, rays: &[Ray], hits: &mut [bool], scratch: &mut [u8]) {
        batch::trace::<_, false>(view, rays, hits, &mut [], scratch)
            .unwrap_or_else(|| one_at_a_time(view, rays, hits, Self::any_hit));
    }
}

/// Rays that note their near misses, for the meshes of a scene. These are not generic, so they are compiled once.
impl MeshView<'_> {
    pub(crate) fn closest_hit_noting(&self, ray: &Ray, notes: &mut NearMisses) -> Option<Hit> {
        dispatch!(simd => trace_noting(simd, self, ray, notes), plain => closest_hit_by_lane(self, ray, notes))
    }

    pub(crate) fn any_hit_noting(&self, ray: &Ray, notes: &mut NearMisses) -> bool {
        dispatch!(simd => trace_noting(simd, self, ray, notes), plain => any_hit_by_lane(self, ray, notes))
    }
}

/// Out of line, since a walk within a walk would run out of registers.
#[inline(never)]
pub(crate) fn trace_noting<I: Simd, A: Answer>(
    simd: I,
    view: &MeshView<'_>,
    ray: &Ray,
    notes: &mut NearMisses,
) -> A {
    simd.vectorize(
        #[inline(always)]
        || trace(simd, view, ray, notes),
    )
}

/// For a ray that is not [ordinary](slab::is_ordinary).
#[cold]
#[inline(never)]
pub(super) fn trace_by_lane<A: Answer>(view: &MeshView<'_>, ray: &Ray, lookout: impl Lookout<f32>) -> A {
    closest_hit_by_lane(view, ray, lookout).map_or(A::MISS, A::from_hit)
}

#[inline(always)]
fn trace<I: Simd, A: Answer>(simd: I, view: &MeshView<'_>, ray: &Ray, lookout: impl Lookout<f32>) -> A {
    // Matched once, so that the walk is compiled for each layout.
    match view.triangles {
        _ if !slab::is_ordinary(simd, ray) => trace_by_lane(view, ray, lookout),
        Triangles::Packed(words) => trace_in(simd, &view.hierarchy, &Triangles::Packed(words), ray, lookout),
        Triangles::Indexed(tags, mesh) => simd.vectorize(
            #[inline(always)]
            || trace_in(simd, &view.hierarchy, &Triangles::Indexed(tags, mesh), ray, lookout),
        ),
    }
}

#[inline(always)]
fn trace_in<I: Simd, A: Answer, L: Lookout<f32>>(
    simd: I,
    hierarchy: &Hierarchy<'_>,
    triangles: &Triangles<'_, f32>,
    ray: &Ray,
    mut lookout: L,
) -> A {
    let (mut nearest, probe) = (Nearest::within(ray.tmax), Slab::<I, false>::on(simd, ray));
    let [origin, direction] = each!(half in [0, 1] => f32x4::load_array_ref(simd, &ray.quads()[half]));
    let aim = aim_quads(origin, direction);
    let quads = each!(half in [0, 1] => aim[half].to_array());
    // In memory, each leaf loads what it needs into every lane at no cost, and the walk keeps its registers.
    let quads = core::hint::black_box(&quads);
    // No slope is above one.
    let [x, y, z] = lookout.reach();
    let width = 2.0 * x.greater(y).greater(z);
    let blocked = hierarchy.walk(
        &mut if L::IS_KEPT { probe.reaching(lookout.reach()) } else { probe },
        (),
        #[inline(always)]
        |probe, leaf, _| {
            let (aim, axes) = splat_aim(simd, quads);
            let Some(corners) = load(simd, triangles, leaf, axes) else {
                return ControlFlow::Continue(());
            };
            let sighting = aim.sight(corners);
            let weights = sighting.weights;
            let outside =
                if L::IS_KEPT { sighting.outside_by(f32x8::splat(simd, width)) } else { weights.outside() };
            let mut inside = !outside.to_bitmask() as u32 & used_lanes(leaf);
            if inside == 0 {
                return ControlFlow::Continue(());
            }
            let on_rim = inside & weights.not_within().to_bitmask() as u32;
            if L::IS_KEPT && on_rim != 0 {
                note_near_misses(&{ *triangles }, leaf, on_rim, ray, &mut lookout);
                inside &= weights.inside();
            }
            let limits = each!(t in [ray.tmin, nearest.t] => f32x8::splat(simd, t));
            let Meeting { crossing: Crossing { t, u, v }, hits, doubtful } =
                Meeting::new(&weights, inside, aim.speed, limits);
            if A::ANY && hits != 0 {
                return ControlFlow::Break(());
            }
            nearest.take(triangles, leaf, hits, Crossing { t: &t, u: &u, v: &v });
            if doubtful != 0 {
                nearest = nearest.settle(&{ *triangles }, leaf, doubtful, ray);
            }
            probe.set_tmax(nearest.t);
            if A::ANY && nearest.is_found() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    match blocked {
        Some(()) => A::BLOCKED,
        None if A::ANY => A::MISS,
        None => nearest.answer(triangles),
    }
}
