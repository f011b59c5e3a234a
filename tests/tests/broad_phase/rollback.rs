//! The same calls give the same events in the same order.

use std::ops::Range;

use bvh_core::{
    Error, I16F16, Scalar,
    storage::{Heap, Storage},
};
use bvh_physics::{Body, BroadPhase, Handle, bytes};
use bvh_suite::{Workload, WorkloadKind};

use crate::world::converted;

const BODIES: u32 = 200;
/// What x86-64 gives, so that other targets compare with it. A change of tuning may change it.
const HASH: u64 = 10_951_890_284_064_488_985;

/// Plays frames of a swarm, and gives a hash of their events in order.
pub fn play<S: Scalar>(
    phase: &mut BroadPhase<impl Storage, S>,
    handles: &mut Vec<Handle>,
    frames: Range<u32>,
) -> u64 {
    let (workload, mut hash) = (Workload::new(WorkloadKind::Swarm, BODIES, 1), 0_u64);
    for frame in frames {
        for id in 0..BODIES {
            // Ten times as fast for a while, so that the broad phase changes its ways.
            let bounds = converted(workload.bounds(id, frame + 9 * (frame.clamp(100, 150) - 100)));
            match handles.get(id as usize) {
                Some(&handle) => phase.set_bounds(handle, &bounds).unwrap(),
                None => handles.push(phase.insert(&Body::new(bounds, id)).unwrap()),
            }
        }
        phase.update(|event| {
            for word in [frame, event.change as u32, event.values[0], event.values[1]] {
                hash = (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01b3).rotate_left(7);
            }
        });
    }
    hash
}

fn replayed<S: Scalar>() -> u64 {
    let (mut phase, handles) = (BroadPhase::<_, S>::with_capacity(BODIES as usize, 900), &mut Vec::new());
    play(&mut phase, handles, 0..50);
    let snapshot = phase.snapshot().to_vec();
    let hash = play(&mut phase, handles, 50..300);

    phase.restore(&snapshot).unwrap();
    assert_eq!(play(&mut phase, handles, 50..300), hash);
    let mut memory = vec![0xa5; bytes(BODIES as usize, 900)];
    let mut other = BroadPhase::<_, S>::lent(&mut memory, BODIES as usize, 900).unwrap();
    other.restore(&snapshot).unwrap();
    assert_eq!(play(&mut other, handles, 50..300), hash);
    assert!(other.snapshot() == phase.snapshot());
    hash
}

#[test]
fn a_snapshot_replays_alike_on_every_target_and_level() {
    bvh_tests::on_every_level(|level| {
        assert_eq!([replayed::<f32>(), replayed::<I16F16>()], [HASH; 2], "{level:?}")
    });
}

#[test]
fn a_foreign_or_damaged_snapshot_is_refused_and_changes_nothing() {
    fn played<S: Scalar>(bodies: usize, pairs: usize) -> BroadPhase<Heap, S> {
        let mut phase = BroadPhase::with_capacity(bodies, pairs);
        play(&mut phase, &mut Vec::new(), 0..3);
        phase
    }
    let mut phase = played::<f32>(200, 904);
    let own = phase.snapshot().to_vec();
    let swapped: Vec<u8> = own.chunks(2).flat_map(|pair| [pair[1], pair[0]]).collect();
    let mut damaged = own.clone();
    damaged[64..192].fill(0x7f);
    for foreign in [played::<I16F16>(200, 904).snapshot(), &swapped, &damaged] {
        assert_eq!(phase.restore(foreign), Err(Error::InvalidSnapshot));
        assert!(phase.snapshot() == own);
    }
    // With no body in it, the margin is all that has a scalar.
    let mut empty = BroadPhase::<_, I16F16>::with_capacity(200, 904);
    empty.set_margin(I16F16::ONE).unwrap();
    assert_eq!(phase.restore(empty.snapshot()), Err(Error::InvalidSnapshot));

    assert_eq!(phase.restore(&[&[0], &damaged[..]].concat()[1..]), Err(Error::InvalidSnapshot));
    assert_eq!((phase.len(), phase.validate()), (0, Ok(())));
    for offset in 0..16 {
        assert_eq!(phase.restore(&[&[0; 16][..offset], &own].concat()[offset..]), Ok(()));
    }
    assert!(phase.snapshot() == own);
}
