//! Closest points.

use bvh_core::{MeshView, Vec3, query::Nearest};

use crate::{
    oracle::Hull,
    world::{World, agreed, magnitude},
};

fn five_nearest(view: &MeshView<'_>, point: Vec3, limit: f32, accept: fn(u32) -> bool) -> Vec<Nearest> {
    let mut found = heapless::Vec::<_, 5>::new();
    view.k_nearest(point, limit, &mut found, accept);
    assert_eq!(view.nearest_where(point, limit, accept), found.first().copied());
    found.to_vec()
}

#[test]
fn the_nearest_triangles_match_the_oracle() {
    let filters: [fn(u32) -> bool; 3] = [|_| true, |_| true, |triangle| triangle % 3 == 1];
    for mut world in World::all() {
        let mut query = |round: usize| {
            (world.point(), if round % 4 == 3 { world.length() } else { f32::INFINITY }, filters[round % 3])
        };
        let queries: Vec<_> = (0..40).map(&mut query).collect();
        let answers = agreed(&world.model, |view| {
            queries.iter().map(|&(point, limit, accept)| five_nearest(view, point, limit, accept)).collect()
        });
        for (&(point, limit, accept), found) in queries.iter().zip(answers) {
            let from = Hull::of(&[point]);
            let horizon: f64 = found.get(4).map_or(limit, |last| last.distance).into();
            assert!(found.is_sorted_by_key(|nearest| nearest.distance));
            for (number, triangle) in (0..).zip(&world.triangles) {
                let tolerance = |distance: f64| distance * 1e-7 + magnitude(triangle) * 1e-11;
                if let Some(nearest) = found.iter().find(|nearest| nearest.triangle == number) {
                    let distance = from.gap(triangle);
                    assert!(accept(number) && nearest.distance <= limit);
                    assert!(
                        (distance - f64::from(nearest.distance)).abs() <= tolerance(distance),
                        "{point} {triangle:?}"
                    );
                    let rounding = magnitude(&[nearest.point]) * 2e-7 + tolerance(distance);
                    assert!(Hull::of(&[nearest.point]).gap(triangle) <= rounding);
                    assert!((from.gap(&[nearest.point]) - distance).abs() <= rounding);
                } else if accept(number) && from.least_gap(triangle) <= horizon {
                    let distance = from.gap(triangle);
                    assert!(distance + tolerance(distance) >= horizon, "{point} missed {triangle:?}");
                }
            }
        }
    }
}

#[test]
fn triangles_that_share_the_closest_point_tie_to_the_lowest() {
    let mut ties = 0;
    for mut world in World::all().into_iter().take(4) {
        let points: Vec<_> = (0..150).map(|_| world.point()).collect();
        let answers =
            agreed(&world.model, |view| points.iter().map(|&p| view.nearest(p, f32::INFINITY)).collect());
        for (point, nearest) in points.into_iter().zip(answers) {
            let (nearest, from) = (nearest.unwrap(), Hull::of(&[point]));
            let distance = from.gap(&world.triangles[nearest.triangle as usize]);
            let is_as_near = |triangle: &&[Vec3; 3]| {
                from.least_gap(*triangle) <= distance && from.gap(*triangle) <= distance * (1.0 + 1e-15)
            };
            let (lower, higher) = world.triangles.split_at(nearest.triangle as usize);
            assert_eq!(lower.iter().find(is_as_near), None, "{point} {nearest:?}");
            ties += higher[1..].iter().filter(is_as_near).count();
        }
    }
    assert!(ties > 300, "{ties}");
}
