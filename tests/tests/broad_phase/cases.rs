//! Small inputs of the kinds that break broad phases, on both scalars.

use bvh_core::{Aabb, Error, I16F16, Ray, Scalar, Vec3, storage::Heap};
use bvh_physics::{
    Body, BroadPhase,
    Change::{self, Begin, End},
    Filter, Handle, Kind, bytes,
};

use crate::world::{Pairs, converted, follow, listed, ordered, point};

pub fn cube<S: Scalar>(min: f32, max: f32) -> Aabb<S> {
    converted(Aabb::new([min; 3], [max; 3]))
}

/// A broad phase of bodies whose values are their positions.
pub fn with_bodies<S: Scalar, const N: usize>(boxes: [Aabb<S>; N]) -> (BroadPhase<Heap, S>, [Handle; N]) {
    let (mut phase, mut handles) = (BroadPhase::with_capacity(N, 32), [Handle::default(); N]);
    let bodies: Vec<_> = (0..).zip(boxes).map(|(value, bounds)| Body::new(bounds, value)).collect();
    phase.insert_all(&bodies, &mut handles).unwrap();
    (phase, handles)
}

pub fn events<S: Scalar>(phase: &mut BroadPhase<Heap, S>) -> Vec<(Change, [u32; 2])> {
    let mut events = Vec::new();
    phase.update(|event| events.push((event.change, ordered(event.values))));
    events
}

macro_rules! on_both_scalars {
    ($(fn $name:ident<S>() $body:block)*) => {$(
        #[test]
        fn $name() {
            fn check<S: Scalar>() $body
            bvh_tests::on_every_level(|_| {
                check::<f32>();
                check::<I16F16>();
            });
        }
    )*};
}

on_both_scalars! {
    fn filters_and_kinds_change_pairs_at_rest<S>() {
        let (mut phase, [a, b]) = with_bodies::<S, _>([cube(0.0, 2.0), cube(1.0, 3.0)]);
        let steps = [vec![], vec![(Begin, [0, 1])], vec![(End, [0, 1])]];
        for (filter, expected) in [Filter::NONE, Filter::ALL, Filter::NONE].into_iter().zip(&steps) {
            phase.set_filter(a, filter).unwrap();
            assert_eq!(&events(&mut phase), expected);
        }
        phase.set_filter(a, Filter::ALL).unwrap();
        phase.set_kind(b, Kind::Static).unwrap();
        for (kind, expected) in [Kind::Static, Kind::Dynamic, Kind::Static].into_iter().zip(&steps) {
            phase.set_kind(a, kind).unwrap();
            assert_eq!(&events(&mut phase), expected);
        }
    }

    fn events_balance_through_slot_reuse_sleep_and_removal<S>() {
        let (mut phase, [a, b]) = with_bodies::<S, _>([cube(0.0, 2.0), cube(1.0, 3.0)]);
        assert_eq!(events(&mut phase), [(Begin, [0, 1])]);
        phase.remove(b).unwrap();
        let c = phase.insert(&Body::new(cube(1.0, 3.0), 2)).unwrap();
        assert_eq!((c.index(), phase.remove(b)), (b.index(), Err(Error::StaleHandle)));
        assert_eq!(events(&mut phase), [(End, [0, 1]), (Begin, [0, 2])]);
        [a, c].into_iter().for_each(|body| phase.set_kind(body, Kind::Asleep).unwrap());
        assert_eq!(events(&mut phase), []);
        assert_eq!([phase.remove(a), phase.remove(c)], [Ok(0), Ok(2)]);
        assert_eq!(events(&mut phase), [(End, [0, 2])]);
    }

    fn queries_see_edits_at_once<S>() {
        let (mut phase, [a, _]) = with_bodies::<S, _>([cube(0.0, 1.0), cube(50.0, 51.0)]);
        let ray = Ray::new(point::<S>(Vec3::new(-1.0, 0.5, 0.5)), point(Vec3::X));
        let first = |phase: &BroadPhase<Heap, S>| phase.view().closest_hit(&ray).map(|(hit, t)| (hit.handle, t));
        assert_eq!(first(&phase), Some((a, S::ONE)));
        assert_eq!(events(&mut phase), []);
        phase.set_bounds(a, &cube(51.0, 52.0)).unwrap();
        assert_eq!(first(&phase), None);
        assert_eq!(events(&mut phase), [(Begin, [0, 1])]);
    }

    fn more_pairs_than_there_is_room_for_are_all_reported<S>() {
        let ((mut phase, handles), mut pairs) = (with_bodies::<S, 10>([cube(0.0, 1.0); _]), Pairs::new());
        phase.update(|event| follow(&mut pairs, event));
        assert_eq!(pairs.len(), 45);
        handles[..2].iter().for_each(|&handle| _ = phase.remove(handle).unwrap());
        phase.update(|event| follow(&mut pairs, event));
        assert_eq!((pairs.len(), &pairs), (28, &listed(&phase)));
    }

    fn refused_edits_change_nothing<S>() {
        let (mut phase, [a, b]) = with_bodies::<S, _>([cube(0.0, 2.0), cube(1.0, 3.0)]);
        let (fine, inverted) = (Body::new(cube(0.0, 1.0), 7), Body::new(cube(1.0, 0.0), 8));
        assert_eq!(phase.insert(&fine), Err(Error::Full { capacity: 2 }));
        phase.remove(b).unwrap();
        let before = phase.snapshot().to_vec();
        assert_eq!(phase.insert(&inverted), Err(Error::InvalidBox { item: 8 }));
        assert_eq!(phase.insert_all(&[inverted], &mut [a]), Err(Error::InvalidBox { item: 8 }));
        assert_eq!(phase.insert_all(&[fine; 2], &mut [a; 2]), Err(Error::Full { capacity: 2 }));
        assert_eq!(phase.insert_all(&[fine], &mut []), Err(Error::OutputTooShort { needed: 1 }));
        assert_eq!(phase.set_bounds(a, &inverted.bounds), Err(Error::InvalidBox { item: 0 }));
        assert_eq!(phase.set_bounds(b, &fine.bounds), Err(Error::StaleHandle));
        assert_eq!(phase.set_kind(Handle::default(), Kind::Static), Err(Error::StaleHandle));
        assert_eq!(phase.set_margin(S::MIN), Err(Error::InvalidShape));
        assert_eq!(phase.restore(&before[1..]), Err(Error::InvalidSnapshot));
        assert!(phase.snapshot() == before);
    }
}

#[test]
fn a_nan_is_refused() {
    let (mut phase, [a]) = with_bodies([cube(0.0, 1.0)]);
    for corner in 0..6 {
        let mut corners = cube::<f32>(0.0, 1.0).corners();
        corners.as_flattened_mut()[corner] = f32::NAN;
        assert_eq!(
            phase.set_bounds(a, &Aabb::new(corners[0], corners[1])),
            Err(Error::InvalidBox { item: 0 })
        );
        assert_eq!(events(&mut phase), []);
    }
    assert!(phase.shift_origin([f32::NAN; 3]).is_err());
    assert!(phase.set_swept(a, &cube(0.0, 1.0), [0.0, f32::NAN, 0.0]).is_err());
    assert_eq!(phase.view().get(a).unwrap().bounds, cube(0.0, 1.0));
}

#[test]
fn a_huge_ground_pairs_with_what_touches_it() {
    let ground = Aabb::new([-3e38; 3], [3e38, 0.0, 3e38]);
    let (mut phase, _) = with_bodies([ground, cube(0.0, 1.0), cube(1.0, 2.0), cube(5.0, 6.0)]);
    events(&mut phase);
    assert_eq!(listed(&phase), [[0, 1], [1, 2]].into());
}

#[test]
fn a_handle_stays_stale_however_often_its_slot_is_reused() {
    let (mut phase, [first]) = with_bodies::<f32, _>([cube(0.0, 1.0)]);
    let mut handle = first;
    for value in 0..70_000 {
        phase.remove(handle).unwrap();
        handle = phase.insert(&Body::new(cube(0.0, 1.0), value)).unwrap();
        assert_eq!(phase.remove(first), Err(Error::StaleHandle));
    }
}

#[test]
fn memory_keeps_to_its_floor() {
    assert!(bytes(10_000, 0) <= 200 * 10_000);
    assert!(bytes(10_000, 50_000) - bytes(10_000, 0) <= 8 * 50_000 + 128);
    let refusal = BroadPhase::<_, f32>::lent(&mut [0; 64], 100, 100).err();
    assert_eq!(refusal, Some(Error::StorageTooSmall { needed: bytes(100, 100) }));
}
