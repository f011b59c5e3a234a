//! Each query of a view against brute force.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, Error, I16F16, Meter, RanOut, Ray, Scalar, heapless,
    query::Volume,
    shape::{Plane, Sphere},
};
use bvh_physics::{Body, BroadPhase, Found, View, inline_broad_phase};

use crate::{
    cases::{cube, events, with_bodies},
    world::{Pairs, ordered},
};

const GO_ON: ControlFlow<()> = ControlFlow::Continue(());
const STOP: ControlFlow<()> = ControlFlow::Break(());

type Visit<'a, S> = &'a mut dyn FnMut(&Found<S>, S) -> ControlFlow<()>;

/// `bodies` are those that `view` should find, by handle.
pub fn check<S: Scalar>(view: &View<'_, S>, bodies: &[Found<S>], bounds: &Aabb<S>, direction: [S; 3]) {
    assert_eq!(Vec::from_iter(view.bodies()), bodies);
    let (origin, far) = (bounds.corners()[0], S::UNLIMITED);
    let (ray, sphere) = (Ray::new(origin, direction), Sphere::new(origin, S::ONE));
    let odd = |found: &Found<S>| found.body.value % 2 == 1;

    // The bodies that `cost` gives a value for, by that and then by handle.
    let sorted = |cost: &dyn Fn(&Aabb<S>) -> Option<S>| {
        let mut all =
            Vec::from_iter(bodies.iter().filter_map(|found| Some((*found, cost(&found.body.bounds)?))));
        all.sort_by(|a, b| a.1.partial_cmp(&b.1).unwrap());
        all
    };
    let passing = |test: &dyn Fn(&Aabb<S>) -> bool| sorted(&|other| test(other).then_some(S::ZERO));
    let first_odd = |all: &[(Found<S>, S)]| all.iter().find(|hit| odd(&hit.0)).copied();
    let finds = |expected: &[(Found<S>, S)], query: &dyn Fn(Visit<'_, S>) -> Option<()>| {
        let (mut found, mut visits) = (Vec::new(), 0);
        query(&mut |hit, t| {
            found.push((*hit, t));
            GO_ON
        });
        found.sort_by(|a, b| (a.1, a.0.handle).partial_cmp(&(b.1, b.0.handle)).unwrap());
        assert_eq!(found, expected);
        let broke = query(&mut |_, _| {
            visits += 1;
            STOP
        });
        assert_eq!((broke.is_some(), visits), (!expected.is_empty(), expected.len().min(1)));
    };

    let overlaps = |other: &Aabb<S>| other.overlaps(bounds);
    finds(&passing(&overlaps), &|visit| view.overlapping(bounds, |hit| visit(hit, S::ZERO)));
    finds(&passing(&overlaps), &|visit| view.traverse(overlaps, |hit| visit(hit, S::ZERO)));
    finds(&passing(&|other| sphere.touches_box(other)), &|visit| {
        view.overlapping(&sphere, |hit| visit(hit, S::ZERO))
    });

    let hits = sorted(&|other| other.entry(&ray));
    finds(&hits, &|visit| view.all_hits(&ray, visit));
    assert_eq!((view.closest_hit(&ray), view.any_hit(&ray)), (hits.first().copied(), !hits.is_empty()));
    assert_eq!(view.closest_hit_where(&ray, odd), first_odd(&hits));
    assert_eq!(view.any_hit_where(&ray, odd), first_odd(&hits).is_some());

    let hits = sorted(&|other| bounds.sweep(direction, far, other).unwrap());
    finds(&hits, &|visit| view.sweep_all(bounds, direction, far, visit).unwrap());
    assert_eq!(view.sweep(bounds, direction, far), Ok(hits.first().copied()));
    assert_eq!(view.sweep_where(bounds, direction, far, odd), Ok(first_odd(&hits)));

    for limit in [S::ONE, far] {
        let distance = |other: &Aabb<S>| Some(other.distance(origin)).filter(|&distance| distance <= limit);
        let of_odd = |found: &Found<S>| distance(&found.body.bounds).filter(|_| odd(found));
        let (near, mut found) = (sorted(&distance), heapless::Vec::<_, 5>::new());
        assert_eq!(view.nearest(origin, limit), near.first().copied());
        assert_eq!(view.nearest_where(origin, limit, odd), first_odd(&near));
        assert_eq!(view.nearest_with(origin, far, of_odd), first_odd(&near));
        assert_eq!(view.minimize(distance, of_odd), first_odd(&near));
        view.k_nearest(origin, limit, &mut found, |_| true);
        assert_eq!(found, near[..near.len().min(5)]);
        view.k_nearest_with(origin, limit, &mut found, of_odd);
        assert!(found.iter().eq(near.iter().filter(|hit| odd(&hit.0)).take(5)));
    }

    let mut pairs = Pairs::new();
    view.pairs(|a, b| {
        assert!(pairs.insert(ordered([a.body.value, b.body.value])));
        GO_ON
    });
    assert!(pairs == bvh_tests::oracle::pairs(&Vec::from_iter(bodies.iter().map(|found| found.body))));
    assert_eq!(view.pairs(|_, _| STOP).is_some(), !pairs.is_empty());
}

#[test]
fn invalid_queries_find_nothing_before_an_update_or_after() {
    let (mut phase, _) = with_bodies::<f32, _>([cube(0.0, 1.0); 2]);
    for _ in 0..2 {
        let view = phase.view();
        assert_eq!(view.nearest([f32::NAN; 3], 9.0).or(view.nearest([0.0; 3], -1.0)), None);
        assert_eq!(view.nearest_with([f32::INFINITY; 3], 9.0, |_| Some(0.0)), None);
        assert!(!view.any_hit(&Ray::new([0.0; 3], [f32::NAN; 3])));
        assert_eq!(view.sweep_all(&cube(1.0, 0.0), [1.0; 3], 1.0, |_, _| STOP), Err(Error::InvalidShape));
        assert_eq!(view.sweep_all(&cube(0.0, 1.0), [1.0; 3], -1.0, |_, _| STOP), Err(Error::InvalidMotion));
        assert_eq!(Meter::limit(0, |meter| view.metered(meter).pairs(|_, _| STOP)), Err(RanOut));
        let no_planes: &[Plane] = &[];
        assert_eq!(view.overlapping(no_planes, |_| STOP), Some(()));
        events(&mut phase);
    }
}

#[test]
fn the_nearest_body_is_found_beyond_the_fixed_range() {
    let (phase, [_, nearer]) = with_bodies::<I16F16, _>([cube(2000.0, 2001.0), cube(1000.0, 1001.0)]);
    let nearest = phase.view().nearest([I16F16::from_num(-30_000); 3], I16F16::MAX);
    assert_eq!(nearest.map(|(found, distance)| (found.handle, distance)), Some((nearer, I16F16::MAX)));
}

#[test]
fn the_list_of_pairs_stops_early_or_takes_a_plain_closure() {
    fn count(phase: &BroadPhase<impl bvh_core::storage::Storage>, count: &mut u32) {
        phase.pairs(|_| *count += 1)
    }
    let ((mut phase, _), mut visits) = (with_bodies::<f32, _>([cube(0.0, 1.0); 4]), 0);
    phase.pairs(|pair| panic!("{pair:?}"));
    events(&mut phase);
    count(&phase, &mut visits);
    assert_eq!((visits, phase.pairs(|_| GO_ON)), (6, None));
    let broke = phase.pairs(|_| {
        visits += 1;
        ControlFlow::Break(visits)
    });
    assert_eq!((broke, visits), (Some(7), 7));
}

#[test]
fn owners_and_views_print_a_summary() {
    let mut phase = <inline_broad_phase!(4, 8)>::default();
    phase.insert(&Body::new(cube(0.0, 1.0), 0)).unwrap();
    assert_eq!(format!("{phase:?}"), "BroadPhase { len: 1, capacity: 4, pair_capacity: 8, .. }");
    assert_eq!(format!("{:?}", phase.view()), "View { len: 1, filter: None, .. }");
}
