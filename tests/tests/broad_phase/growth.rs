//! Growing at any moment changes no pair, veto, edit or setting.

use bvh_core::{Error, I16F16, Scalar, storage::Heap};
use bvh_physics::{Body, BroadPhase, Change::End, Handle, MAX_BODIES, MAX_PAIRS};
use bvh_suite::Random;

use crate::{
    cases::{cube, events, with_bodies},
    rollback::play,
    vetoes::{at, scatter},
    world::{World, listed},
};

fn sometimes_reserve<S: Scalar>(phase: &mut BroadPhase<Heap, S>, random: &mut Random) {
    if random.chance(0.02) && phase.capacity() < 600 {
        phase.reserve(phase.capacity() - phase.len() + 1, 0).unwrap();
    }
    if random.chance(0.02) && phase.pair_capacity() < 20_000 {
        phase.reserve(0, phase.pair_capacity() + 1).unwrap();
    }
}

#[test]
fn random_edits_match_brute_force_while_they_grow() {
    fn check<S: Scalar>(seed: u64) {
        let (grows_by_itself, has_vetoes) = (seed & 1 == 0, seed & 2 == 0);
        let mut phase = match grows_by_itself {
            true => BroadPhase::<Heap, S>::default(),
            false => BroadPhase::with_capacity(40, if has_vetoes { 1000 } else { 0 }),
        };
        let mut world = World::with_population(60, &mut phase, seed);
        (world.has_vetoes, world.asks_veto) = (has_vetoes, has_vetoes);
        if seed & 7 != 0 {
            world.interrupt = sometimes_reserve;
        }
        world.run(5);
    }
    for seed in 0..24 {
        check::<f32>(seed);
        check::<I16F16>(seed + 24);
    }
}

#[test]
fn every_veto_holds_through_each_width_of_the_table() {
    let (mut phase, mut handles) = (BroadPhase::<Heap>::default(), Vec::new());
    for bodies in [8, 256, 260, 65_536, 65_540] {
        let first = handles.len();
        let new = Vec::from_iter((first as u32..bodies).map(|body| Body::new(at(body / 4), body)));
        handles.resize(bodies as usize, Handle::NONE);
        phase.insert_all(&new, &mut handles[first..]).unwrap();
        assert_eq!(phase.update_with(|_| true, |event| panic!("{event:?}")), Ok(()));
        assert!(listed(&phase).is_empty() && phase.validate().is_ok());
    }
    scatter(&mut phase, &handles);
    assert_eq!(events(&mut phase), []);
}

/// Moves all bodies to the same place, since the pairs of bodies at rest need no room.
fn shake(phase: &mut BroadPhase<Heap>, handles: &[Handle], frame: u32) {
    handles.iter().for_each(|&handle| phase.set_bounds(handle, &at(1 + frame % 2)).unwrap());
}

#[test]
fn a_cache_that_wider_vetoes_squeeze_loses_no_end() {
    let (mut phase, mut ends) = (BroadPhase::<_, f32>::with_capacity(256, 48_000), 0);
    let handles = Vec::from_iter((0..256).map(|body| phase.insert(&Body::new(at(0), body)).unwrap()));
    for frame in 0..2 {
        shake(&mut phase, &handles, frame);
        phase.update_with(|pair| pair.contains(&0), drop).unwrap();
    }
    phase.reserve(1, 0).unwrap();
    scatter(&mut phase, &handles);
    phase.update(|event| ends += u32::from(event.change == End));
    assert_eq!((ends, phase.validate()), (255 * 254 / 2, Ok(())));
}

#[test]
fn room_for_pairs_grows_until_it_is_enough() {
    let mut phase = BroadPhase::<Heap>::default();
    let handles = Vec::from_iter((0..100).map(|body| phase.insert(&Body::new(at(0), body)).unwrap()));
    for frame in 0..20 {
        shake(&mut phase, &handles, frame);
        assert_eq!(events(&mut phase).len(), if frame == 0 { 4950 } else { 0 });
    }
    assert!((4950 - 2 * phase.capacity()..2 * 4950).contains(&phase.pair_capacity()), "{phase:?}");
}

#[test]
fn reserving_is_amortised_keeps_settings_and_has_limits() {
    let (mut phase, [a, _]) = with_bodies::<f32, _>([cube(0.0, 1.0); 2]);
    phase.set_margin(0.5).unwrap();
    let before = phase.clone();
    assert_eq!(phase.reserve(MAX_BODIES - 1, 99), Err(Error::Full { capacity: MAX_BODIES }));
    assert_eq!(phase.reserve(99, usize::MAX), Err(Error::Full { capacity: MAX_PAIRS }));
    assert_eq!(phase.reserve(0, 32), Ok(()));
    assert!(phase.snapshot() == before.snapshot());

    phase.reserve(1, 33).unwrap();
    assert_eq!((phase.capacity(), phase.pair_capacity()), (16, 64));
    assert_eq!(phase.restore(before.snapshot()), Err(Error::InvalidSnapshot));
    phase.set_bounds(a, &cube(2.0, 3.0)).unwrap();
    assert_eq!(phase.view().get(a).unwrap().bounds, cube(1.5, 3.5));
    let inserted = (0..).take_while(|&body| phase.insert(&Body::new(at(0), body)).is_ok());
    assert_eq!(inserted.count(), 14);
}

#[test]
fn a_refused_insert_does_not_grow() {
    let (mut phase, inverted) = (BroadPhase::<Heap>::default(), Body::new(cube(1.0, 0.0), 8));
    assert_eq!(phase.insert(&inverted), Err(Error::InvalidBox { item: 8 }));
    assert_eq!(phase.insert_all(&[inverted], &mut [Handle::NONE]), Err(Error::InvalidBox { item: 8 }));
    assert_eq!(phase.capacity(), 0);
}

#[test]
fn a_growing_phase_goes_back_to_before_it_grew_and_replays_alike() {
    let (mut phase, handles) = (BroadPhase::<Heap>::default(), &mut Vec::new());
    let empty = phase.snapshot().to_vec();
    let start = play(&mut phase, handles, 0..20);
    let early = phase.snapshot().to_vec();
    let rest = play(&mut phase, handles, 20..160);
    phase.reserve(1000, 10_000).unwrap();

    let (late, mut damaged) = (phase.snapshot().to_vec(), early.clone());
    damaged[64..192].fill(0x7f);
    let mut fixed = BroadPhase::<Heap, I16F16>::default();
    play(&mut fixed, &mut Vec::new(), 0..2);
    for foreign in
        [&damaged, &[&[0], &damaged[..]].concat()[1..], &early[..early.len() - 8], fixed.snapshot(), &[]]
    {
        assert_eq!(phase.restore(foreign), Err(Error::InvalidSnapshot));
        assert!(phase.snapshot() == late);
    }
    phase.restore(&early).unwrap();
    assert_eq!(play(&mut phase, handles, 20..160), rest);
    phase.restore(&empty).unwrap();
    assert_eq!(play(&mut phase, &mut Vec::new(), 0..20), start);
}
