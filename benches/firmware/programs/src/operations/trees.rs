//! The editable tree.

use core::hint::black_box;

use bvh_core::{Scalar, Tree, tree};

use super::{BOXES, cube, go_on, measure, ray};
use crate::{arena, machine::Machine};

pub(super) fn run<S: Scalar>(machine: &mut Machine) -> Option<()> {
    let memory = arena!([u8; tree::bytes(BOXES)] = [0; _]);
    let tree = &mut Tree::<_, S>::lent(memory, black_box(BOXES)).ok()?;
    let boxes: [_; BOXES] = core::array::from_fn(cube::<S>);
    let (bounds, ray) = (cube(21), ray());
    measure(machine, "edit tree build", || tree.build(black_box(&boxes)))?.ok()?;
    let handle = tree.view().item_at(black_box(5))?.handle;
    measure(machine, "edit remove", || tree.remove(handle))?.ok()?;
    let handle = measure(machine, "edit insert", || tree.insert(&bounds, 5))?.ok()?;
    measure(machine, "edit update", || tree.update(handle, &cube(63)))?.ok()?;
    measure(machine, "edit refit", || tree.refit(black_box(&boxes)))?.ok()?;
    measure(machine, "edit refit moved", || tree.refit_moved(black_box(&[(handle, bounds)])))?.ok()?;
    measure(machine, "edit rebuild", || tree.rebuild())?;
    measure(machine, "edit compact", || tree.compact())?;
    measure(machine, "edit validate", || tree.validate())?.ok()?;

    let view = black_box(tree.view());
    measure(machine, "query get", || view.get(handle))?.ok()?;
    measure(machine, "query overlapping boxes", || view.overlapping(&bounds, |item| go_on(item)))?;
    measure(machine, "query boxes along a ray", || view.all_hits(&ray, |item, t| go_on((item, t))))?;
    measure(machine, "query box sweep", || {
        view.sweep_where(&bounds, ray.direction, ray.tmax, |_| black_box(true))
    })?
    .ok()?;
    measure(machine, "query nearest box", || view.nearest(ray.origin, ray.tmax))?;
    measure(machine, "query steered boxes", || {
        view.minimize(|bounds| bounds.entry(&ray), |_| black_box(None))
    })?;
    measure(machine, "query closest box", || view.closest_hit_with(&ray, |_, _| black_box(Some(S::ONE))))?;
    measure(machine, "query pairs", || view.pairs(|a, b| go_on((a, b))))?;
    measure(machine, "query pairs of two", || view.pairs_with(black_box(&view), |a, b| go_on((a, b))))?;
    measure(machine, "edit clear", || tree.clear())
}
