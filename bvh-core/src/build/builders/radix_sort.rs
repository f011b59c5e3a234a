//! Sorting by small integer keys.

use crate::{invariant::Checked, storage::copy};

/// A stable counting sort. Calls `place` with each of the keyed `items` and its sorted position, and leaves the first
/// position of each key in `starts`. `ranks` is scratch, one for each item.
///
/// No loop stores to an address that depends on a count, since that would stall the loads of later counts.
#[inline(always)]
pub(super) fn counting_sort<T>(
    items: impl Iterator<Item = (u32, T)> + Clone,
    starts: &mut [u32],
    ranks: &mut [u32],
    mut place: impl FnMut(usize, T) -> Checked,
) -> Checked {
    starts.fill(0);
    for ((key, _), rank) in items.clone().zip(&mut *ranks) {
        let count = starts.get_mut(key as usize)?;
        (*rank, *count) = (*count, *count + 1);
    }
    let mut total = 0;
    for count in &mut *starts {
        (*count, total) = (total, total + *count);
    }
    for ((key, item), rank) in items.zip(&*ranks) {
        place((starts.get(key as usize)? + rank) as usize, item)?;
    }
    Some(())
}

/// Fills `order` with the numbers below its length, sorted by a key of 16 bits and then by number. `other`, `counts`
/// and `ranks` are scratch of the same length, which is at least two.
pub(super) fn sort(
    order: &mut [u32],
    [other, counts, ranks]: [&mut [u32]; 3],
    key: impl Fn(u32) -> u32,
) -> Checked {
    let bits = order.len().checked_ilog2()?.clamp(1, 8);
    let counts = counts.get_mut(..1 << bits)?;
    order.iter_mut().zip(0..).for_each(|(place, number)| *place = number);
    let mut shift = 0;
    while shift < 16 {
        copy(order, other);
        let items = other.iter().map(|&number| (key(number) >> shift & ((1 << bits) - 1), number));
        counting_sort(items, counts, ranks, |position, number| {
            order.get_mut(position).map(|to| *to = number)
        })?;
        shift += bits;
    }
    Some(())
}
