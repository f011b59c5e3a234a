//! Hard rays against one mesh, in both scalars.

use bvh_core::{
    Hit, I16F16, Mesh, MeshTree, Ray, Scalar, Vec3,
    glam::{DVec3, Quat},
    mesh::BATCH_SCRATCH_BYTES,
};
use bvh_suite::{MeshKind, Random};

use super::{Tally, options, power_of_two};
use crate::{
    Model, exactly, hard_rays, on_every_level,
    oracle::{Line, Sieve, Sighting, Unculled, exact},
};

/// Traces `runs` runs of 64 rays on each level, in `f32`.
pub fn float_round(seed: u64, runs: usize, tally: &mut Tally) {
    let mut random = Random::keyed(seed, 1);
    let size = power_of_two(&mut random, -20, 20);
    let shift = if random.chance(0.5) { 0.0 } else { size * power_of_two(&mut random, 0, 16) };
    let model = scene(&mut random, size, shift);
    let unculled = Unculled::new(&model);
    round(&model, &mut random, runs, tally, Some, |ray, candidates, hit| {
        let expected = unculled.closest_hit(candidates.iter().map(|candidate| candidate.0), ray);
        assert_eq!(hit, expected, "{ray:?}");
        assert!(is_plausible(ray, candidates, hit), "{ray:?} cannot give {hit:?}");
    });
}

/// Traces `runs` runs of 64 rays on each level, in Q16.16.
pub fn fixed_round(seed: u64, runs: usize, tally: &mut Tally) {
    let mut random = Random::keyed(seed, 2);
    let size = power_of_two(&mut random, -10, 10);
    let shift = if random.chance(0.5) { 0.0 } else { power_of_two(&mut random, 0, 10) };
    let held = |point: Vec3| point.to_array().map(|value| I16F16::from_num(value.clamp(-1024.0, 1024.0)));
    let model = scene(&mut random, size, shift).mapped(|vertex| held(vertex).map(I16F16::to_num).into());
    let corners: Vec<_> = model.corners().map(|corners| corners.map(held)).collect();
    let convert = |ray: Ray| {
        // Only a power of two keeps the aim. The longest component lands between 2⁻¹⁰ and 2¹⁵.
        let exponent = Some(ray.direction.abs().max_element().log2().floor()).filter(|it| it.is_finite())?;
        let stretch = (exponent.rem_euclid(25.0) - 10.0 - exponent).exp2();
        let limit = |t: f32| I16F16::saturating_from_num((t / stretch).clamp(-1e6, 1e6));
        let direction = (ray.direction * stretch).to_array().map(I16F16::saturating_from_num);
        Some(Ray::new(held(ray.origin), direction).between(limit(ray.tmin), limit(ray.tmax)))
    };
    round(&model, &mut random, runs, tally, convert, |ray, candidates, hit| {
        let triangles = candidates.iter().map(|&(triangle, _)| (triangle, corners[triangle as usize]));
        let expected = exact::closest_hit(triangles, ray).map(|hit| (hit.triangle, hit.t));
        assert_eq!(hit.map(|hit| (hit.triangle, hit.t.to_bits())), expected, "{ray:?}");
    });
}

/// `judge` gets each ray, the triangles that it does not surely miss, and the library's answer.
fn round<S: Scalar>(
    model: &Model,
    random: &mut Random,
    runs: usize,
    tally: &mut Tally,
    convert: impl Fn(Ray) -> Option<Ray<S>>,
    judge: impl Fn(&Ray<S>, &[(u32, Sighting)], Option<Hit<S>>),
) {
    let vertices: Vec<[S; 3]> =
        model.vertices.iter().map(|vertex| vertex.to_array().map(|x| S::from_f32(x).unwrap())).collect();
    let mesh = Mesh::new(&vertices, &model.triangles).unwrap();
    let tree = MeshTree::from_mesh(&mesh, &options(random)).unwrap();
    let view = tree.view(&mesh).unwrap();
    assert_eq!(view.validate(), Ok(()));
    let corners: Vec<_> = model.corners().map(|corners| corners.map(|corner| corner.as_dvec3())).collect();
    let (sieve, mut candidates, mut scratch) =
        (Sieve::new(&corners), Vec::new(), vec![0xa5; BATCH_SCRATCH_BYTES]);
    on_every_level(|_| {
        let distance = power_of_two(random, -2, 9);
        let rays = hard_rays(model, random, distance, runs).into_iter().filter_map(&convert);
        let rays: Vec<_> = rays.filter(Ray::is_valid).collect();
        let (mut closest, mut any) = (vec![None; rays.len()], vec![false; rays.len()]);
        if random.chance(0.5) {
            view.closest_hits(&rays, &mut closest, &mut scratch).unwrap();
            view.any_hits(&rays, &mut any, &mut scratch).unwrap();
        } else {
            (closest, any) = rays.iter().map(|ray| (view.closest_hit(ray), view.any_hit(ray))).unzip();
        }
        for ((ray, hit), any) in rays.iter().zip(closest).zip(any) {
            let [origin, direction] = [ray.origin, ray.direction].map(|v| DVec3::from(v.into().map(exactly)));
            let line = Line::new(origin, direction);
            candidates.clear();
            sieve.pass(&line, |triangle| {
                let sighting = Sighting::new(&line, &corners[triangle as usize]);
                if !sighting.is_surely_missed() {
                    candidates.push((triangle, sighting));
                }
            });
            judge(ray, &candidates, hit);
            assert_eq!(any, hit.is_some(), "{ray:?}");
            let is_sure =
                |hit: Hit<S>| candidates.iter().any(|it| it.0 == hit.triangle && it.1.sure_hit().is_some());
            tally.rays += 1;
            tally.hits += u64::from(any);
            tally.near_ties += u64::from(hit.is_some_and(|hit| !is_sure(hit)));
        }
    });
}

/// Whether the hit lies on its triangle, and no triangle is surely hit before it.
fn is_plausible(ray: &Ray, candidates: &[(u32, Sighting)], hit: Option<Hit>) -> bool {
    let depth = |t: f32| f64::from(t) * ray.direction.as_dvec3().length();
    let (start, end) = (depth(ray.tmin), depth(hit.map_or(ray.tmax, |hit| hit.t)));
    candidates.iter().all(|(triangle, sighting)| {
        let is_the_hit = hit.is_some_and(|hit| hit.triangle == *triangle);
        (!is_the_hit || sighting.admits(end))
            && !sighting.sure_hit().is_some_and(|[least, greatest]| start < least && greatest < end)
    })
}

/// Up to about 2,000 triangles, `size` across and `shift` from the origin.
fn scene(random: &mut Random, size: f32, shift: f32) -> Model {
    let kind = MeshKind::ALL[random.below(MeshKind::ALL.len() as u32) as usize];
    let form = random.below(8);
    // From far away a ray may hit any triangle of a tiny detail, which is slow to settle.
    let most = if kind == MeshKind::Plain || form == 2 { 6.5 } else { 11.0 };
    let model = Model::generated(kind, random.between(1.0, most).exp2() as u32);
    let bounds = model.mesh().bounds();
    let (width, shift) = ((bounds.max - bounds.min).max_element(), random.direction() * shift);
    let turn = Quat::from_rotation_arc(Vec3::X, random.direction());
    let flatness = Vec3::new(1.0, power_of_two(random, -20, 0), 1.0);
    model.mapped(|vertex| {
        let vertex = vertex / width;
        let shaped = match form {
            // Shared planes, equal corners and triangles with no area.
            0 => (vertex * 16.0).round() / 16.0,
            1 => vertex * flatness,
            // Detail on many scales, which calls for subgrids.
            2 => vertex * vertex.length_squared().powi(4).max(1e-7),
            3..6 => turn * vertex,
            _ => vertex,
        };
        shaped * size + shift
    })
}
