//! Splitting in two, again and again, by the strategy's rule.

use super::SMALL;
use crate::{
    build::{
        options::BuildOptions,
        reference::Reference,
        run::{Gap, Run, below},
    },
    walk::Stack,
};

/// Below this depth only halves are made, so that no input takes quadratic time.
pub(super) const DEEP: Gap = 128;
/// The second parts that can wait. Any more are left whole, for the next call.
pub(super) const WAITING: usize = 24;

/// Splits a long run once, so that its parts can become jobs, and a short one all the way.
pub(super) fn advance(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    let longest = if run.len() > SMALL { run.len() - 1 } else { options.full_block() };
    split_down_to(&mut run, longest, options)
}

pub(super) fn split_down_to(run: &mut Run<'_>, longest: usize, options: &BuildOptions) -> Option<()> {
    let mut slots = Stack::<u32, WAITING>::slots();
    let (mut ends, mut waiting) = (Stack::new(&mut slots), 0);
    let (mut start, mut end, mut depth) = (0, run.len(), run.depth());
    loop {
        while end - start > longest && waiting < WAITING {
            let middle = start + split(run.references.get_mut(start..end)?, depth, options);
            *run.gaps.get_mut(middle)? = depth;
            ends.push(end as u32);
            (end, depth, waiting) = (middle, below(depth, 1), waiting + 1);
        }
        let Some(next) = ends.pop() else { return Some(()) };
        (start, end, depth, waiting) = (end, next as usize, below(*run.gaps.get(end)?, 1), waiting - 1);
    }
}

/// Splits two or more references into two parts that are not empty, and gives the length of the first.
#[inline(always)]
pub(super) fn split(references: &mut [Reference], depth: Gap, options: &BuildOptions) -> usize {
    let first = if depth < DEEP { (options.strategy.split)(references, options) } else { 0 };
    if (1..references.len()).contains(&first) { first } else { references.len() / 2 }
}
