//! The broad phase against brute force.

mod cases;
mod growth;
mod one_shot;
mod queries;
mod rollback;
mod settings;
mod vetoes;
mod world;

use bvh_core::{I16F16, Scalar};
use bvh_physics::{BroadPhase, bytes, inline_broad_phase};
use world::World;

fn on_the_heap<S: Scalar>(bodies: usize, pairs: usize, seed: u64, moods: u32) {
    World::new(&mut BroadPhase::<_, S>::with_capacity(bodies, pairs), seed).run(moods);
}

#[test]
fn random_edits_match_brute_force_on_every_storage_and_scalar() {
    World::new(&mut <inline_broad_phase!(48, 256, I16F16)>::new(), 1).run(150);
    let mut memory = vec![0xa5; bytes(100, 300) + 1];
    World::new(&mut BroadPhase::<_, f32>::lent(&mut memory[1..], 100, 300).unwrap(), 2).run(100);
    for bodies in [0, 1, 2, 5, 17] {
        on_the_heap::<f32>(bodies, 10, 3, 30);
    }
    on_the_heap::<f32>(500, 2000, 4, 40);
    on_the_heap::<I16F16>(500, 2000, 5, 20);
}

#[test]
fn events_stay_exact_with_no_room_for_pairs() {
    on_the_heap::<f32>(250, 0, 6, 60);
    on_the_heap::<I16F16>(80, 0, 7, 60);
}
