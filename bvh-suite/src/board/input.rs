//! The benchmarks' inputs, rounded to Q16.16 so that both scalars, and other libraries, get the very same.

use bvh_core::{Aabb, Mesh, Number, Ray, storage::take_mut};
use glam::Vec3;

use super::{Failure, Scale};
use crate::{GeneratedMesh, MeshKind, Random, Stage, SurfacePoint, Workload, WorkloadKind};

/// A perfect square, since the camera rays form a square picture.
const RAYS_PER_KIND: u32 = 64;

/// `point` on the nearest multiples of 2⁻¹⁶.
fn snapped<S: Number>(point: Vec3) -> [S; 3] {
    point.to_array().map(scalar)
}

pub(super) fn scalar<S: Number>(value: f32) -> S {
    S::from_f32(libm::roundf(value * 65536.0) / 65536.0).unwrap_or(S::MAX)
}

/// The generated terrain, in the caller's memory.
pub struct Terrain<'a, S: Number> {
    /// Its vertices.
    pub vertices: &'a [[S; 3]],
    /// Its triangles.
    pub triangles: &'a [[u16; 3]],
    pub(super) mesh: Mesh<'a, S>,
    stage: Stage,
    seed: u64,
}

impl<'a, S: Number> Terrain<'a, S> {
    /// Cuts the terrain's memory off the front of `memory`, which is aligned to a word.
    ///
    /// # Errors
    /// [`Failure::TooLittleMemory`].
    pub fn new(scale: Scale, memory: &mut &'a mut [u8]) -> Result<Self, Failure> {
        let source = GeneratedMesh::new(MeshKind::Terrain, scale.triangles.into());
        let vertices = take_mut(memory, source.vertex_count()).ok_or(Failure::TooLittleMemory)?;
        let triangles = take_mut(memory, source.triangle_count()).ok_or(Failure::TooLittleMemory)?;
        vertices.iter_mut().zip(source.vertices()).for_each(|(slot, vertex)| *slot = snapped(vertex));
        triangles
            .iter_mut()
            .zip(source.triangles())
            .for_each(|(slot, corners)| *slot = corners.map(|n| n as u16));
        Ok(Self {
            vertices,
            triangles,
            mesh: Mesh::new(vertices, triangles)?,
            stage: source.stage(),
            seed: scale.seed,
        })
    }

    /// Equal shares of camera rays, bounce rays, random rays and probes straight down.
    pub fn rays(&self) -> impl Iterator<Item = Ray<S>> {
        let mut random = Random::new(self.seed);
        let others = (0..3 * RAYS_PER_KIND).map(move |number| match number % 3 {
            0 => self.stage.bounce_ray(&self.surface_point(&mut random), &mut random),
            1 => Ray::new(random.point(self.stage.bounds.min, self.stage.bounds.max), random.direction()),
            _ => Ray::new(self.surface_point(&mut random).position + Vec3::Y, Vec3::NEG_Y),
        });
        let side = RAYS_PER_KIND.isqrt();
        let rays = self.stage.camera.rays(side, side).chain(others);
        rays.map(|ray| Ray::new(snapped(ray.origin), snapped(ray.direction)))
    }

    /// Points up to two metres above the ground, each with a step of one metre.
    pub(super) fn walkers(&self) -> impl Iterator<Item = ([S; 3], [S; 3])> {
        let mut random = Random::new(self.seed);
        (0..RAYS_PER_KIND).map(move |_| {
            let place = self.surface_point(&mut random).position + Vec3::Y * random.between(0.5, 2.0);
            (snapped(place), snapped(random.direction()))
        })
    }

    fn surface_point(&self, random: &mut Random) -> SurfacePoint {
        let corners = self.triangles[random.below(self.triangles.len() as u32) as usize];
        let [a, b, c] = corners.map(|index| Vec3::from(self.vertices[usize::from(index)].map(S::to_f32)));
        SurfacePoint { position: (a + b + c) / 3.0, normal: (b - a).cross(c - a).normalize() }
    }
}

/// The boxes of the *swarm* workload, one frame at a time, in the caller's memory.
pub struct Swarm<'a, S: Number> {
    workload: Workload,
    corners: &'a mut [[[S; 3]; 2]],
}

impl<'a, S: Number> Swarm<'a, S> {
    /// The frames that are measured, after frame 0.
    pub const FRAMES: u32 = 64;
    /// The frames that single moves are measured on: two short steps and a long one.
    pub const MOVES: [u32; 3] = [1, 2, 30];

    /// The swarm at frame 0. Its memory is cut off the front of `memory`, which is aligned to a word.
    ///
    /// # Errors
    /// [`Failure::TooLittleMemory`].
    pub fn new(scale: Scale, memory: &mut &'a mut [u8]) -> Result<Self, Failure> {
        let corners = take_mut(memory, scale.bodies.into()).ok_or(Failure::TooLittleMemory)?;
        let mut swarm =
            Self { workload: Workload::new(WorkloadKind::Swarm, scale.bodies.into(), scale.seed), corners };
        swarm.go_to(0);
        Ok(swarm)
    }

    /// Moves the boxes to where they are in `frame`.
    pub fn go_to(&mut self, frame: u32) {
        for (id, corners) in (0..).zip(&mut *self.corners) {
            let bounds = self.workload.bounds(id, frame);
            *corners = [snapped(bounds.min), snapped(bounds.max)];
        }
    }

    /// Each body's number and box.
    #[inline]
    pub fn boxes(&self) -> impl Iterator<Item = (u32, Aabb<S>)> {
        self.corners.iter().enumerate().map(|(id, &[min, max])| (id as u32, Aabb::new(min, max)))
    }
}
