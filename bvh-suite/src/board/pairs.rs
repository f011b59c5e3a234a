//! The swarm in the broad phase.

use bvh_core::{
    Scalar,
    storage::{aligned, take_mut},
};
use bvh_physics::{Body, BroadPhase, Change, Handle};

use super::{Board, Failure, Row, Scale, Swarm};

/// Measures whole frames: every body's move, and the update with its events.
pub(super) fn run<S: Scalar>(
    board: &mut dyn Board,
    label: &str,
    scale: Scale,
    memory: &mut [u8],
) -> Result<(), Failure> {
    let mut memory = aligned(memory);
    let mut swarm = Swarm::<S>::new(scale, &mut memory)?;
    let (bodies, pair_capacity) = (scale.bodies.into(), 5 * usize::from(scale.bodies));
    let handles: &mut [Handle] = take_mut(&mut memory, bodies).ok_or(Failure::TooLittleMemory)?;
    let mut phase = BroadPhase::lent(memory, bodies, pair_capacity)?;
    for ((id, bounds), handle) in swarm.boxes().zip(&mut *handles) {
        *handle = phase.insert(&Body::new(bounds, id))?;
    }
    let mut pairs = 0_u32;
    phase.update(|_| pairs += 1);

    let mut row = Row::new(board);
    for frame in 1..=Swarm::<S>::FRAMES {
        swarm.go_to(frame);
        let mut sum = 0_u32;
        row.time(|| {
            for ((_, bounds), &handle) in swarm.boxes().zip(&*handles) {
                phase.set_bounds(handle, &bounds)?;
            }
            phase.update(|event| {
                pairs = if event.change == Change::Begin { pairs + 1 } else { pairs - 1 };
                sum = sum.rotate_left(5) ^ event.values[0] << 16 ^ event.values[1];
            });
            Ok::<_, bvh_core::Error>(())
        })?;
        row.found(pairs);
        row.answer(&[pairs, sum]);
    }
    row.finish("pairs", format_args!("{label}"), bvh_physics::bytes(bodies, pair_capacity), 0);
    Ok(())
}
