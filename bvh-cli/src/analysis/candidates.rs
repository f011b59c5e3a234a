//! Which triangles brute force tests for a query, in a scene that instances may multiply to billions.

use glam::DVec3;

use crate::files::{Bounds, Model};
use crate::scene::Source;

/// A source's triangles, with a box around each mesh.
pub(super) struct Candidates<'a> {
    pub source: &'a Source,
    meshes: Vec<Bounds>,
    max_tests: u64,
}

/// The most tests, of triangles or of instances' boxes, that a query gets. It allows for every stored triangle and
/// some dozens of instances besides.
pub(super) fn max_tests(model: &Model) -> u64 {
    const INSTANCES_IN_THE_WAY: u64 = 32;
    let largest = model.meshes.iter().map(|mesh| mesh.triangles.len() as u64).max().unwrap_or(0);
    let allowed = model.stored_triangles() + INSTANCES_IN_THE_WAY * largest + model.instances.len() as u64;
    allowed.max(1 << 20).min(model.triangle_count())
}

impl<'a> Candidates<'a> {
    pub fn new(source: &'a Source) -> Self {
        let meshes = source.model().meshes.iter().map(|mesh| Bounds::around(mesh.vertices.iter().copied()));
        Self { source, meshes: meshes.collect(), max_tests: max_tests(source.model()) }
    }

    /// Hands `visit` the number and the corners of each triangle of the instances whose boxes pass `filter`. If those
    /// are more than [`max_tests`], as where thousands of instances lie on each other, it samples evenly.
    pub fn for_each(&self, filter: impl Fn(&Bounds) -> bool, mut visit: impl FnMut(u64, [DVec3; 3])) {
        let (model, mut next, mut tests, mut chosen) = (self.source.model(), 0, 0, Vec::new());
        for instance in &model.instances {
            let count = model.meshes[instance.mesh].triangles.len() as u64;
            if filter(&self.meshes[instance.mesh].transformed(&instance.transform)) {
                chosen.push((instance, next));
                tests += count;
            }
            next += count;
        }
        for (instance, first) in chosen.into_iter().step_by(tests.div_ceil(self.max_tests).max(1) as usize) {
            let mesh = &model.meshes[instance.mesh];
            for triangle in 0..mesh.triangles.len() {
                let corners =
                    mesh.corners(triangle).map(|corner| instance.transform.transform_point3(corner));
                visit(first + triangle as u64, corners);
            }
        }
    }
}
