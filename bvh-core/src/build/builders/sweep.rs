//! The surface-area heuristic, tried between all items. They are sorted once on each axis and kept so, as in
//! Wald, Boulos and Shirley, "Ray Tracing Deformable Scenes using Dynamic Bounding Volume Hierarchies" (2007).

use core::ops::Range;

use super::{bin_mapping::ReferenceInfo, radix_sort, top_down::DEEP};
use crate::{
    build::{options::BuildOptions, record::BuildRecord, reference::Reference},
    invariant::{Checked, Invariant},
    node::GridBox,
    storage::{copy, take_mut},
};

/// For each item: a cost, a copy of its reference, its place in three orders, and two words to sort with.
pub(super) const SCRATCH: usize = 48;

struct SortedAxes<'a> {
    references: &'a [Reference],
    /// For each axis, the references' numbers, sorted by centre within each unsplit range.
    orders: [&'a mut [u32]; 3],
    costs: &'a mut [u64],
    goes_first: &'a mut [u32],
    second: &'a mut [u32],
}

pub(super) fn advance(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    if let Some(huge) = ReferenceInfo::of(record.references).set_aside_huge(record.references) {
        *record.depths.get_mut(huge)? = record.next_depth();
        return Some(());
    }
    let (len, scratch) = (record.len(), &mut core::mem::take(&mut record.scratch));
    let (costs, references) = (take_mut(scratch, len)?, take_mut(scratch, len)?);
    copy(record.references, references);
    let mut words = || take_mut(scratch, len);
    let orders = [words()?, words()?, words()?];
    let mut axes = SortedAxes { references, orders, costs, goes_first: words()?, second: words()? };
    for (axis, order) in axes.orders.iter_mut().enumerate() {
        let key = |number: u32| {
            references.get(number as usize).asserted().map_or(0, |it| (it.centre(axis) + 0x8000) as u32)
        };
        let costs = bytemuck::must_cast_slice_mut(axes.costs);
        radix_sort::sort(order, [axes.second, axes.goes_first, costs], key)?;
    }
    let mut from = 0;
    while let Some(range) = record.next_unsplit(from, options.min_leaf_size()) {
        let depth = record.slice(range.clone())?.next_depth();
        let (axis, first) = if depth < DEEP { axes.cheapest(&range, options)? } else { (0, range.len() / 2) };
        axes.split(&range, axis, first)?;
        *record.depths.get_mut(range.start + first)? = depth;
        from = range.start;
    }
    for (reference, &number) in record.references.iter_mut().zip(&*axes.orders[0]) {
        *reference = *references.get(number as usize)?;
    }
    Some(())
}

impl SortedAxes<'_> {
    /// The best axis, and the length of the first part. Of equal splits it takes the most even.
    fn cheapest(&mut self, range: &Range<usize>, options: &BuildOptions) -> Checked<(usize, usize)> {
        let mut best = ((u64::MAX, 0), 0, 1);
        for (axis, order) in self.orders.iter().enumerate() {
            let (order, costs) = (order.get(range.clone())?, self.costs.get_mut(..range.len())?);
            let mut bounds = GridBox::EMPTY;
            for ((&number, cost), count) in order.iter().zip(&mut *costs).rev().zip(1..) {
                bounds = bounds.union(&self.references.get(number as usize)?.bounds);
                *cost = bounds.area() * options.blocks(count);
            }
            bounds = GridBox::EMPTY;
            for ((&number, second), count) in order.iter().zip(costs.get(1..)?).zip(1..) {
                bounds = bounds.union(&self.references.get(number as usize)?.bounds);
                let rank = (
                    bounds.area() * options.blocks(count) + second,
                    range.len().abs_diff(2 * count as usize),
                );
                if rank < best.0 {
                    best = (rank, axis, count as usize);
                }
            }
        }
        Some((best.1, best.2))
    }

    /// Brings the `first` references along `axis` to the front of all three orders, keeping each part sorted.
    fn split(&mut self, range: &Range<usize>, axis: usize, first: usize) -> Checked {
        for (place, &number) in self.orders.get(axis)?.get(range.clone())?.iter().enumerate() {
            *self.goes_first.get_mut(number as usize)? = u32::from(place < first);
        }
        for (_, order) in self.orders.iter_mut().enumerate().filter(|(other, _)| *other != axis) {
            let order = order.get_mut(range.clone())?;
            let mut front = 0;
            for place in 0..order.len() {
                let number = order[place];
                (*order.get_mut(front)?, *self.second.get_mut(place - front)?) = (number, number);
                front += *self.goes_first.get(number as usize)? as usize;
            }
            copy(self.second, order.get_mut(front..)?);
        }
        Some(())
    }
}
