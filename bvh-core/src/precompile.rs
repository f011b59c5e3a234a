//! Compiles the hot entry points into this crate, in debug profiles.
//!
//! Kernels are generic, if only in their scalar, so a release build compiles just those that a program calls, in the crate
//! that calls them. In a debug build that crate is often unoptimised while this one is not, and there a vector kernel would
//! be a hundred times slower and take megabytes of stack. rustc lets a crate use its dependency's copy of a generic
//! function that is `#[inline(never)]`. So entry points have that attribute in debug profiles, and are named here.

use core::hint::black_box;

use fixed::types::I16F16;

use crate::{
    mesh::{MeshView, NearestSearch, lanes_in_box, lanes_in_swept_ball, pack_floats},
    probe::Scalar,
    scene::SceneView,
    tree::TreeView,
};

/// Never called.
pub fn entry_points() {
    for_scalar::<f32>();
    for_scalar::<I16F16>();
    keep(lanes_in_box::<f32>);
    keep(lanes_in_swept_ball::<f32>);
    keep(NearestSearch::run::<f32>);
    keep(pack_floats::<f32>);
    keep(SceneView::<()>::closest_hit);
    keep(SceneView::<()>::any_hit);
    keep(SceneView::closest_hits);
    keep(SceneView::any_hits);
}

fn for_scalar<S: Scalar>() {
    keep(TreeView::<S>::closest_hit);
    keep(TreeView::<S>::any_hit);
    keep(MeshView::<S>::closest_hit);
    keep(MeshView::<S>::any_hit);
    keep(MeshView::<S>::closest_hits);
    keep(MeshView::<S>::any_hits);
}

fn keep<F>(function: F) {
    _ = black_box(function);
}
