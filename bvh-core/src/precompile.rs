//! Compiles the hot entry points into this crate, in debug profiles.
//!
//! Kernels are generic, if only in their scalar, so a release build compiles just those that a program calls, in the crate
//! that calls them. In a debug build that crate is often unoptimised while this one is not, and there a vector kernel would
//! be a hundred times slower and take megabytes of stack. rustc lets a crate use its dependency's copy of a generic
//! function that is `#[inline(never)]`. So entry points have that attribute in debug profiles, and are named here.

use core::{hint::black_box, ops::ControlFlow};

use fixed::types::I16F16;

use crate::{
    math::{Aabb, Triangle},
    mesh::{MeshTree, MeshView},
    probe::Scalar,
    scene::SceneView,
    storage::Lent,
    tree::TreeView,
};

/// Never called. A cast to a pointer is what has a function compiled, with all that it calls.
pub fn entry_points() {
    for_scalar::<f32>();
    for_scalar::<I16F16>();
    keep(SceneView::<()>::closest_hit as fn(_, _) -> _);
    keep(SceneView::<()>::any_hit as fn(_, _) -> _);
    keep(SceneView::closest_hits as fn(_, _, _, _) -> _);
    keep(SceneView::any_hits as fn(_, _, _, _) -> _);
    // These are here for the vector kernels below them.
    keep(MeshView::<f32>::overlapping as fn(_, &'static Aabb, fn(&Triangle) -> ControlFlow<()>) -> _);
    keep(MeshView::<f32>::nearest as fn(_, [f32; 3], _) -> _);
    keep(MeshView::<f32>::sweep as fn(_, &'static crate::shape::Sphere, [f32; 3], _) -> _);
}

fn for_scalar<S: Scalar>() {
    #[cfg(feature = "alloc")]
    keep(crate::OwnedMesh::<S>::view as fn(_) -> _);
    keep(TreeView::<S>::closest_hit as fn(_, _) -> _);
    keep(TreeView::<S>::any_hit as fn(_, _) -> _);
    keep(MeshView::<S>::closest_hit as fn(_, _) -> _);
    keep(MeshView::<S>::any_hit as fn(_, _) -> _);
    keep(MeshView::<S>::closest_hits as fn(_, _, _, _) -> _);
    keep(MeshView::<S>::any_hits as fn(_, _, _, _) -> _);
    keep(MeshTree::<Lent<'static>, S>::build as fn(_, _, _, _) -> _);
    keep(MeshTree::<Lent<'static>, S>::refit as fn(_, _) -> _);
}

fn keep<F>(function: F) {
    _ = black_box(function);
}
