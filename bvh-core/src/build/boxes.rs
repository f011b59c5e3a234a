//! A whole build over plain boxes, for the dynamic tree.

use super::{
    collapse::{collapse, refit_nodes},
    options::BuildOptions,
    record::{BuildRecord, MIN_SCRATCH},
    reference::{Reference, union},
    splitting::start_splitting,
    workers::Serial,
};
use crate::{
    config::out_of_line,
    invariant::Checked,
    node::{Leaf, Node},
    storage::take_mut,
};

/// Orders `references` and writes their tree to `nodes`, the root first and parents before their children, all on
/// one grid. Links count nodes from `first_node`, and leaves name positions in `references`. Gives the number of nodes.
///
/// `nodes` also serve as scratch. Five slots for six references, and two more, are enough for any builder that
/// works top down.
pub(crate) fn build_boxes(
    references: &mut [Reference],
    nodes: &mut [Node],
    first_node: usize,
    options: &BuildOptions,
) -> Checked<usize> {
    let len = references.len();
    if len == 0 {
        return Some(0);
    }
    let lent = (len * (MIN_SCRATCH + 1)).div_ceil(size_of::<Node>());
    let (nodes, lent) = nodes.split_at_mut_checked(nodes.len().min(len + 1).checked_sub(lent)?)?;
    let lent = &mut bytemuck::must_cast_slice_mut(lent);
    let (decisions, depths) = (take_mut(lent, len * MIN_SCRATCH)?, take_mut(lent, len)?);
    let scratch = bytemuck::must_cast_slice_mut(nodes);
    let mut record = BuildRecord { references: &mut *references, depths: &mut *depths, after: 0, scratch };
    out_of_line(|| {
        start_splitting(record.reborrow(), options, Serial).and_then(|()| record.finish_splitting(options))
    })?;
    let mut record = BuildRecord { references, depths, after: 0, scratch: decisions };
    let count = collapse(record.reborrow(), nodes, first_node, 0, options.max_depth() as u32, options)?;
    let leaf_bounds = |leaf: Leaf| Some(union(record.references.get(leaf.positions())?));
    out_of_line(|| refit_nodes(nodes.get_mut(..count)?, first_node, leaf_bounds)).map(|_| count)
}
