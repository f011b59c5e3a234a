//! One `f32` ray against a mesh, with a node or a leaf in each step of the vectors.

use core::ops::ControlFlow;

use fearless_simd::{f32x4, f32x8, prelude::*};

use super::{
    answer::Answer,
    simd_leaf::{BestHit, LaneHits, load, record_near_misses, shear_quads, splat_shear},
};
use crate::{
    math::{
        Crossing, Number, Ray,
        float::{MissRecorder, NearMisses},
    },
    mesh::{
        triangles::{Lookup, Triangles},
        view::MeshView,
    },
    probe::{Scalar, Slab, is_ordinary},
    simd::{each, vectorize},
    walk::{Hierarchy, StepCounter},
};

/// Out of line, since a walk within a walk would run out of registers.
#[inline(never)]
pub(crate) fn trace_recording<I: Simd, A: Answer>(
    simd: I,
    view: &MeshView<'_>,
    ray: &Ray,
    near_misses: &mut NearMisses,
) -> A {
    vectorize!(simd, trace_ray(simd, view, ray, near_misses))
}

/// For a ray that is not [ordinary](is_ordinary).
#[cold]
#[inline(never)]
pub(super) fn trace_far<S: Scalar, A: Answer>(
    view: &MeshView<'_, S, impl StepCounter>,
    ray: &Ray<S>,
    recorder: impl MissRecorder<S>,
) -> A {
    view.trace_by_triangle(ray, recorder)
}

/// `S` is `f32`.
#[inline(always)]
pub(super) fn trace_ray<I: Simd, S: Scalar, A: Answer>(
    simd: I,
    view: &MeshView<'_, S, impl StepCounter>,
    given: &Ray<S>,
    recorder: impl MissRecorder<S> + MissRecorder<f32>,
) -> A {
    let ray = bytemuck::must_cast_ref(given);
    // Matched once, so that the walk is compiled for each layout.
    match view.triangles {
        _ if !is_ordinary(simd, ray) => trace_far(view, given, recorder),
        Triangles::Packed(words, _) => {
            trace_in(simd, &view.hierarchy, &Triangles::Packed(words, Lookup::Scan), ray, recorder)
        }
        Triangles::Indexed(tags, mesh) => {
            vectorize!(simd, trace_in(simd, &view.hierarchy, &Triangles::Indexed(tags, mesh), ray, recorder))
        }
    }
}

#[inline(always)]
fn trace_in<I: Simd, A: Answer, L: MissRecorder<f32>>(
    simd: I,
    hierarchy: &Hierarchy<'_>,
    triangles: &Triangles<'_>,
    ray: &Ray,
    mut recorder: L,
) -> A {
    let (mut nearest, probe) = (BestHit::within(ray.tmax), Slab::<I, false>::on(simd, ray));
    let [origin, direction] = each!(half in [0, 1] => f32x4::load_array_ref(simd, &ray.quads()[half]));
    let sheared = shear_quads(origin, direction);
    let quads = each!(half in [0, 1] => sheared[half].to_array());
    // In memory, each leaf loads what it needs into every lane at no cost, and the walk keeps its registers.
    let quads = core::hint::black_box(&quads);
    // No slope is above one.
    let [x, y, z] = recorder.reach();
    let width = 2.0 * x.greater(y).greater(z);
    let blocked = hierarchy.walk(
        &mut if L::IS_ACTIVE { probe.reaching(recorder.reach()) } else { probe },
        (),
        #[inline(always)]
        |probe, leaf, _| {
            let (sheared, axes) = splat_shear(simd, quads);
            let Some(corners) = load(simd, triangles, leaf, axes) else {
                return ControlFlow::Continue(());
            };
            let projected = sheared.project_triangle(corners);
            let weights = projected.weights;
            let outside = if L::IS_ACTIVE {
                projected.outside_by(f32x8::splat(simd, width))
            } else {
                weights.outside()
            };
            let mut inside = !outside.to_bitmask() as u32 & leaf.lanes();
            if inside == 0 {
                return ControlFlow::Continue(());
            }
            let on_edge = inside & weights.not_within().to_bitmask() as u32;
            if L::IS_ACTIVE && on_edge != 0 {
                record_near_misses(&{ *triangles }, leaf, on_edge, ray, &mut recorder);
                inside &= weights.inside();
            }
            let limits = each!(t in [ray.tmin, nearest.t] => f32x8::splat(simd, t));
            let LaneHits { crossing: Crossing { t, u, v }, hits, doubtful } =
                LaneHits::new(&weights, inside, sheared.direction_z, limits);
            if A::ANY && hits != 0 {
                return ControlFlow::Break(());
            }
            nearest.take(triangles, leaf, hits, Crossing { t: &t, u: &u, v: &v });
            if doubtful != 0 {
                nearest = nearest.retest(&{ *triangles }, leaf, doubtful, ray);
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
