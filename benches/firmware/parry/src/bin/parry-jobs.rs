//! The jobs whose code size is compared, through parry3d.
#![no_std]
#![no_main]

use core::hint::black_box;

use parry::BroadPhase;
use programs::jobs::Input;

fn run(_: &mut programs::machine::Machine) -> Option<()> {
    parry::start_heap();
    let Input { vertices, triangles, ray, boxes, .. } = Input::<f32>::unknown();
    black_box(parry::closest_hit(&parry::build(vertices, triangles)?, &ray));

    let boxes = || (0..).zip(black_box(boxes).iter().copied());
    let mut broad_phase = BroadPhase::new(boxes());
    broad_phase.refit(boxes());
    broad_phase.rebuild();
    black_box(broad_phase.pairs());
    Some(())
}

programs::main!(run);
