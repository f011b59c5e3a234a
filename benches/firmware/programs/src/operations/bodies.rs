//! The broad phase.

use core::{array::from_fn, hint::black_box};

use bvh_core::{Scalar, shape::Sphere};
use bvh_physics::{Body, BroadPhase, Filter, Handle, Kind, Pairing, bytes, find_pairs, find_pairs_between};

use super::{BOXES, cube, go_on, measure, point, ray};
use crate::{arena, machine::Machine};

const BYTES: usize = bytes(BOXES, 1024);

pub(super) fn run<S: Scalar>(machine: &mut Machine) -> Option<()> {
    let (memory, saved) = (arena!([u8; BYTES] = [0; _]), arena!([u8; BYTES] = [0; _]));
    let boxes: [_; BOXES] = from_fn(cube::<S>);
    let (boxes, note) = (black_box(&boxes[..]), |pair: [u32; 2]| _ = go_on(pair));
    measure(machine, "edit find pairs", || find_pairs(boxes, memory, note))?.ok()?;
    measure(machine, "edit find pairs between", || {
        find_pairs_between(boxes, boxes.get(..9).unwrap_or_default(), memory, note)
    })?
    .ok()?;

    let phase = &mut BroadPhase::<_, S>::lent(memory, black_box(BOXES), black_box(1024)).ok()?;
    let (bodies, mut handles) =
        (from_fn::<_, BOXES, _>(|at| Body::new(cube(at), at as u32)), [Handle::default(); BOXES]);
    measure(machine, "edit insert bodies", || phase.insert_all(black_box(&bodies), &mut handles))?.ok()?;
    // Moves of every length, so that every kind of update is reached.
    for frame in 0..24 {
        for (at, &handle) in handles.iter().enumerate().filter(|(at, _)| at % 8 <= frame / 3) {
            phase.set_bounds(handle, &cube((at + frame) % BOXES)).ok()?;
        }
        let veto = |_| black_box(false);
        measure(machine, "edit broad phase update", || phase.update_with(veto, |event| _ = go_on(event)))?
            .ok()?;
    }
    let ([first, second, ..], bounds, ray) = (handles, cube(21), ray());
    measure(machine, "edit remove body", || phase.remove(first))?.ok()?;
    measure(machine, "edit insert body", || phase.insert(&Body::new(bounds, 5)))?.ok()?;
    measure(machine, "edit move body", || phase.set_bounds(second, &bounds))?.ok()?;
    measure(machine, "edit sweep body", || phase.set_swept(second, &bounds, ray.direction))?.ok()?;
    measure(machine, "edit filter", || phase.set_filter(second, black_box(Filter::ALL)))?.ok()?;
    measure(machine, "edit kind", || phase.set_kind(second, black_box(Kind::Asleep)))?.ok()?;
    measure(machine, "edit shift origin", || phase.shift_origin(point([1, 0, 0])))?.ok()?;
    phase.set_margin(black_box(S::ZERO)).ok()?;
    phase.set_pairing(black_box(Pairing::Exact));
    phase.set_upkeep_budget(black_box(16));
    measure(machine, "edit broad phase update", || phase.update(|event| _ = go_on(event)))?;
    measure(machine, "edit list pairs", || phase.pairs(note))?;
    let saved = saved.get_mut(..phase.snapshot().len())?;
    saved.iter_mut().zip(phase.snapshot()).for_each(|(copy, byte)| *copy = *byte);
    measure(machine, "edit restore", || phase.restore(saved))?.ok()?;
    measure(machine, "edit validate bodies", || phase.validate())?.ok()?;

    let (view, sphere) =
        (phase.view().filtered(black_box(Filter::ALL)), black_box(Sphere::new(ray.origin, S::ONE)));
    measure(machine, "query body", || view.get(second))?.ok()?;
    measure(machine, "query bodies in a box", || view.overlapping(&bounds, |found| go_on(found)))?;
    measure(machine, "query bodies in a sphere", || view.overlapping(&sphere, |found| go_on(found)))?;
    measure(machine, "query closest body", || view.closest_hit(&ray))?;
    measure(machine, "query bodies along a ray", || view.all_hits(&ray, |found, t| go_on((found, t))))?;
    measure(machine, "query any body", || view.any_hit(&ray))?;
    measure(machine, "query nearest body", || view.nearest(ray.origin, ray.tmax))?;
    measure(machine, "query pairs of bodies", || view.pairs(|a, b| go_on((a, b))))?;
    measure(machine, "query traverse bodies", || view.traverse(|_| black_box(true), |found| go_on(found)))?;
    measure(machine, "query minimize bodies", || {
        view.minimize(|_| black_box(Some(S::ZERO)), |_| black_box(Some(S::ONE)))
    })?;
    measure(machine, "query all of a sweep among bodies", || {
        view.sweep_all(&bounds, ray.direction, ray.tmax, |found, t| go_on((found, t)))
    })?
    .ok()?;
    measure(machine, "query sweep among bodies", || view.sweep(&bounds, ray.direction, ray.tmax))?
        .ok()
        .map(drop)
}
