//! The views that draw a tree's boxes over its scene.

use bvh_core::{Aabb, Hierarchy, Ray};
use glam::{Affine3, Mat3, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::canvas::{Canvas, Colour, dimmed};
use super::film::Film;
use super::legend::{Legend, Scale};
use super::maps::{paint, survey};
use crate::output;
use crate::scene::{Tracer, Trees, corners};

/// More boxes than this leave no pixel between them.
const MAX_BOXES: usize = 50_000;
const SCENE_GREY: Colour = [110; 3];

/// A box of a tree, where an instance puts it.
struct Outline {
    bounds: Aabb,
    transform: Affine3,
    depth: usize,
}

/// The boxes whose depth in their own tree is `wanted`. The root's box has depth 0.
fn outlines(trees: &Trees, wanted: impl Fn(usize) -> bool) -> Vec<Outline> {
    let boxes_of = |hierarchy: Hierarchy| {
        let mut boxes: Vec<(Aabb, usize)> = Vec::new();
        boxes.extend(hierarchy.bounds().filter(|_| wanted(0)).map(|bounds| (bounds, 0)));
        // A change of grid counts in a node's depth, but is no level of boxes.
        let mut path = Vec::new();
        hierarchy.for_each_node(|node| {
            path.retain(|&depth| depth < node.depth);
            path.push(node.depth);
            if wanted(path.len()) {
                boxes.extend(node.children().map(|child| (child.bounds, path.len())));
            }
        });
        boxes
    };
    let meshes: Vec<_> = trees.meshes.iter().map(|mesh| boxes_of(mesh.hierarchy())).collect();
    let top = trees.top.as_ref().map(|top| boxes_of(top.hierarchy)).unwrap_or_default();
    let placed = trees.placements.iter().map(|placement| (&meshes[placement.mesh], placement.transform));
    let mut all = [(&top, Affine3::IDENTITY)].into_iter().chain(placed).flat_map(|(boxes, transform)| {
        boxes.iter().map(move |&(bounds, depth)| Outline { bounds, transform, depth })
    });
    let shown = all.by_ref().take(MAX_BOXES).collect();
    if all.next().is_some() {
        output::tell(format_args!("only the first {MAX_BOXES} boxes are drawn; try a lower --level"));
    }
    shown
}

pub(super) fn by_depth(film: &Film, tracer: &mut Tracer, level: usize) -> Canvas {
    let mut outlines = outlines(tracer.scene.trees, |depth| depth <= level);
    outlines.sort_by_key(|outline| std::cmp::Reverse(outline.depth));
    let scale = Scale { low: 0.0, high: outlines.first().map_or(0, |deepest| deepest.depth).max(1) as f32 };
    let mut drawing = Drawing::new(film, tracer);
    outlines.iter().for_each(|outline| drawing.outline(outline, scale.colour(outline.depth as f32)));
    Legend::Scale { title: "depth of the box; dim where hidden".into(), scale }.onto(drawing.canvas)
}

pub(super) fn by_visits(film: &Film, tracer: &mut Tracer, level: usize) -> Canvas {
    const RAYS: usize = 10_000;
    let outlines = outlines(tracer.scene.trees, |depth| depth == level);
    let mut drawing = Drawing::new(film, tracer);
    let project = film.stage.camera.projection(film.width, film.height);
    let ray = |sample: usize| {
        // A prime stride spreads the samples over the picture.
        let pixel = (sample as u64 * 1_000_003 % drawing.distances.len() as u64) as u32;
        let ray = project((pixel % film.width) as f32 + 0.5, (pixel / film.width) as f32 + 0.5);
        ray.between(0.0, drawing.distances[pixel as usize])
    };
    let rays: Vec<Ray> = (0..RAYS).map(ray).collect();
    let mut counted: Vec<_> = outlines.par_iter().map(|outline| (outline, outline.visitors(&rays))).collect();
    counted.sort_by_key(|&(_, visits)| visits);
    let scale = Scale::covering(counted.iter().map(|&(_, visits)| visits as f32));
    counted.iter().for_each(|&(outline, visits)| drawing.outline(outline, scale.colour(visits as f32)));
    let title = format!("visits to a box of level {level}, of {RAYS} camera rays");
    Legend::Scale { title, scale }.onto(drawing.canvas)
}

impl Outline {
    /// The rays that enter the box before their end.
    fn visitors(&self, rays: &[Ray]) -> usize {
        let inverse = self.transform.inverse();
        let enters = |ray: &&Ray| {
            let (origin, direction) =
                (inverse.transform_point3(ray.origin), inverse.transform_vector3(ray.direction));
            let (first, second) =
                ((self.bounds.min - origin) / direction, (self.bounds.max - origin) / direction);
            first.min(second).max_element().max(0.0) <= first.max(second).min_element().min(ray.tmax * 1.0001)
        };
        rays.iter().filter(enters).count()
    }
}

/// The scene in grey, with lines on it.
struct Drawing {
    canvas: Canvas,
    /// From the eye to what each pixel shows.
    distances: Vec<f32>,
    eye: Vec3,
    /// From the world's axes to right, down and forward.
    frame: Mat3,
    /// The distance of the picture from the eye, in pixels.
    focal_length: f32,
}

impl Drawing {
    fn new(film: &Film, tracer: &mut Tracer) -> Self {
        let facts = survey(film, tracer, |_, hit| hit.t as f32);
        let camera = film.stage.camera;
        let forward = (camera.target - camera.eye).normalize_or(Vec3::NEG_Z);
        let right = forward.cross(Vec3::Y).normalize_or(Vec3::X);
        Self {
            canvas: paint(film, &facts, |_| SCENE_GREY),
            distances: facts.iter().map(|fact| fact.map_or(f32::INFINITY, |fact| fact.0)).collect(),
            eye: camera.eye,
            frame: Mat3::from_cols(right, forward.cross(right), forward).transpose(),
            focal_length: film.height as f32 / 2.0 / (camera.field_of_view.to_radians() / 2.0).tan(),
        }
    }

    fn outline(&mut self, outline: &Outline, colour: Colour) {
        let seen = |corner| self.frame * (outline.transform.transform_point3(corner) - self.eye);
        let corners = corners(&outline.bounds).map(seen);
        for (corner, axis) in (0..8).flat_map(|corner| [1, 2, 4].map(|axis| (corner, axis))) {
            if corner & axis == 0 {
                self.line(corners[corner], corners[corner | axis], colour);
            }
        }
    }

    /// Draws the part of a line in the camera's frame that is in view.
    fn line(&mut self, mut from: Vec3, mut to: Vec3, colour: Colour) {
        let half = Vec2::new(self.canvas.width as f32, self.canvas.height as f32) / 2.0;
        let slope = half / self.focal_length;
        for side in
            [-1.0, 1.0].map(|sign| [Vec3::new(sign, 0.0, slope.x), Vec3::new(0.0, sign, slope.y)]).concat()
        {
            match (side.dot(from), side.dot(to)) {
                (..=0.0, ..=0.0) => return,
                (start @ ..0.0, end) => from = from.lerp(to, start / (start - end)),
                (start, end @ ..0.0) => to = from.lerp(to, start / (start - end)),
                _ => {}
            }
        }
        let place = |point: Vec3| point.xy() / point.z * self.focal_length + half;
        let steps =
            (place(to) - place(from)).abs().max_element().ceil().min(2.0 * half.max_element()).max(1.0);
        for step in 0..=steps as u32 {
            // Even steps in the picture are even in the reciprocal of the depth.
            let share = step as f32 / steps;
            let point = from.lerp(to, share * from.z / (share * from.z + (1.0 - share) * to.z));
            let [x, y] = place(point).to_array().map(|at| at as u32);
            if x < self.canvas.width && y < self.canvas.height {
                let at = y as usize * self.canvas.width as usize + x as usize;
                let (old, is_hidden) = (self.canvas.pixels[at], point.length() > self.distances[at] * 1.01);
                let faint = |channel: usize| dimmed(old, 0.85)[channel] + dimmed(colour, 0.15)[channel];
                self.canvas.pixels[at] = if is_hidden { [0, 1, 2].map(faint) } else { colour };
            }
        }
    }
}
