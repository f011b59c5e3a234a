//! The closest point of a triangle to the origin, in `f64`.

use super::{
    algebra::{Float, Triple, edges},
    number::power_of_two,
};

/// Whether two edges are far enough from parallel to trust `normal`, their cross product. A thinner triangle is treated as
/// just its edges.
#[inline(always)]
pub(super) fn has_area<T: Float>(normal: Triple<T>, first: Triple<T>, second: Triple<T>) -> T::Mask {
    let sides = first.square() * second.square();
    (sides * sides.constant(power_of_two(-80))).below(normal.square())
}

/// Rounds to 40 bits (Veltkamp's split), so that distances that differ only by rounding tie.
#[inline(always)]
pub(super) fn round_to_40_bits<T: Float>(squared: T) -> T {
    let spread = squared * squared.constant(8193.0);
    spread - (spread - squared)
}

/// How far along a segment, from 0 to 1, it is closest to the origin. `along` is the dot product of its start and itself.
#[inline(always)]
pub(crate) fn closest_fraction<T: Float>(squared_length: T, along: T) -> T {
    let fraction = -along / squared_length.fast_max(along.splat_like(T::TINY));
    fraction.fast_max(along.constant(0.0)).fast_min(along.constant(1.0))
}

#[inline(always)]
fn on_edge<T: Float>(start: Triple<T>, edge: Triple<T>) -> (T, Triple<T>) {
    T::compute(
        #[inline(always)]
        || {
            let point = start + edge * closest_fraction(edge.square(), start.dot(edge));
            (point.square(), point)
        },
    )
}

#[inline(always)]
fn nearer<T: Float>(a: (T, Triple<T>), b: (T, Triple<T>)) -> (T, Triple<T>) {
    (a.0.fast_min(b.0), Triple::select(a.0.below(b.0), a.1, b.1))
}

/// The squared distance to the nearest of the [`edges`], and the point on it.
#[inline(always)]
pub(super) fn closest_on_edges<T: Float>(
    [a, b, c]: [Triple<T>; 3],
    [ab, bc, ca]: [Triple<T>; 3],
) -> (T, Triple<T>) {
    nearer(nearer(on_edge(a, ab), on_edge(b, bc)), on_edge(c, ca))
}

/// The squared distance, [`round_to_40_bits`], and the point.
#[inline(always)]
pub(crate) fn closest<T: Float<Element = f64>>(corners: &[Triple<T>; 3]) -> (T, Triple<T>) {
    let (&[a, b, c], [ab, bc, ca]) = (corners, edges(corners));
    let (to_edges, edge_point) = closest_on_edges([a, b, c], [ab, bc, ca]);
    let normal = ab.cross(bc);
    let min_weight =
        a.cross(ab).dot(normal).fast_min(b.cross(bc).dot(normal)).fast_min(c.cross(ca).dot(normal));
    let is_above_face = to_edges.splat_like(0.0).at_most(min_weight) & has_area(normal, ab, bc);
    let height = normal.dot(a);
    let fraction = height / normal.square();
    // Where the two agree the edge wins, since its distance is exact and the face's is not.
    let is_face = is_above_face & (height * fraction).below(to_edges);
    (
        round_to_40_bits(T::select(is_face, height * fraction, to_edges)),
        Triple::select(is_face, normal * fraction, edge_point),
    )
}
