//! From a name on the command line to trees that answer queries, whatever their scalar, layout or levels.
//!
//! A [`Source`] holds the geometry. [`Source::build`] makes its trees and lends them as a [`Scene`], behind trait
//! objects, so that the commands are compiled once.

mod baked;
mod build;
mod coordinate;
mod device;
#[cfg(feature = "gpu")]
mod gpu;
mod instances;
mod mesh;
mod origin;
mod parallel;
mod part;
mod pile;
mod placing;
mod queries;
mod rounded;
mod rounding;
mod settings;
mod source;
mod staging;
mod table_ray;
mod tracer;

use bvh_core::build::Layout;
use bvh_core::image::ScalarKind;
use bvh_core::{Aabb, Flaw, Hierarchy, Number, SceneView};
use glam::{BVec3, Vec3};

pub(crate) use coordinate::Coordinate;
pub(crate) use device::{Device, Gpu, GpuJob};
pub(crate) use instances::Placement;
pub(crate) use origin::show_point;
pub(crate) use parallel::{Timed, answer_batches};
pub(crate) use part::MeshPart;
pub(crate) use placing::Purpose;
pub(crate) use queries::{CountedQuery, Queries, RayQuery, SceneHit, SceneNearest};
pub(crate) use rounding::COARSE;
pub(crate) use settings::{
    Intent, Mode, ScalarOption, Settings, one_of, parse_count, parse_point, scalar_name,
};
pub(crate) use source::{Source, city_named};
pub(crate) use table_ray::TableRay;
pub(crate) use tracer::Tracer;

/// The trees of a [`Source`], and the queries on them.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a, S: Number = f32> {
    pub source: &'a Source,
    pub trees: &'a Trees<'a>,
    pub queries: &'a dyn Queries<S>,
}

/// What is done with a scene while its trees exist.
type Work<'w, S> = dyn FnMut(Scene<S>) -> anyhow::Result<()> + 'w;

/// One tree for each mesh, and one above them if there are instances.
#[derive(Clone)]
pub(crate) struct Trees<'a> {
    pub meshes: Vec<&'a dyn MeshPart>,
    pub placements: &'a [Placement],
    /// The meshes' trees on the GPU, if that built them.
    pub on_gpu: Vec<&'a dyn device::GpuTree>,
    pub top: Option<TopTree<'a>>,
    pub scalar: ScalarKind,
    pub layout: Layout,
    /// For an image, the time to check it.
    pub build_seconds: f64,
}

/// The top-level tree (TLAS), over the placements.
#[derive(Clone, Copy)]
pub(crate) struct TopTree<'a> {
    pub hierarchy: Hierarchy<'a>,
    pub view: SceneView<'a>,
    arrangement: &'a instances::Arrangement<'a>,
    pub validate: &'a (dyn Fn() -> Result<(), Flaw> + Sync),
}

impl Placement {
    /// The world's box around a box of the mesh.
    pub fn bounds(&self, local: &Aabb) -> Aabb {
        Aabb::around(corners(local).map(|corner| self.transform.transform_point3(corner)))
    }
}

impl Trees<'_> {
    /// All that queries need besides the caller's vertices and indices.
    pub fn bytes(&self) -> usize {
        self.meshes.iter().map(|mesh| mesh.bytes()).chain(self.top.iter().map(|top| top.view.bytes())).sum()
    }

    pub fn validate(&self) -> Result<(), Flaw> {
        self.meshes.iter().try_for_each(|mesh| mesh.validate())?;
        self.top.iter().try_for_each(|top| (top.validate)())
    }

    /// The box around everything, as the trees round it.
    pub fn bounds(&self) -> Aabb {
        let placed = |placement: &Placement| {
            Some(placement.bounds(&self.meshes[placement.mesh].hierarchy().bounds()?))
        };
        self.placements.iter().filter_map(placed).reduce(|a, b| a.union(&b)).unwrap_or_default()
    }

    /// The mesh that holds a triangle of the scene, and the triangle's number in it.
    pub fn locate(&self, triangle: u64) -> (usize, usize) {
        let Some(top) = &self.top else { return (0, triangle as usize) };
        let spans = &top.arrangement.spans;
        let span = spans[spans.partition_point(|span| span.first <= triangle) - 1];
        (span.mesh, span.offset as usize + (triangle - span.first) as usize)
    }

    /// The gap between neighbouring coordinates near zero.
    pub fn resolution(&self) -> f32 {
        if self.scalar == ScalarKind::Fixed { bvh_core::I16F16::DELTA.to_f32() } else { 0.0 }
    }
}

/// A box's eight corners. Bit `n` of a corner's position says which end of axis `n` it is at.
pub(crate) fn corners(aabb: &Aabb) -> [Vec3; 8] {
    std::array::from_fn(|n| Vec3::select(BVec3::new(n & 1 != 0, n & 2 != 0, n & 4 != 0), aabb.max, aabb.min))
}
