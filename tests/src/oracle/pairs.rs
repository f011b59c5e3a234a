//! The pairs of a broad phase.

use std::collections::BTreeSet;

use bvh_core::Number;
use bvh_physics::{Body, Kind};

/// The values of each two bodies that are a pair, the lower first.
pub fn pairs<S: Number>(bodies: &[Body<S>]) -> BTreeSet<[u32; 2]> {
    let all = bodies.iter().enumerate().flat_map(|(index, a)| bodies[..index].iter().map(move |b| (a, b)));
    let may_pair = |a: &Body<S>, b: &Body<S>| {
        let layers_meet = a.filter.layers & b.filter.mask != 0 && b.filter.layers & a.filter.mask != 0;
        layers_meet && (a.kind, b.kind) != (Kind::Static, Kind::Static)
    };
    all.filter(|(a, b)| a.bounds.overlaps(&b.bounds) && may_pair(a, b))
        .map(|(a, b)| [a.value.min(b.value), a.value.max(b.value)])
        .collect()
}
