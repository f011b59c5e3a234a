//! The suite's jobs through parry3d, with a heap.
#![no_std]

extern crate alloc;

use alloc::vec::Vec;

use embedded_alloc::LlffHeap;
use parry3d::{
    bounding_volume::Aabb,
    partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace},
    query::{Ray, RayCast},
    shape::TriMesh,
};

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

/// Gives the allocator its memory.
pub fn start_heap() {
    // SAFETY: the macro panics if it is run twice.
    unsafe {
        embedded_alloc::init!(HEAP, 1 << 20);
    }
}

/// Builds the tree of a mesh.
pub fn build(vertices: &[[f32; 3]], triangles: &[[u16; 3]]) -> Option<TriMesh> {
    let vertices: Vec<_> = vertices.iter().map(|&vertex| vertex.into()).collect();
    TriMesh::new(vertices, triangles.iter().map(|corners| corners.map(u32::from)).collect()).ok()
}

/// Parry's cheapest closest hit, which gives only `t`.
pub fn closest_hit(mesh: &TriMesh, ray: &bvh_core::Ray) -> Option<f32> {
    let ray = Ray::new(ray.origin.to_array().into(), ray.direction.to_array().into());
    mesh.cast_local_ray(&ray, f32::MAX, false)
}

/// The same box in parry's type.
pub fn aabb(bounds: &bvh_core::Aabb) -> Aabb {
    Aabb::new(bounds.min.to_array().into(), bounds.max.to_array().into())
}

/// A `Bvh` at its fastest as a broad phase: no margin, a refit each frame and now and then a binned rebuild. It
/// lists the exact pairs, and is not charged for turning them into events.
pub struct BroadPhase {
    /// The tree.
    pub tree: Bvh,
    workspace: BvhWorkspace,
}

impl BroadPhase {
    /// A tree over numbered boxes.
    pub fn new(boxes: impl Iterator<Item = (u32, bvh_core::Aabb)>) -> Self {
        let leaves = boxes.map(|(id, bounds)| (id as usize, aabb(&bounds)));
        Self { tree: Bvh::from_iter(BvhBuildStrategy::Binned, leaves), workspace: BvhWorkspace::default() }
    }

    /// Moves the boxes.
    pub fn refit(&mut self, boxes: impl Iterator<Item = (u32, bvh_core::Aabb)>) {
        for (id, bounds) in boxes {
            self.tree.update_partially_if_present(aabb(&bounds), id, 0.0);
        }
        self.tree.refit(&mut self.workspace);
    }

    /// Groups the boxes afresh.
    pub fn rebuild(&mut self) {
        self.tree.rebuild(&mut self.workspace, BvhBuildStrategy::Binned);
    }

    /// Counts the pairs that overlap.
    pub fn pairs(&mut self) -> u32 {
        let mut pairs = 0;
        self.tree.traverse_bvtt_single_tree::<false>(&mut self.workspace, &mut |_, _| pairs += 1);
        pairs
    }
}

struct NoInterrupts;
critical_section::set_impl!(NoInterrupts);

// SAFETY: these programs have one thread and enable no interrupt.
unsafe impl critical_section::Impl for NoInterrupts {
    unsafe fn acquire() {}

    unsafe fn release((): ()) {}
}
