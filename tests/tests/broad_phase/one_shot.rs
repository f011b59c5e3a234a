//! Pairs with no state.

use bvh_core::{Aabb, Error, I16F16, Scalar};
use bvh_physics::{find_pairs, find_pairs_between, scratch_bytes};
use bvh_suite::{Workload, WorkloadKind};

use crate::{cases::cube, world::converted};

fn brute_force<S: Scalar>(first: &[Aabb<S>], second: &[Aabb<S>]) -> Vec<[u32; 2]> {
    let all = (0..).zip(first).flat_map(|a| (0..).zip(second).map(move |b| (a, b)));
    all.filter(|((_, a), (_, b))| a.overlaps(b)).map(|((a, _), (b, _))| [a, b]).collect()
}

fn check<S: Scalar>(boxes: &[Aabb<S>]) {
    let (mut scratch, mut found) = (vec![0xa5; scratch_bytes(boxes.len()) + 1], Vec::new());
    find_pairs(boxes, &mut scratch[1..], |pair| found.push(pair)).unwrap();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(brute_force(boxes, boxes).into_iter().filter(|[a, b]| a < b)));
    for middle in [0, boxes.len() / 3, boxes.len()] {
        let ((first, second), mut found) = (boxes.split_at(middle), Vec::new());
        find_pairs_between(first, second, &mut scratch, |pair| found.push(pair)).unwrap();
        found.sort_unstable();
        assert_eq!(found, brute_force(first, second));
    }
}

#[test]
fn pairs_match_brute_force() {
    bvh_tests::on_every_level(|_| {
        for (kind, count) in
            WorkloadKind::STANDARD.into_iter().flat_map(|kind| [0, 1, 2, 9, 700].map(|n| (kind, n)))
        {
            let workload = Workload::new(kind, count, 3);
            let boxes: Vec<_> = (0..count).map(|id| workload.bounds(id, 5)).collect();
            check(&boxes);
            if kind != WorkloadKind::OpenWorld {
                check::<I16F16>(&Vec::from_iter(boxes.into_iter().map(converted)));
            }
        }
        check::<f32>(&[cube(0.0, 1.0); 200]);
        check::<f32>(&Vec::from_iter((1..200).map(|k| cube(-k as f32, k as f32))));
    });
}

#[test]
fn bad_boxes_and_short_scratch_are_refused() {
    let (boxes, needed) = ([cube::<f32>(0.0, 1.0), cube(1.0, 0.0)], scratch_bytes(1));
    assert_eq!(find_pairs(&boxes, &mut [0; scratch_bytes(2)], drop), Err(Error::InvalidBox { item: 1 }));
    assert_eq!(
        find_pairs(&boxes[..1], &mut vec![0; needed - 1], drop),
        Err(Error::ScratchTooSmall { needed })
    );
}
