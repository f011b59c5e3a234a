//! The peers that `build.rs` compiles: tinybvh, Bullet and Box3D.

use std::ffi::c_void;

use crate::{BroadPhase, Mesh, Tracer};

/// Builds a tree over a mesh.
pub type NewTracer = fn(&Mesh) -> Box<dyn Tracer>;

/// Makes a broad phase for a number of bodies.
pub type NewBroadPhase = fn(u32) -> Box<dyn BroadPhase>;

/// Bullet's `btDbvtBroadphase`, if it is installed.
pub const BULLET: Option<NewBroadPhase> = cfg_select! {
    bullet => Some(|bodies| Box::new(driver::Driver(driver::bullet_new(bodies)))),
    _ => None,
};

/// Box3D's trees and pair set, if they compiled.
pub const BOX3D: Option<NewBroadPhase> = cfg_select! {
    box3d => Some(|bodies| Box::new(driver::Driver(driver::box3d_new(bodies)))),
    _ => None,
};

/// Builds tinybvh's 8-wide tree, if it compiled.
pub const TINYBVH: Option<NewTracer> = cfg_select! {
    tinybvh => Some(|mesh| Box::new(tiny::Tree::new(mesh))),
    _ => None,
};

#[cfg(any(bullet, box3d))]
mod driver {
    use super::c_void;
    use crate::{BroadPhase, Edit, Pair, pair};

    unsafe extern "C" {
        #[cfg(bullet)]
        pub safe fn bullet_new(bodies: u32) -> *mut c_void;
        #[cfg(box3d)]
        pub safe fn box3d_new(bodies: u32) -> *mut c_void;
        fn driver_step(driver: *mut c_void, edits: *const Edit, count: usize);
        fn driver_pairs(
            driver: *mut c_void,
            sink: extern "C" fn(&mut Vec<Pair>, u32, u32),
            pairs: *mut c_void,
        );
        fn driver_free(driver: *mut c_void);
    }

    /// Owns a C++ `Driver`.
    pub struct Driver(pub *mut c_void);

    impl BroadPhase for Driver {
        fn step(&mut self, edits: &[Edit]) {
            // SAFETY: the driver is live, and `Edit` has the layout in edit.h.
            unsafe { driver_step(self.0, edits.as_ptr(), edits.len()) }
        }

        fn pairs(&mut self) -> Vec<Pair> {
            extern "C" fn push(pairs: &mut Vec<Pair>, a: u32, b: u32) {
                pairs.push(pair(a, b));
            }
            let mut pairs: Vec<Pair> = Vec::new();
            // SAFETY: the driver hands `pairs` to `push` and keeps neither.
            unsafe { driver_pairs(self.0, push, (&raw mut pairs).cast()) };
            pairs
        }
    }

    impl Drop for Driver {
        fn drop(&mut self) {
            // SAFETY: this is the only owner.
            unsafe { driver_free(self.0) }
        }
    }
}

#[cfg(tinybvh)]
mod tiny {
    use glam::Vec3;

    use super::c_void;
    use crate::{Job, Mesh, Ray, RayQuery, Tracer, all_at_once};

    unsafe extern "C" {
        fn tinybvh_build(vertices: *const Vec3, indices: *const [u32; 3], triangles: u32) -> *mut c_void;
        fn tinybvh_free(tree: *mut c_void);
        fn tinybvh_bytes(tree: *const c_void) -> usize;
        fn tinybvh_trace(
            tree: *const c_void,
            rays: *const Ray,
            count: usize,
            any_hit: bool,
            answers: *mut f32,
        );
    }

    /// Owns a C++ `Tree`.
    pub struct Tree(*mut c_void);

    impl Tree {
        pub fn new(Mesh { vertices, triangles }: &Mesh) -> Self {
            // SAFETY: the mesh's indices are in range, and the driver copies what it needs.
            Self(unsafe { tinybvh_build(vertices.as_ptr(), triangles.as_ptr(), triangles.len() as u32) })
        }
    }

    impl Tracer for Tree {
        fn bytes(&self) -> usize {
            // SAFETY: the tree is live.
            unsafe { tinybvh_bytes(self.0) }
        }

        fn trace(&self, rays: &[Ray], query: RayQuery) -> Box<dyn Job + '_> {
            // SAFETY: the tree is live, and there is an answer for each ray.
            all_at_once(rays.to_vec(), rays.len(), move |rays, answers| unsafe {
                tinybvh_trace(
                    self.0,
                    rays.as_ptr(),
                    rays.len(),
                    query == RayQuery::Any,
                    answers.as_mut_ptr(),
                );
            })
        }
    }

    impl Drop for Tree {
        fn drop(&mut self) {
            // SAFETY: this is the only owner.
            unsafe { tinybvh_free(self.0) }
        }
    }
}
