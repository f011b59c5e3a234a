//! From a run's binary tree to four-wide nodes.
//!
//! A [`Top`] of greedy nodes cuts the run into [`Treelet`]s. Each treelet is planned, written and fitted alone.

mod emit;
mod fit;
mod plan;
mod top;
mod treelet;

use super::{
    group::group,
    options::BuildOptions,
    reference::{Reference, union},
    run::Run,
    workers::Serial,
};
use crate::{config::out_of_line, node::Node, storage::take_mut};
pub(crate) use emit::{emit, worst_case_nodes};
pub(crate) use fit::{Fitted, fit};
pub(crate) use plan::PLAN_BYTES;
pub(crate) use top::Top;
pub(crate) use treelet::{Region, Treelet, join_treelets, ratio};

/// Orders `references` and writes their tree to `nodes`, the root first and parents before their children, all on
/// one grid. Links count nodes from `first_node`, and leaves name positions in `references`. Gives the number of nodes.
///
/// `nodes` also serve as working memory. Five slots for six references, and two more, are enough for any builder that
/// works top down.
pub(crate) fn build_boxes(
    references: &mut [Reference],
    nodes: &mut [Node],
    first_node: usize,
    options: &BuildOptions,
) -> Option<usize> {
    let len = references.len();
    if len == 0 {
        return Some(0);
    }
    let lent = (len * (PLAN_BYTES + 1)).div_ceil(size_of::<Node>());
    let (nodes, lent) = nodes.split_at_mut_checked(nodes.len().min(len + 1).checked_sub(lent)?)?;
    let lent = &mut bytemuck::must_cast_slice_mut(lent);
    let (plan, gaps) = (take_mut(lent, len * PLAN_BYTES)?, take_mut(lent, len)?);
    let mut run = Run {
        references: &mut *references,
        gaps: &mut *gaps,
        after: 0,
        spare: bytemuck::must_cast_slice_mut(nodes),
    };
    out_of_line(|| group(run.all(), options, Serial).and_then(|()| run.finish(options)))?;
    let mut run = Run { references, gaps, after: 0, spare: plan };
    let count = emit(run.all(), nodes, first_node, 0, options.max_depth() as u32, options)?;
    out_of_line(|| {
        fit(nodes.get_mut(..count)?, first_node, |leaf| Some(union(run.references.get(leaf.positions())?)))
    })?;
    Some(count)
}
