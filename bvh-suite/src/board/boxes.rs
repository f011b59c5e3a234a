//! The swarm's boxes in an editable tree.

use core::ops::ControlFlow;

use bvh_core::{
    Scalar, Tree,
    storage::{aligned, take_mut},
    tree::{self, Handle},
};

use super::{Board, Failure, Row, Scale, Swarm};

pub(super) fn run<S: Scalar>(
    board: &mut dyn Board,
    label: &str,
    scale: Scale,
    memory: &mut [u8],
) -> Result<(), Failure> {
    let mut memory = aligned(memory);
    let (bodies, case) = (scale.bodies.into(), format_args!("{label}"));
    let mut swarm = Swarm::<S>::new(scale, &mut memory)?;
    let handles: &mut [Handle] = take_mut(&mut memory, bodies).ok_or(Failure::TooLittleMemory)?;
    let (mut tree, bytes) = (Tree::lent(memory, bodies)?, tree::bytes(bodies));

    let mut row = Row::new(board);
    for ((id, bounds), handle) in swarm.boxes().zip(&mut *handles) {
        *handle = row.time(|| tree.insert(&bounds, id))?;
        row.answer(&[*handle]);
    }
    row.finish("insert", case, bytes, 0);

    let mut row = Row::new(board);
    for frame in Swarm::<S>::MOVES {
        swarm.go_to(frame);
        for ((_, bounds), &handle) in swarm.boxes().zip(&*handles) {
            row.time(|| tree.update(handle, &bounds))?;
        }
        tree.view().pairs(|a, b| {
            row.answer(&[a.value, b.value]);
            ControlFlow::<()>::Continue(())
        });
    }
    row.finish("move", case, bytes, 0);

    let mut row = Row::new(board);
    for (_, bounds) in swarm.boxes() {
        let (mut found, mut sum) = (0, 0_u32);
        row.time(|| {
            tree.view().overlapping(&bounds, |item| {
                (found, sum) = (found + 1, sum.rotate_left(8) ^ item.value);
                ControlFlow::<()>::Continue(())
            })
        });
        row.found(found);
        row.answer(&[sum]);
    }
    row.finish("overlapping boxes", case, bytes, 0);

    let mut row = Row::new(board);
    for &handle in &*handles {
        let value = row.time(|| tree.remove(handle))?;
        row.answer(&[value]);
    }
    row.finish("remove", case, bytes, 0);
    Ok(())
}
