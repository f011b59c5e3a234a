//! The boxes of a broad phase, with those that overlap marked.

use bvh_physics::Kind;
use glam::Vec3;

use super::canvas::{Canvas, encode};
use super::legend::Legend;
use super::{Film, lit};
use crate::collision::Ledger;
use crate::files::{Bounds, TriangleMesh};
use crate::scene::{Source, Tracer};

const OVERLAPPING: Vec3 = Vec3::new(0.9, 0.1, 0.06);
const FREE: Vec3 = Vec3::new(0.25, 0.5, 0.85);
const STATIC: Vec3 = Vec3::splat(0.55);
const STATIC_OVERLAPPING: Vec3 = Vec3::new(0.8, 0.55, 0.25);

/// The corners of a box's faces, in the numbering of [`Bounds::corners`].
const FACES: [[u32; 4]; 6] =
    [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];

/// The bodies after one frame.
pub(crate) struct Bodies {
    boxes: Vec<Bounds>,
    colours: Vec<Vec3>,
    title: String,
}

impl Bodies {
    pub fn new(ledger: &Ledger, frame: u64) -> Self {
        let painted = |(slot, body): (usize, &Option<(Bounds, Kind)>)| {
            body.map(|(bounds, kind)| match (kind, ledger.overlaps_any(slot)) {
                (Kind::Static, true) => (bounds, STATIC_OVERLAPPING),
                (Kind::Static, false) => (bounds, STATIC),
                (_, true) => (bounds, OVERLAPPING),
                (_, false) => (bounds, FREE),
            })
        };
        let (boxes, colours): (Vec<_>, _) = ledger.bodies.iter().enumerate().filter_map(painted).unzip();
        Self {
            title: format!("frame {frame}: {} bodies, {} pairs", boxes.len(), ledger.pairs),
            boxes,
            colours,
        }
    }

    /// The boxes as a mesh; `None` if there are none.
    pub fn source(&self, name: &str) -> Option<Source> {
        let mut mesh = TriangleMesh::default();
        for aabb in &self.boxes {
            let faces = FACES.map(|face| face.map(|corner| corner + mesh.vertices.len() as u32));
            mesh.triangles.extend(faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]));
            mesh.vertices.extend(aabb.corners());
        }
        Some(Source::new(name, mesh.into(), Some(self.crowd()?)))
    }

    /// The region of the crowd around one body. Seen whole, a world of far-flung crowds would show nothing.
    fn crowd(&self) -> Option<Bounds> {
        let chosen = self.boxes.get(self.boxes.len() / 2)?;
        let distance =
            |aabb: &Bounds| (aabb.min - chosen.min).abs().max((aabb.max - chosen.max).abs()).max_element();
        let mut near = self.boxes.clone();
        near.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let is_gap = |&n: &usize| n >= 16 && distance(&near[n]) > 3.0 * distance(&near[n - 1]);
        near[..(1..near.len()).find(is_gap).unwrap_or(near.len())].iter().copied().reduce(|a, b| a.union(&b))
    }

    /// `tracer` is on [`Self::source`].
    pub fn draw(&self, film: &Film, tracer: &mut Tracer) -> Canvas {
        let canvas =
            lit::shaded(film, tracer, &|triangle, _| self.colours[triangle as usize / (2 * FACES.len())]);
        let names = [
            (OVERLAPPING, "overlapping"),
            (FREE, "free"),
            (STATIC_OVERLAPPING, "static, overlapped"),
            (STATIC, "static"),
        ];
        let swatches = names.map(|(colour, name)| (encode(colour), name.to_owned())).into();
        Legend::Swatches { title: self.title.clone(), swatches }.onto(canvas)
    }
}
