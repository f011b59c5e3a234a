//! Giving nodes their boxes, from the leaves up.

use fearless_simd::{i16x8, i32x4, prelude::*, u64x2};

use crate::{
    invariant::Checked,
    node::{GridBox, LANES, Leaf, Node},
    simd::{Baseline, baseline, is_plain},
};

/// A node with no more area than this, in cells, is *tiny*: too small for its grid.
const TINY_NODE_AREA: u64 = 256;

/// What a refit measures on its way.
pub(crate) struct Measures {
    /// The SAH cost: the sum of the areas of all nodes and leaves below the root.
    pub(crate) cost: u64,
    pub(crate) tiny_nodes: u32,
}

/// Refits `nodes`, whose links count from `first_node` and only lead to later ones, around the boxes that
/// `leaf_bounds` gives.
#[inline(always)]
pub(crate) fn refit_nodes(
    nodes: &mut [Node],
    first_node: usize,
    mut leaf_bounds: impl FnMut(Leaf) -> Checked<GridBox>,
) -> Checked<Measures> {
    let (mut cost, mut tiny_nodes) = (0_u64, 0);
    for index in (0..nodes.len()).rev() {
        let mut boxes = [GridBox::EMPTY; LANES];
        for (bounds, link) in boxes.iter_mut().zip(nodes.get(index)?.links) {
            *bounds = match link.as_leaf() {
                Some(leaf) => leaf_bounds(leaf)?,
                None if link.is_node() => nodes.get(link.index().wrapping_sub(first_node))?.union(),
                None => break,
            };
            cost = cost.wrapping_add(bounds.area());
            tiny_nodes += u32::from(link.is_node() & (bounds.area() <= TINY_NODE_AREA));
        }
        set_all_bounds(nodes.get_mut(index)?, &boxes);
    }
    Some(Measures { cost, tiny_nodes })
}

#[inline(always)]
fn set_all_bounds(node: &mut Node, boxes: &[GridBox; LANES]) {
    let simd = baseline();
    if is_plain(simd) || cfg!(target_endian = "big") {
        return boxes.iter().enumerate().for_each(|(lane, bounds)| node.set_bounds(lane, bounds));
    }
    let (min_ab, max_ab) = boxes[0].to_vector(simd).interleave(boxes[1].to_vector(simd));
    let (min_cd, max_cd) = boxes[2].to_vector(simd).interleave(boxes[3].to_vector(simd));
    let rows = |ab: i16x8<Baseline>, cd: i16x8<Baseline>| -> [u64x2<Baseline>; 2] {
        let (xy, z) = ab.bitcast::<i32x4<_>>().interleave(cd.bitcast::<i32x4<_>>());
        [xy.bitcast(), z.bitcast()]
    };
    let ([min_xy, min_z], [max_xy, max_z]) = (rows(min_ab, min_cd), rows(max_ab, max_cd));
    let (x, y) = min_xy.interleave(max_xy);
    node.rows = bytemuck::must_cast([x.to_array(), y.to_array(), min_z.zip_low(max_z).to_array()]);
}
