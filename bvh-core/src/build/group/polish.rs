//! Mending the top of a tree in which large items lie among small ones, as walls do in a level.
//!
//! Splits by centres put such items in poor places. So the parts with much area are split further and moved to where
//! they cost least. All other parts move whole, which keeps this a small share of the build.

use super::{
    binary::{BinaryNode, BinaryTree},
    mapping::Spread,
    top_down::split,
};
use crate::build::{
    options::BuildOptions,
    reference::{Reference, union},
    run::{Run, UNSPLIT},
};

/// There is at most one part for so many items.
const ITEMS_A_PART: usize = 16;
/// A copy of the reference, and its share of a part's two joints.
pub(super) const SPARE_BYTES: usize =
    (size_of::<Reference>() + 2 * size_of::<BinaryNode>() / ITEMS_A_PART).next_multiple_of(8);
/// A mesh is uneven if no more than this many of its largest item fit across it...
const LARGE_ACROSS: u32 = 8;
/// ...and that item is this many times as long as one in an even sheet of as many items.
const UNEVENNESS: u32 = 12;
/// A part with more than the whole area over two to this power is split.
const SHARE_BITS: u32 = 6;
const PASSES: usize = 2;

pub(super) fn polish(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    let (len, spread) = (run.len(), Spread::of(run.references));
    let across = LARGE_ACROSS.min((len as u32).isqrt() / UNEVENNESS + 1);
    if across as i32 * spread.largest <= spread.centres.longest_side() {
        return Some(());
    }
    let least_area = union(run.references).area() >> SHARE_BITS;
    let (mut start, mut parts) = (0, run.gaps.iter().filter(|&&gap| gap != UNSPLIT).count());
    if parts >= len / ITEMS_A_PART {
        return Some(());
    }
    while start < len && parts < len / ITEMS_A_PART {
        let part = run.part(start..run.next_split(start + 1))?;
        if part.len() > 1 && union(part.references).area() > least_area {
            let depth = part.depth();
            *part.gaps.get_mut(split(part.references, depth, options))? = depth;
            parts += 1;
        } else {
            start += part.len();
        }
    }
    let mut tree = BinaryTree::new(run.references, parts, &mut core::mem::take(&mut run.spare))?;
    tree.read(&run)?;
    for _ in 0..PASSES {
        tree.move_each_to_best()?;
    }
    tree.flatten(&mut run)
}
