//! Which of a file's meshes become instances, and how their triangles are numbered.
//!
//! A mesh that several nodes share is stored once. All others are copied into place as one more mesh, where rays
//! need no transform.

use std::borrow::Cow;

use anyhow::Result;
use glam::{Affine3, DAffine3, DVec3};

use super::origin::{self, SAMPLES};
use crate::files::{Model, TriangleMesh};

/// Where a mesh stands.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub mesh: usize,
    pub transform: Affine3,
}

/// A range of the scene's triangle numbers that maps to a contiguous range in one mesh.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// Its first triangle's number in the scene.
    pub first: u64,
    pub mesh: usize,
    /// That triangle's number in the mesh.
    pub offset: u32,
}

/// A model split into the meshes (BLAS) and placements (TLAS instances) of a two-level scene.
pub(super) struct Arrangement<'a> {
    /// The copied mesh, if there is one, is the last.
    pub meshes: Vec<Cow<'a, TriangleMesh<DVec3>>>,
    /// The copied mesh's placement is also the last.
    pub placements: Vec<Placement>,
    /// In the scene's order.
    pub spans: Vec<Span>,
    /// See [`Model::gap`].
    pub gap: f32,
    /// The first triangle of each placement of a shared mesh.
    firsts: Vec<u64>,
    /// The spans of the copied mesh.
    copied: Vec<Span>,
}

impl<'a> Arrangement<'a> {
    /// `None` if no mesh is shared.
    pub fn new(model: &'a Model) -> Result<Option<Self>> {
        let mut uses = vec![0_usize; model.meshes.len()];
        model.instances.iter().filter(|at| is_invertible(&at.transform)).for_each(|at| uses[at.mesh] += 1);
        let (mut meshes, mut positions) = (Vec::new(), vec![None; uses.len()]);
        for mesh in (0..uses.len()).filter(|&mesh| uses[mesh] > 1) {
            let (shared, centre) = centred(&model.meshes[mesh]);
            positions[mesh] = Some((meshes.len(), centre));
            meshes.push(shared);
        }
        if meshes.is_empty() {
            return Ok(None);
        }
        let (placements, spans, firsts, copied) = Default::default();
        let mut this = Self { meshes, placements, spans, gap: model.gap as f32, firsts, copied };
        let (mut first, mut offset, mut to_copy) = (0, 0_u32, Vec::new());
        for instance in &model.instances {
            let size = model.meshes[instance.mesh].triangles.len() as u32;
            if let Some((mesh, centre)) =
                positions[instance.mesh].filter(|_| is_invertible(&instance.transform))
            {
                let placed = DAffine3 {
                    translation: instance.transform.transform_point3(centre),
                    ..instance.transform
                };
                let transform = Affine3::from_cols_array(&placed.to_cols_array().map(|x| x as f32));
                this.placements.push(Placement { mesh, transform });
                this.firsts.push(first);
                this.spans.push(Span { first, mesh, offset: 0 });
            } else {
                let span = Span { first, mesh: this.meshes.len(), offset };
                this.copied.push(span);
                this.spans.push(span);
                to_copy.push(*instance);
                offset = offset.saturating_add(size);
            }
            first += u64::from(size);
        }
        if !to_copy.is_empty() {
            this.placements.push(Placement { mesh: this.meshes.len(), transform: Affine3::IDENTITY });
            this.meshes.push(Cow::Owned(model.merged(&to_copy)?));
        }
        Ok(Some(this))
    }

    /// The scene's number of a triangle of the mesh at a placement.
    pub fn number(&self, placement: u32, triangle: u32) -> u64 {
        if let Some(first) = self.firsts.get(placement as usize) {
            return first + u64::from(triangle);
        }
        let span = self.copied[self.copied.partition_point(|span| span.offset <= triangle) - 1];
        span.first + u64::from(triangle - span.offset)
    }
}

/// A shared mesh about an origin of its own, and that origin. Rays are rounded in the mesh's coordinates too.
fn centred(mesh: &TriangleMesh<DVec3>) -> (Cow<'_, TriangleMesh<DVec3>>, DVec3) {
    let count = mesh.triangles.len();
    let samples =
        (0..count).step_by(count / SAMPLES as usize + 1).flat_map(|triangle| mesh.corners(triangle));
    let (centre, mut mesh) = (origin::robust_centre(&samples.collect::<Vec<_>>()), Cow::Borrowed(mesh));
    if centre != DVec3::ZERO {
        mesh.to_mut().set_origin(centre);
    }
    (mesh, centre)
}

/// Whether `transform` is well enough conditioned to invert in `f32`. Files hide or flatten things with a zero scale.
fn is_invertible(transform: &DAffine3) -> bool {
    let largest = |matrix: glam::DMat3| matrix.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    let (matrix, size) = (transform.matrix3, largest(transform.matrix3));
    (1e-9..1e9).contains(&size) && matrix.determinant() != 0.0 && size * largest(matrix.inverse()) < 2e3
}
