//! The views in which a pixel's colour stands for a fact about its ray or its triangle.

use bvh_core::{Content, MAX_DEPTH, NodeInfo, Ray};
use glam::Vec3;

use super::canvas::{BACKGROUND, Canvas, Colour, dimmed};
use super::film::Film;
use super::legend::{Legend, Scale, distinct_colour};
use crate::analysis::sibling_overlap;
use crate::scene::{MeshPart, RayQuery, SceneHit, Tracer};

/// What `fact` says of each pixel's hit, with a brightness that shows the surface's shape.
pub(super) fn survey<T: Copy>(
    film: &Film,
    tracer: &mut Tracer,
    fact: impl Fn(&Ray, &SceneHit) -> T,
) -> Vec<Option<(T, f32)>> {
    film.develop(|band| {
        let rays = band.rays(0);
        let note = |(ray, hit): (&Ray, Option<SceneHit>)| {
            hit.map(|hit| (fact(ray, &hit), 0.55 + 0.45 * hit.normal.dot(ray.direction).abs()))
        };
        rays.iter().zip(tracer.closest_hits(&rays)).map(note).collect()
    })
}

pub(super) fn paint<T: Copy>(
    film: &Film,
    facts: &[Option<(T, f32)>],
    colour: impl Fn(T) -> Colour,
) -> Canvas {
    let pixel =
        |fact: &Option<(T, f32)>| fact.map_or(BACKGROUND, |(fact, light)| dimmed(colour(fact), light));
    film.canvas(facts.iter().map(pixel).collect())
}

pub(super) fn normals(film: &Film, tracer: &mut Tracer) -> Canvas {
    let colour = |normal: Vec3| (normal * 127.5 + 127.5).to_array().map(|channel| channel as u8);
    let facts = survey(film, tracer, |_, hit| colour(hit.normal));
    let canvas = film.canvas(facts.iter().map(|fact| fact.map_or(BACKGROUND, |fact| fact.0)).collect());
    let axes = Vec3::AXES.into_iter().zip(["x", "y", "z"]);
    let swatches = axes
        .flat_map(|(axis, name)| [(colour(axis), format!("+{name}")), (colour(-axis), format!("-{name}"))]);
    Legend::Swatches { title: "normal, by the winding".into(), swatches: swatches.collect() }.onto(canvas)
}

pub(super) fn steps(film: &Film, tracer: &mut Tracer) -> Canvas {
    let steps = film.develop(|band| {
        let rays = band.rays(0);
        // The hits are not drawn, but `--stats` reports their time.
        tracer.closest_hits(&rays);
        let visits = tracer.scene.queries.visits(&rays, RayQuery::Closest);
        visits.iter().map(|visits| (visits.nodes + visits.leaves) as f32).collect()
    });
    let scale = Scale::covering(steps.iter().copied());
    let mean = steps.iter().map(|&steps| f64::from(steps)).sum::<f64>() / steps.len() as f64;
    let title = format!("steps a ray (mean {mean:.1}, most {})", steps.iter().copied().fold(0.0, f32::max));
    Legend::Scale { title, scale }.onto(film.canvas(steps.iter().map(|&steps| scale.colour(steps)).collect()))
}

pub(super) fn instances(film: &Film, tracer: &mut Tracer) -> Canvas {
    let source = tracer.scene.source;
    let facts = survey(film, tracer, |_, hit| source.instance_of(hit.triangle));
    let count = source.model().instances.len();
    let swatches = (0..count.min(12)).map(|number| (distinct_colour(number), number.to_string())).collect();
    let title = format!("instance, of {count} in file order");
    Legend::Swatches { title, swatches }.onto(paint(film, &facts, distinct_colour))
}

pub(super) fn leaf_sizes(film: &Film, tracer: &mut Tracer) -> Canvas {
    let facts = survey_leaves(film, tracer, &|_| 0.0, &|_, size| size as f32);
    let scale = Scale { low: 1.0, high: 8.0 };
    Legend::Scale { title: "triangles in the leaf".into(), scale }
        .onto(paint(film, &facts, |size| scale.colour(size)))
}

pub(super) fn overlap(film: &Film, tracer: &mut Tracer) -> Canvas {
    let facts = survey_leaves(film, tracer, &|node| 100.0 * sibling_overlap(node), &|mean, _| mean);
    let scale = Scale::covering(facts.iter().flatten().map(|fact| fact.0));
    let title = "sibling overlap in %, mean from root to leaf".into();
    Legend::Scale { title, scale }.onto(paint(film, &facts, |overlap| scale.colour(overlap)))
}

/// Gives each triangle what `of_leaf` makes of its leaf's size and of the mean of `of_node` above it.
fn survey_leaves(
    film: &Film,
    tracer: &mut Tracer,
    of_node: &dyn Fn(&NodeInfo) -> f32,
    of_leaf: &dyn Fn(f32, usize) -> f32,
) -> Vec<Option<(f32, f32)>> {
    let of_triangles = |mesh: &&dyn MeshPart| {
        let (mut values, mut path) = (vec![0.0; mesh.triangles()], Vec::with_capacity(MAX_DEPTH));
        mesh.hierarchy().for_each_node(|node| {
            path.retain(|&(depth, _)| depth < node.depth);
            path.push((node.depth, of_node(node)));
            let mean = path.iter().map(|step| step.1).sum::<f32>() / path.len() as f32;
            for child in node.children::<f32>() {
                if let Content::Leaf(positions) = child.content {
                    let value = of_leaf(mean, positions.len());
                    mesh.leaf(positions, &mut |triangle, _| values[triangle as usize] = value);
                }
            }
        });
        values
    };
    let trees = tracer.scene.trees;
    let values: Vec<Vec<f32>> = trees.meshes.iter().map(of_triangles).collect();
    survey(film, tracer, |_, hit| {
        let (mesh, triangle) = trees.locate(hit.triangle);
        values[mesh][triangle]
    })
}
