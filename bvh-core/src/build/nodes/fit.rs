//! Giving nodes their boxes, from the leaves up.

use fearless_simd::{i16x8, i32x4, prelude::*, u64x2};

use crate::{
    node::{GridBox, LANES, Leaf, Node},
    simd::{Baseline, baseline, is_plain},
};

/// The area, in cells, of a node that is too small for its grid.
const SPECK_AREA: u64 = 256;

/// What lies below the first of some nodes.
pub(crate) struct Fitted {
    /// The sum of the areas of all steps: a node or a leaf each.
    pub(crate) cost: u64,
    /// The nodes that are too small for the grid.
    pub(crate) specks: u32,
}

/// Fits `nodes`, whose links count from `first_node` and only lead to later ones, around the boxes that
/// `leaf_bounds` gives.
#[inline(always)]
pub(crate) fn fit(
    nodes: &mut [Node],
    first_node: usize,
    mut leaf_bounds: impl FnMut(Leaf) -> Option<GridBox>,
) -> Option<Fitted> {
    let (mut cost, mut specks) = (0_u64, 0);
    for index in (0..nodes.len()).rev() {
        let mut boxes = [GridBox::EMPTY; LANES];
        for (bounds, link) in boxes.iter_mut().zip(nodes.get(index)?.links) {
            *bounds = match link.as_leaf() {
                Some(leaf) => leaf_bounds(leaf)?,
                None if link.is_node() => nodes.get(link.index().wrapping_sub(first_node))?.union(),
                None => break,
            };
            cost = cost.wrapping_add(bounds.area());
            specks += u32::from(link.is_node() & (bounds.area() <= SPECK_AREA));
        }
        set_all_bounds(nodes.get_mut(index)?, &boxes);
    }
    Some(Fitted { cost, specks })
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
