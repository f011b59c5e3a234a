//! The nearest items.

use heapless::VecView;

use crate::{
    math::is_finite,
    probe::{DistanceProbe, GO_ON, Scalar},
    tree::view::{Item, TreeView},
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> TreeView<'_, S, C> {
    /// The item whose box is nearest to `point`, if one is within `limit`, and its distance. Ties go to the lowest
    /// index.
    #[inline]
    pub fn nearest(&self, point: impl Into<[S; 3]>, limit: S) -> Option<(Item<S>, S)> {
        self.nearest_where(point, limit, |_| true)
    }

    /// [`Self::nearest`] among the items that pass `accept`.
    #[inline]
    pub fn nearest_where(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        mut accept: impl FnMut(&Item<S>) -> bool,
    ) -> Option<(Item<S>, S)> {
        let point = point.into();
        self.nearest_with(point, limit, |item| accept(item).then(|| item.bounds.distance(point)))
    }

    /// Refills `found` with as many of the nearest items as it has room for, nearest first. Only those within `limit` that
    /// pass `accept` count.
    #[inline]
    pub fn k_nearest(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        found: &mut VecView<(Item<S>, S)>,
        mut accept: impl FnMut(&Item<S>) -> bool,
    ) {
        let point = point.into();
        self.k_nearest_with(point, limit, found, |item| accept(item).then(|| item.bounds.distance(point)));
    }

    /// [`Self::nearest`] among the caller's own primitives. `distance` measures what an item stands for, which lies
    /// in its box, or gives `None` to skip it.
    #[inline]
    pub fn nearest_with(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        distance: impl FnMut(&Item<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut found = heapless::Vec::<_, 1>::new();
        self.k_nearest_with(point, limit, &mut found, distance);
        found.pop()
    }

    /// [`Self::k_nearest`], with distances as for [`Self::nearest_with`].
    #[inline]
    pub fn k_nearest_with(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        found: &mut VecView<(Item<S>, S)>,
        mut distance: impl FnMut(&Item<S>) -> Option<S>,
    ) {
        let point = point.into();
        found.clear();
        let Some(squared) = squared_limit(point, limit) else { return };
        let rank = |&(item, distance): &(Item<S>, S)| {
            // Distances that are too great for the scalar all saturate, so their exact squares break the tie.
            let beyond = || S::squared_distance(point, item.bounds.clamp(point));
            (distance, (distance == S::MAX).then(beyond), item.handle)
        };
        _ = self.search(&mut S::DistanceProbe::new(point, squared), |probe, item, _| {
            if let Some(distance) = distance(item).filter(|&distance| distance <= limit)
                && let Some(last) = keep(found, (*item, distance), rank)
            {
                probe.shorten(S::square(last.1.greater(S::ZERO)));
            }
            GO_ON
        });
    }
}

/// `None` if the query is not valid.
#[inline(always)]
pub(crate) fn squared_limit<S: Scalar>(point: [S; 3], limit: S) -> Option<S::Squared> {
    (is_finite(point) && limit >= S::ZERO).then(|| S::square(limit))
}

/// Puts `new` in its place in `found`, which is sorted, unless it is there already or would fall off the end. Gives
/// the last of them if there is no room for more.
#[inline]
pub(crate) fn keep<T, R: PartialOrd>(
    found: &mut VecView<T>,
    mut new: T,
    rank: impl Fn(&T) -> R,
) -> Option<&T> {
    // Candidates come roughly nearest first, so the search starts from the end.
    let place = found.iter().rposition(|old| rank(old) < rank(&new)).map_or(0, |before| before + 1);
    if found.get(place).is_none_or(|old| rank(old) != rank(&new)) {
        found.iter_mut().skip(place).for_each(|old| core::mem::swap(old, &mut new));
        let _dropped = found.push(new);
    }
    found.last().filter(|_| found.is_full())
}
