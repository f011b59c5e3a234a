//! Sorting by small integer keys.

/// Turns the number of keys with each digit into the position of the first of them.
#[inline(always)]
pub(super) fn accumulate(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        (*count, total) = (total, total + *count);
    }
}

/// The position for the next key with `digit`.
#[inline(always)]
pub(super) fn claim(starts: &mut [u32], digit: usize) -> Option<usize> {
    let start = starts.get_mut(digit)?;
    *start += 1;
    Some(*start as usize - 1)
}

/// Fills `order` with the numbers below its length, sorted by a key of 16 bits and then by number. `other` and
/// `counts` are working memory of the same length, which is at least two.
pub(super) fn sort(
    order: &mut [u32],
    other: &mut [u32],
    counts: &mut [u32],
    key: impl Fn(u32) -> Option<usize>,
) -> Option<()> {
    let bits = order.len().checked_ilog2()?.clamp(1, 8);
    let counts = counts.get_mut(..1 << bits)?;
    order.iter_mut().zip(0..).for_each(|(place, number)| *place = number);
    let mut shift = 0;
    while shift < 16 {
        let digit = |number: u32| Some(key(number)? >> shift & ((1 << bits) - 1));
        counts.fill(0);
        for (&number, copy) in order.iter().zip(&mut *other) {
            *counts.get_mut(digit(number)?)? += 1;
            *copy = number;
        }
        accumulate(counts);
        for &number in &*other {
            *order.get_mut(claim(counts, digit(number)?)?)? = number;
        }
        shift += bits;
    }
    Some(())
}
