//! The jobs whose code size is compared with parry3d's: a mesh build, a closest hit and a broad phase.

use core::hint::black_box;

use bvh_core::{Aabb, Mesh, MeshTree, Number, Ray, Scalar};
use bvh_physics::{Body, BroadPhase};
use bvh_suite::board::OPTIONS;

/// What the jobs work on.
pub struct Input<S: Number> {
    pub vertices: &'static [[S; 3]],
    pub triangles: &'static [[u16; 3]],
    pub ray: Ray<S>,
    pub boxes: &'static [Aabb<S>],
    pub storage: &'static mut [u8],
    pub scratch: &'static mut [u8],
}

impl<S: Number> Input<S> {
    /// Input that the compiler knows nothing about. These programs are measured, not run.
    pub fn unknown() -> Self {
        let ray = Ray::new([S::ZERO; 3], [S::ZERO; 3]);
        black_box(Self { vertices: &[], triangles: &[], ray, boxes: &[], storage: &mut [], scratch: &mut [] })
    }
}

/// Calls each job.
pub fn run<S: Scalar>() -> Option<()> {
    let Input { vertices, triangles, ray, boxes, storage, scratch } = Input::<S>::unknown();
    let (mesh, mut tree) = (Mesh::new(vertices, triangles).ok()?, MeshTree::lent(storage));
    tree.build(&mesh, &OPTIONS, scratch).ok()?;
    black_box(tree.view(&mesh).ok()?.closest_hit(&ray));

    let mut phase = BroadPhase::lent(scratch, boxes.len(), black_box(0)).ok()?;
    for (value, bounds) in (0..).zip(boxes) {
        let handle = phase.insert(&Body::new(*bounds, value)).ok()?;
        phase.set_bounds(black_box(handle), black_box(bounds)).ok()?;
    }
    phase.update(|event| _ = black_box(event));
    Some(())
}
