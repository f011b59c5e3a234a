//! A veto holds for as many pairs as the broad phase was sized for.

use bvh_core::{Aabb, storage::Storage};
use bvh_physics::{Body, BroadPhase, Handle, TooManyVetoes, inline_broad_phase};

use crate::world::{Pairs, World, follow, listed};

pub fn at(x: u32) -> Aabb {
    Aabb::new([2.0 * x as f32, 0.0, 0.0], [2.0 * x as f32 + 1.0, 1.0, 1.0])
}

/// Fills `phase` with groups of four equal boxes, which are six pairs each.
fn in_fours(phase: &mut BroadPhase<impl Storage>) -> Vec<Handle> {
    (0..phase.capacity() as u32).map(|body| phase.insert(&Body::new(at(body / 4), body)).unwrap()).collect()
}

pub fn scatter(phase: &mut BroadPhase<impl Storage>, handles: &[Handle]) {
    handles.iter().zip(0..).for_each(|(&handle, x)| phase.set_bounds(handle, &at(x)).unwrap());
}

fn all_hold(phase: &mut BroadPhase<impl Storage>) {
    let handles = in_fours(phase);
    assert_eq!(phase.update_with(|_| true, |event| panic!("{event:?}")), Ok(()));
    assert!(listed(phase).is_empty());
    scatter(phase, &handles);
    assert_eq!(phase.update_with(|_| true, |event| panic!("{event:?}")), Ok(()));
}

#[test]
fn every_pair_that_there_is_room_for_can_be_vetoed() {
    all_hold(&mut <inline_broad_phase!(48, 256)>::new());
    // On both sides of each width that a body's number is stored in.
    for bodies in [4, 48, 256, 260, 65_536, 65_540] {
        all_hold(&mut BroadPhase::with_capacity(bodies, bodies / 4 * 6));
    }
}

#[test]
fn one_veto_too_many_is_an_error_and_events_still_balance() {
    let (mut phase, mut pairs) = (BroadPhase::with_capacity(48, 64), Pairs::new());
    let handles = in_fours(&mut phase);
    let outcome = phase.update_with(|_| true, |event| follow(&mut pairs, event));
    assert_eq!((outcome, pairs.len()), (Err(TooManyVetoes { needed: 72 }), 8));
    scatter(&mut phase, &handles);
    assert_eq!(phase.update_with(|_| true, |event| follow(&mut pairs, event)), Ok(()));
    assert!(pairs.is_empty());
}

#[test]
fn vetoed_pairs_have_no_events() {
    let mut phase = BroadPhase::<_, f32>::with_capacity(120, 3000);
    let mut world = World::new(&mut phase, 8);
    (world.has_vetoes, world.asks_veto) = (true, true);
    world.run(100);
}

#[test]
fn the_first_veto_may_come_at_any_time() {
    for seed in 0..12 {
        let mut phase = BroadPhase::<_, f32>::with_capacity(300, 600);
        let mut world = World::new(&mut phase, seed);
        world.run(2);
        world.asks_veto = true;
        world.run(2);
    }
}
