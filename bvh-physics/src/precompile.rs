//! Compiles a frame's entry points into this crate, in debug profiles.
//!
//! They are generic, so a release build compiles just those that a program calls, in the crate that calls them. In a debug
//! build that crate is often unoptimised while this one is not. rustc lets a crate use its dependency's copy of a generic
//! function that is `#[inline(never)]`. So in debug profiles the entry points have that attribute, are generic only in the
//! scalar, and take closures as `&mut dyn`. Naming the methods that call them here has them compiled.

use core::{hint::black_box, ops::ControlFlow};

use bvh_core::{I16F16, Scalar, storage::Lent};

use crate::{BroadPhase, Event, View, find_pairs};

/// Never called.
pub fn entry_points() {
    for_scalar::<f32>();
    for_scalar::<I16F16>();
}

fn for_scalar<S: Scalar>() {
    type Phase<S> = BroadPhase<Lent<'static>, S>;
    keep(Phase::<S>::insert as fn(_, _) -> _);
    keep(Phase::<S>::set_swept as fn(_, _, _, [S; 3]) -> _);
    keep(Phase::<S>::shift_origin as fn(_, [S; 3]) -> _);
    keep(Phase::<S>::update_with as fn(_, fn([u32; 2]) -> bool, fn(Event)) -> _);
    keep(Phase::<S>::pairs as fn(_, fn([u32; 2]) -> ControlFlow<()>) -> _);
    keep(Phase::<S>::restore as fn(_, _) -> _);
    keep(Phase::<S>::view as fn(_) -> _);
    keep(View::<S>::get as fn(_, _) -> _);
    keep(View::<S>::closest_hit as fn(_, _) -> _);
    keep(View::<S>::any_hit as fn(_, _) -> _);
    #[cfg(feature = "alloc")]
    keep(crate::grow::copy_to_larger::<S> as fn(_, _, _, _, _) -> _);
    // This one is called for every body, so on the heap not even its outermost function is left to the caller's crate.
    #[cfg(feature = "alloc")]
    keep(BroadPhase::<bvh_core::storage::Heap, S>::set_bounds as fn(_, _, _) -> _);
    keep(find_pairs::<S> as fn(_, _, fn([u32; 2])) -> _);
}

fn keep<F>(function: F) {
    _ = black_box(function);
}
