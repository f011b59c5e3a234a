//! Margins, swept boxes, candidates and a shifted origin.

use std::ops::ControlFlow;

use bvh_core::{Aabb, Error, I16F16, Meter, RanOut};
use bvh_physics::{
    Change::{Begin, End},
    Pairing,
};

use crate::cases::{cube, events, with_bodies};

#[test]
fn a_margin_pairs_bodies_that_are_twice_that_apart() {
    let (mut phase, [a, b]) = with_bodies::<f32, _>([cube(0.0, 1.0), cube(5.0, 6.0)]);
    phase.set_margin(0.25).unwrap();
    phase.set_bounds(a, &cube(0.0, 1.0)).unwrap();
    for (at, expected) in [(1.51, None), (1.5, Some(Begin)), (1.0, None), (1.51, Some(End))] {
        phase.set_bounds(b, &cube(at, at + 1.0)).unwrap();
        assert_eq!(events(&mut phase), Vec::from_iter(expected.map(|change| (change, [0, 1]))), "{at}");
    }
}

#[test]
fn a_budget_also_covers_bodies_that_no_update_has_indexed() {
    let (phase, _) = with_bodies::<f32, _>([cube(0.0, 1.0); 3]);
    let ask =
        |meter: &Meter| phase.view().metered(meter).overlapping(&cube(5.0, 6.0), |_| ControlFlow::Break(()));
    assert_eq!((Meter::limit(2, ask), Meter::limit(3, ask)), (Err(RanOut), Ok(None)));
}

#[test]
fn a_swept_box_meets_a_wall_that_the_body_would_jump() {
    let wall = Aabb::new([5.0, -9.0, -9.0], [5.1, 9.0, 9.0]);
    let (mut phase, [bullet, _]) = with_bodies([cube(0.0, 0.1), wall]);
    phase.set_swept(bullet, &cube(0.0, 0.1), [10.0, 0.0, 0.0]).unwrap();
    assert_eq!(events(&mut phase), [(Begin, [0, 1])]);
    phase.set_swept(bullet, &cube(0.0, 0.1), [-10.0, 0.0, 0.0]).unwrap();
    assert_eq!(events(&mut phase), [(End, [0, 1])]);
}

#[test]
fn candidates_do_not_flicker() {
    for (pairing, expected) in [(Pairing::Exact, 100), (Pairing::Candidates, 1)] {
        let (mut phase, [_, top]) = with_bodies::<f32, _>([cube(0.0, 1.0), cube(9.0, 10.0)]);
        phase.set_pairing(pairing);
        let frame = |frame: usize| {
            let at = [0.999, 1.001][frame % 2];
            phase.set_bounds(top, &cube(at, at + 1.0)).unwrap();
            events(&mut phase).len()
        };
        assert_eq!((0..100).map(frame).sum::<usize>(), expected);
    }
}

#[test]
fn a_shifted_origin_moves_boxes_and_keeps_pairs() {
    let (mut phase, [a, _]) = with_bodies::<I16F16, _>([cube(900.0, 902.0), cube(901.0, 903.0)]);
    assert_eq!(events(&mut phase), [(Begin, [0, 1])]);
    assert!(matches!(phase.shift_origin([I16F16::MIN; 3]), Err(Error::InvalidBox { .. })));
    phase.shift_origin([I16F16::from_num(900); 3]).unwrap();
    assert_eq!(phase.view().get(a).unwrap().bounds, cube(0.0, 2.0));
    assert_eq!(events(&mut phase), []);
    phase.set_bounds(a, &cube(-2.0, 0.0)).unwrap();
    assert_eq!(events(&mut phase), [(End, [0, 1])]);
}
