//! The loop of the top-down builders, which differ only in their `Strategy::split`.

use crate::{
    build::{
        options::BuildOptions,
        record::{BuildRecord, SplitDepth, below},
        reference::Reference,
        splitting::CACHED_RANGE,
    },
    invariant::Checked,
    walk::Stack,
};

/// Below this depth ranges are halved by count, so that no input takes quadratic time.
pub(super) const DEEP: SplitDepth = 128;
/// The second children that can wait on the stack. Any more stay unsplit until the next call.
pub(super) const WAITING: usize = 24;

/// Splits a long record once, so that its children can become jobs, and a short one all the way.
pub(super) fn advance(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    let max_len = if record.len() > CACHED_RANGE { record.len() - 1 } else { options.full_block() };
    split_down_to(&mut record, max_len, options)
}

pub(super) fn split_down_to(record: &mut BuildRecord<'_>, max_len: usize, options: &BuildOptions) -> Checked {
    let mut slots = Stack::<u32, WAITING>::slots();
    let (mut ends, mut waiting) = (Stack::new(&mut slots), 0);
    let (mut start, mut end, mut depth) = (0, record.len(), record.next_depth());
    loop {
        while end - start > max_len && waiting < WAITING {
            let middle = start + split(record.references.get_mut(start..end)?, depth, options);
            *record.depths.get_mut(middle)? = depth;
            ends.push(end as u32);
            (end, depth, waiting) = (middle, below(depth, 1), waiting + 1);
        }
        let Some(next) = ends.pop() else { return Some(()) };
        (start, end, depth, waiting) = (end, next as usize, below(*record.depths.get(end)?, 1), waiting - 1);
    }
}

/// Splits two or more references into two parts that are not empty, and gives the length of the first.
#[inline(always)]
pub(super) fn split(references: &mut [Reference], depth: SplitDepth, options: &BuildOptions) -> usize {
    let first = if depth < DEEP { (options.strategy.split)(references, options) } else { 0 };
    if (1..references.len()).contains(&first) { first } else { references.len() / 2 }
}
