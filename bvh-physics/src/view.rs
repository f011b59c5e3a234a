//! Queries on the bodies. Each tests the bodies that have escaped from the index one by one, and then walks the tree of
//! clusters with the [`TreeView`] query of the same name.

use core::{fmt, ops::ControlFlow};

use bvh_core::{
    Aabb, Error, Meter, Ray, Scalar, StepCounter, TreeView,
    heapless::{self, VecView},
    query::Volume,
    tree::Item,
};

use crate::{
    arena::Contents,
    body::{Body, Filter, Handle, Kind},
    index::IndexView,
    invariant::asserted,
    record::{FatBox, Record, flag},
};

/// A body that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found<S: Scalar = f32> {
    /// What edits name it by.
    pub handle: Handle,
    /// The body. Its box is the one that pairs are found by: wider than it was given if there is a
    /// [contact margin](crate::BroadPhase::set_margin) or pairs are [candidates](crate::Pairing::Candidates).
    pub body: Body<S>,
}

/// A [`BroadPhase`](crate::BroadPhase), borrowed for queries on its bodies' boxes. Unless it is
/// [metered](Self::metered), it can be shared between threads. The queries are those of a [`TreeView`], and keep the
/// habits that [`bvh_core::query`] lists.
///
/// Bodies that were inserted or moved far since the last update are tested one by one, so many queries are best
/// made after it.
#[derive(Clone, Copy)]
pub struct View<'a, S: Scalar = f32, C = ()> {
    tree: TreeView<'a, S, C>,
    index: IndexView<'a, S>,
    records: &'a [Record],
    fat_boxes: &'a [FatBox],
    /// Holds every body that has escaped from its box in the index.
    pending: &'a [u32],
    len: usize,
    filter: Option<Filter>,
    counter: C,
}

impl<'a, S: Scalar> View<'a, S> {
    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    pub(crate) fn new(memory: &'a [u8], capacity: usize) -> Self {
        let Some(Contents { state, records, fat_boxes, pending, index, .. }) =
            asserted(Contents::from_bytes(memory, capacity))
        else {
            return Self::default();
        };
        let pending = if state.pending_flags & flag::ESCAPED == 0 { &[] } else { pending };
        let len = state.slots.used() as usize;
        Self { tree: index.tree, index, records, fat_boxes, pending, len, filter: None, counter: () }
    }
}

impl<S: Scalar> Default for View<'_, S> {
    /// A broad phase with no bodies.
    fn default() -> Self {
        let index = IndexView::empty();
        Self {
            tree: index.tree,
            index,
            records: &[],
            fat_boxes: &[],
            pending: &[],
            len: 0,
            filter: None,
            counter: (),
        }
    }
}

impl<S: Scalar, C> fmt::Debug for View<'_, S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("len", &self.len).field("filter", &self.filter).finish_non_exhaustive()
    }
}

impl<'a, S: Scalar, C: StepCounter> View<'a, S, C> {
    /// The number of bodies, whatever the filter.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bodies, whatever the filter.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The same view, but its queries find only the bodies whose filters [meet](Filter::meets) this one.
    #[must_use]
    pub fn filtered(&self, filter: Filter) -> Self {
        Self { filter: Some(filter), ..*self }
    }

    /// The same view, with its queries counted or limited by `meter`. Its items are clusters of bodies, and the
    /// bodies that are tested one by one.
    pub fn metered<'m>(&self, meter: &'m Meter) -> View<'a, S, &'m Meter> {
        let Self { index, records, fat_boxes, pending, len, filter, .. } = *self;
        View {
            tree: self.tree.metered(meter),
            index,
            records,
            fat_boxes,
            pending,
            len,
            filter,
            counter: meter,
        }
    }

    /// The body that `handle` names, whatever the filter.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    #[cfg_attr(precompiled, inline(never))]
    pub fn get(&self, handle: Handle) -> Result<Body<S>, Error> {
        let found = Self { filter: None, ..*self }.at(handle.index(), 0, 0);
        found.filter(|found| found.handle == handle).map(|found| found.body).ok_or(Error::StaleHandle)
    }

    /// Every body, by [index](Handle::index).
    pub fn bodies(&self) -> impl Iterator<Item = Found<S>> + use<'a, S, C> {
        let view = *self;
        (0..self.records.len()).filter_map(move |slot| view.at(slot, 0, 0))
    }

    /// Hands `visit` each body that `volume` touches, until it breaks. A point, a box and a sphere are volumes.
    pub fn overlapping<B>(
        &self,
        volume: &(impl Volume<S> + ?Sized),
        mut visit: impl FnMut(&Found<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let region = volume.enclosing_box()?;
        let mut test = |found: Found<S>| {
            if volume.touches_box(&found.body.bounds) { visit(&found) } else { ControlFlow::Continue(()) }
        };
        (self.escaped().try_for_each(&mut test).break_value()).or_else(|| {
            self.tree.overlapping(volume, |cluster| {
                self.indexed(self.index.items_in(cluster, &region)).try_for_each(&mut test)
            })
        })
    }

    /// Hands `visit` each two bodies whose boxes overlap and whose filters and kinds let them pair, once, until it breaks.
    /// Unlike [`BroadPhase::pairs`](crate::BroadPhase::pairs), it sees every edit and knows of no veto.
    pub fn pairs<B>(&self, mut visit: impl FnMut(&Found<S>, &Found<S>) -> ControlFlow<B>) -> Option<B> {
        let mut test = |a: &Found<S>, b: &Found<S>| {
            let may_pair =
                a.body.filter.meets(b.body.filter) && [a.body.kind, b.body.kind] != [Kind::Static; 2];
            if may_pair && a.body.bounds.overlaps(&b.body.bounds) {
                visit(a, b)
            } else {
                ControlFlow::Continue(())
            }
        };
        // Each escaped body meets the indexed ones, and the escaped ones that are after it on the list.
        let mut rest = *self;
        while let Some(&slot) = rest.pending.split_off_first().filter(|_| self.counter.items(1)) {
            if let Some(a) = self.at(slot as usize, flag::ESCAPED, flag::ESCAPED)
                && let Some(value) = rest.overlapping(&a.body.bounds, |b| test(&a, b))
            {
                return Some(value);
            }
        }
        self.index.pairs(&self.tree, self.counter, |slots| {
            match slots.map(|slot| self.at(slot as usize, flag::ESCAPED, 0)) {
                [Some(a), Some(b)] => test(&a, &b),
                _ => ControlFlow::Continue(()),
            }
        })
    }

    /// The first body that `ray` enters, and the `t` of that. Ties go to the lowest index.
    #[cfg_attr(precompiled, inline(never))]
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<(Found<S>, S)> {
        self.closest_hit_where(ray, |_| true)
    }

    /// Whether `ray` enters any body.
    #[cfg_attr(precompiled, inline(never))]
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        self.any_hit_where(ray, |_| true)
    }

    /// [`Self::closest_hit`] among the bodies that pass `accept`.
    #[inline]
    pub fn closest_hit_where(
        &self,
        ray: &Ray<S>,
        mut accept: impl FnMut(&Found<S>) -> bool,
    ) -> Option<(Found<S>, S)> {
        self.closest_hit_with(ray, |found, entry| accept(found).then_some(entry))
    }

    /// Whether [`Self::closest_hit_where`] would find a body. It stops at the first that passes.
    #[inline]
    pub fn any_hit_where(&self, ray: &Ray<S>, mut accept: impl FnMut(&Found<S>) -> bool) -> bool {
        self.all_hits(
            ray,
            |found, _| if accept(found) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
        )
        .is_some()
    }

    /// [`Self::closest_hit`] for the caller's own shapes. `hit` is given a body and where the ray enters its box,
    /// and gives where the ray meets what is in that box, if it does.
    pub fn closest_hit_with(
        &self,
        ray: &Ray<S>,
        hit: impl FnMut(&Found<S>, S) -> Option<S>,
    ) -> Option<(Found<S>, S)> {
        let entry = |bounds: &Aabb<S>, tmax| bounds.entry(&ray.between(ray.tmin, tmax));
        let mut best = Best { found: None, max: ray.tmax, bound: entry, cost: hit };
        let tmax = best.among(self.escaped()).unwrap_or(ray.tmax);
        let _cluster = self
            .tree
            .closest_hit_with(&ray.between(ray.tmin, tmax), |cluster, _| best.among(self.members(cluster)));
        Some((best.found?, best.max))
    }

    /// Hands `visit` each body that `ray` enters, with the `t` of that, until it breaks.
    pub fn all_hits<B>(
        &self,
        ray: &Ray<S>,
        mut visit: impl FnMut(&Found<S>, S) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut test = |found: Found<S>| {
            found.body.bounds.entry(ray).map_or(ControlFlow::Continue(()), |t| visit(&found, t))
        };
        (self.escaped().try_for_each(&mut test).break_value())
            .or_else(|| self.tree.all_hits(ray, |cluster, _| self.members(cluster).try_for_each(&mut test)))
    }

    /// The first body that `moving` touches as it [sweeps](Aabb::sweep), and the `t` of that. Ties go to the lowest
    /// index.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`].
    pub fn sweep(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
    ) -> Result<Option<(Found<S>, S)>, Error> {
        self.sweep_where(moving, direction, tmax, |_| true)
    }

    /// [`Self::sweep`] among the bodies that pass `accept`.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_where(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        mut accept: impl FnMut(&Found<S>) -> bool,
    ) -> Result<Option<(Found<S>, S)>, Error> {
        self.sweep_with(moving, direction, tmax, |found, entry| accept(found).then_some(entry))
    }

    /// [`Self::sweep`] for the caller's own shapes, with `hit` as in [`Self::closest_hit_with`].
    ///
    /// # Errors
    /// As [`Self::sweep`].
    pub fn sweep_with(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        hit: impl FnMut(&Found<S>, S) -> Option<S>,
    ) -> Result<Option<(Found<S>, S)>, Error> {
        let direction = direction.into();
        // Invalid input enters no box, and the tree's sweep then names the fault.
        let entry = |bounds: &Aabb<S>, tmax| moving.sweep(direction, tmax, bounds).unwrap_or(None);
        let mut best = Best { found: None, max: tmax, bound: entry, cost: hit };
        let tmax = best.among(self.escaped()).unwrap_or(tmax);
        let _cluster =
            self.tree.sweep_with(moving, direction, tmax, |cluster, _| best.among(self.members(cluster)))?;
        Ok(best.found.map(|found| (found, best.max)))
    }

    /// Hands `visit` each body that [`Self::sweep_where`] might give, with its `t`, until it breaks.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    pub fn sweep_all<B>(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        mut visit: impl FnMut(&Found<S>, S) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let direction = direction.into();
        // Invalid input enters no box, and the tree's sweep then names the fault.
        let mut test = |found: Found<S>| match moving.sweep(direction, tmax, &found.body.bounds) {
            Ok(Some(t)) => visit(&found, t),
            _ => ControlFlow::Continue(()),
        };
        if let ControlFlow::Break(value) = self.escaped().try_for_each(&mut test) {
            return Ok(Some(value));
        }
        self.tree
            .sweep_all(moving, direction, tmax, |cluster, _| self.members(cluster).try_for_each(&mut test))
    }

    /// The body whose box is nearest to `point`, if one is within `limit`, and its distance. Ties go to the lowest index.
    pub fn nearest(&self, point: impl Into<[S; 3]>, limit: S) -> Option<(Found<S>, S)> {
        self.nearest_where(point, limit, |_| true)
    }

    /// [`Self::nearest`] among the bodies that pass `accept`.
    pub fn nearest_where(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        mut accept: impl FnMut(&Found<S>) -> bool,
    ) -> Option<(Found<S>, S)> {
        let point = point.into();
        self.nearest_with(point, limit, |found| accept(found).then(|| found.body.bounds.distance(point)))
    }

    /// [`Self::nearest`] for the caller's own shapes. `distance` measures what is in a body's box, or gives `None` to pass it
    /// over. It may be asked about bodies that are too far.
    pub fn nearest_with(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        distance: impl FnMut(&Found<S>) -> Option<S>,
    ) -> Option<(Found<S>, S)> {
        let mut found = heapless::Vec::<_, 1>::new();
        self.k_nearest_with(point, limit, &mut found, distance);
        found.pop()
    }

    /// Refills `found` with as many of the nearest bodies as it has room for, nearest first. Only those within `limit` that
    /// pass `accept` count.
    pub fn k_nearest(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        found: &mut VecView<(Found<S>, S)>,
        mut accept: impl FnMut(&Found<S>) -> bool,
    ) {
        let point = point.into();
        self.k_nearest_with(point, limit, found, |found| {
            accept(found).then(|| found.body.bounds.distance(point))
        });
    }

    /// [`Self::k_nearest`], with distances as for [`Self::nearest_with`].
    pub fn k_nearest_with(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        found: &mut VecView<(Found<S>, S)>,
        mut distance: impl FnMut(&Found<S>) -> Option<S>,
    ) {
        let point = point.into();
        found.clear();
        if !(point.iter().all(|value| value.is_finite()) && limit >= S::ZERO) {
            return;
        }
        let rank = |&(found, distance): &(Found<S>, S)| {
            // Distances that are too great for the scalar are all held to its greatest value.
            let beyond = || S::squared_distance(point, found.body.bounds.clamp(point));
            (distance, (distance == S::MAX).then(beyond), found.handle)
        };
        // Gives the last one's distance once `found` is full, since nothing farther is then wanted.
        let mut offer = |body: Found<S>| {
            let mut new = (body, distance(&body).filter(|&distance| distance <= limit)?);
            let place = found.iter().rposition(|old| rank(old) < rank(&new)).map_or(0, |before| before + 1);
            found.iter_mut().skip(place).for_each(|old| core::mem::swap(old, &mut new));
            let _farthest = found.push(new);
            found.last().filter(|_| found.is_full()).map(|last| last.1.greater(S::ZERO))
        };
        let limit = self.escaped().filter_map(&mut offer).last().unwrap_or(limit);
        let _cluster = self
            .tree
            .nearest_with(point, limit, |cluster| self.members(cluster).filter_map(&mut offer).last());
    }

    /// Goes into each node, cluster and body whose box passes `enter`, and hands `visit` each such body, until it breaks. The
    /// boxes of nodes are rounded outward, and may reach to the ends of the scalar's range.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb<S>) -> bool,
        mut visit: impl FnMut(&Found<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut test = |found: Found<S>| {
            if enter(&found.body.bounds) { visit(&found) } else { ControlFlow::Continue(()) }
        };
        (self.escaped().try_for_each(&mut test).break_value())
            .or_else(|| self.tree.traverse(&enter, |cluster| self.members(cluster).try_for_each(&mut test)))
    }

    /// The body of least `cost`, and that cost; the lowest index on a tie. `bound` gives a value that nothing in a box costs
    /// less than, and nodes are entered in that order. `None` passes a box or a body over.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb<S>) -> Option<S>,
        mut cost: impl FnMut(&Found<S>) -> Option<S>,
    ) -> Option<(Found<S>, S)> {
        let within = |bounds: &Aabb<S>, max| bound(bounds).filter(|&bound| bound <= max);
        let mut best =
            Best { found: None, max: S::UNLIMITED, bound: within, cost: |found: &_, _| cost(found) };
        let max = best.among(self.escaped()).unwrap_or(S::UNLIMITED);
        let _cluster =
            self.tree.minimize(|bounds| within(bounds, max), |cluster| best.among(self.members(cluster)));
        Some((best.found?, best.max))
    }

    /// The body in `slot`, if it passes the filter and has just the `wanted` ones of `flags`.
    #[inline(always)]
    fn at(&self, slot: usize, flags: u16, wanted: u16) -> Option<Found<S>> {
        let (record, fat_box) = self.records.get(slot).zip(self.fat_boxes.get(slot))?;
        let passes = record.flags & (flags | flag::PRESENT) == wanted | flag::PRESENT
            && self.filter.is_none_or(|filter| filter.meets(record.filter));
        passes.then(|| Found {
            handle: Handle { index: slot as u32, generation: fat_box.generation },
            body: record.body(),
        })
    }

    #[inline(always)]
    fn escaped(&self) -> impl Iterator<Item = Found<S>> {
        let pending = self.pending.iter().take_while(|_| self.counter.items(1));
        pending.filter_map(|&slot| self.at(slot as usize, flag::ESCAPED, flag::ESCAPED))
    }

    /// The bodies in `slots` that have not escaped.
    #[inline(always)]
    fn indexed(&self, slots: impl Iterator<Item = usize>) -> impl Iterator<Item = Found<S>> {
        slots.filter_map(|slot| self.at(slot, flag::ESCAPED, 0))
    }

    #[inline(always)]
    fn members(&self, cluster: &Item<S>) -> impl Iterator<Item = Found<S>> {
        self.indexed(self.index.items(cluster))
    }
}

/// The body of least cost so far. For a ray or a sweep the cost is `t`.
struct Best<S: Scalar, B, C> {
    found: Option<Found<S>>,
    /// Its cost, or the limit while there is none.
    max: S,
    /// The least cost of what is in a box, unless that is above the given `max`.
    bound: B,
    /// A body's cost, given its bound.
    cost: C,
}

impl<S: Scalar, B: Fn(&Aabb<S>, S) -> Option<S>, C: FnMut(&Found<S>, S) -> Option<S>> Best<S, B, C> {
    /// Tests more bodies, and gives the cost of the best.
    #[inline(always)]
    fn among(&mut self, bodies: impl Iterator<Item = Found<S>>) -> Option<S> {
        for new in bodies {
            if let Some(cost) =
                (self.bound)(&new.body.bounds, self.max).and_then(|bound| (self.cost)(&new, bound))
                && (cost < self.max
                    || (cost == self.max && self.found.is_none_or(|old| new.handle < old.handle)))
            {
                (self.found, self.max) = (Some(new), cost);
            }
        }
        self.found.map(|_| self.max)
    }
}
