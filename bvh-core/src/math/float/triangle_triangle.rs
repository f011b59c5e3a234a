//! A triangle against a triangle, by separating axes in `f64`.

use super::algebra::{Triple64, edges};
use crate::math::{aabb::Aabb, triangle::Corners};

/// The cross products of edges with the world's axes separate triangles that are coplanar or have no area.
// Inlined, its terms would stay on the stack during both walks.
#[inline(never)]
pub(crate) fn triangles_touch(first: &Corners<f32>, second: &Corners<f32>) -> bool {
    if !Aabb::around(*first).overlaps(&Aabb::around(*second)) {
        return false;
    }
    let origin = Triple64::new(first[0]);
    let (first, second) = (origin.relative(first), origin.relative(second));
    let separates = |axis: Triple64| {
        let (a, b) = (axis.dot_range(&first), axis.dot_range(&second));
        a[1] < b[0] || b[1] < a[0]
    };
    let across =
        |a: &[Triple64; 3], b: &[Triple64; 3]| a.iter().any(|a| b.iter().any(|b| separates(a.cross(*b))));
    let (a, b) = (edges(&first), edges(&second));
    !(separates(a[0].cross(a[1]))
        || separates(b[0].cross(b[1]))
        || across(&a, &b)
        || across(&a, &Triple64::AXES)
        || across(&b, &Triple64::AXES))
}
