//! The closest point of a triangle to the origin, in `f64`.

use super::{
    algebra::{Float, Triple, edges},
    number::power_of_two,
};

/// Whether two edges are far enough from parallel for `normal`, their cross product, to mean something. A thinner
/// triangle is as good as its edges.
#[inline(always)]
pub(super) fn has_area<T: Float>(normal: Triple<T>, first: Triple<T>, second: Triple<T>) -> T::Flags {
    let sides = first.square() * second.square();
    (sides * sides.constant(power_of_two(-80))).below(normal.square())
}

/// Rounds to 40 bits (Veltkamp's split), so that distances that differ only by rounding tie.
#[inline(always)]
pub(super) fn coarsened<T: Float>(squared: T) -> T {
    let spread = squared * squared.constant(8193.0);
    spread - (spread - squared)
}

#[inline(always)]
fn on_edge<T: Float>(start: Triple<T>, edge: Triple<T>) -> (T, Triple<T>) {
    T::compute(
        #[inline(always)]
        || {
            let length = edge.square();
            let share = -start.dot(edge) / length.fast_max(length.all(T::TINY));
            let point = start + edge * share.fast_max(length.constant(0.0)).fast_min(length.constant(1.0));
            (point.square(), point)
        },
    )
}

#[inline(always)]
fn nearer<T: Float>(a: (T, Triple<T>), b: (T, Triple<T>)) -> (T, Triple<T>) {
    (a.0.fast_min(b.0), Triple::pick(a.0.below(b.0), a.1, b.1))
}

/// The squared distance to the nearest of the [`edges`], and the point on it.
#[inline(always)]
pub(super) fn closest_on_rim<T: Float>(
    [a, b, c]: [Triple<T>; 3],
    [ab, bc, ca]: [Triple<T>; 3],
) -> (T, Triple<T>) {
    nearer(nearer(on_edge(a, ab), on_edge(b, bc)), on_edge(c, ca))
}

/// The squared distance, [`coarsened`], and the point.
#[inline(always)]
pub(crate) fn closest<T: Float<Element = f64>>(corners: &[Triple<T>; 3]) -> (T, Triple<T>) {
    let (&[a, b, c], [ab, bc, ca]) = (corners, edges(corners));
    let (on_rim, rim) = closest_on_rim([a, b, c], [ab, bc, ca]);
    let normal = ab.cross(bc);
    let least_weight =
        a.cross(ab).dot(normal).fast_min(b.cross(bc).dot(normal)).fast_min(c.cross(ca).dot(normal));
    let is_above_face = on_rim.all(0.0).at_most(least_weight) & has_area(normal, ab, bc);
    let height = normal.dot(a);
    let share = height / normal.square();
    // On the rim, its distance is exact and the face's is not.
    let is_face = is_above_face & (height * share).below(on_rim);
    (coarsened(T::pick(is_face, height * share, on_rim)), Triple::pick(is_face, normal * share, rim))
}
