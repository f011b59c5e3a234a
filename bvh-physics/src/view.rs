//! Scene queries.

use core::ops::ControlFlow;

use bvh_core::{Aabb, Error, Meter, Ray, Scalar, StepCounter, TreeView, query::Volume};

use crate::{
    arena::Contents,
    body::{Body, Filter, Handle},
    index::Reader,
    record::{Guard, Record, flag},
};

/// A body that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found<S: Scalar = f32> {
    /// What edits name it by.
    pub handle: Handle,
    /// The body. Its box is the one that pairs are found by: wider than it was given if there is a
    /// [margin](crate::BroadPhase::set_margin) or pairs are [candidates](crate::Pairing::Candidates).
    pub body: Body<S>,
}

/// A [`BroadPhase`](crate::BroadPhase), borrowed for queries on its bodies' boxes. Unless it is
/// [metered](Self::metered), it can be shared between threads.
///
/// Bodies that were inserted or moved far since the last update are tested one by one, so many queries are best
/// made after it.
#[derive(Clone, Copy)]
pub struct View<'a, S: Scalar = f32, C = ()> {
    tree: TreeView<'a, S, C>,
    index: Reader<'a, S>,
    records: &'a [Record],
    guards: &'a [Guard],
    /// Holds every body that has escaped from its box in the index.
    pending: &'a [u32],
    filter: Option<Filter>,
    counter: C,
}

impl<'a, S: Scalar> View<'a, S> {
    #[inline]
    pub(crate) fn new(contents: Option<Contents<'a, S>>) -> Self {
        let Some(Contents { state, records, guards, pending, index }) = contents else {
            let index = Reader::empty();
            return Self {
                tree: index.tree,
                index,
                records: &[],
                guards: &[],
                pending: &[],
                filter: None,
                counter: (),
            };
        };
        let pending = if state.pending_flags & flag::ESCAPED == 0 { &[] } else { pending };
        Self { tree: index.tree, index, records, guards, pending, filter: None, counter: () }
    }
}

impl<'a, S: Scalar, C: StepCounter> View<'a, S, C> {
    /// The same view, but its queries find only the bodies whose filters [meet](Filter::meets) this one.
    #[must_use]
    pub fn filtered(&self, filter: Filter) -> Self {
        Self { filter: Some(filter), ..*self }
    }

    /// The same view, with its queries counted or limited by `meter`. Its items are clusters of bodies, and the
    /// bodies that are tested one by one.
    pub fn metered<'m>(&self, meter: &'m Meter) -> View<'a, S, &'m Meter> {
        let Self { index, records, guards, pending, filter, .. } = *self;
        View { tree: self.tree.metered(meter), index, records, guards, pending, filter, counter: meter }
    }

    /// The body that `handle` names, whatever the filter.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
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
        volume: &impl Volume<S>,
        mut visit: impl FnMut(&Found<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let region = volume.enclosing_box()?;
        let mut test = |found: Found<S>| {
            if volume.touches_box(&found.body.bounds) { visit(&found) } else { ControlFlow::Continue(()) }
        };
        (self.escaped().try_for_each(&mut test).break_value()).or_else(|| {
            self.tree.overlapping(volume, |cluster| {
                self.within(cluster.handle.index(), &region).try_for_each(&mut test)
            })
        })
    }

    /// The first body that `ray` enters, and the `t` of that. Ties go to the lowest index.
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<(Found<S>, S)> {
        self.closest_hit_with(ray, |_, entry| Some(entry))
    }

    /// [`Self::closest_hit`] for the caller's own shapes. `hit` is given a body and where the ray enters its box,
    /// and gives where the ray meets what is in that box, if it does.
    pub fn closest_hit_with(
        &self,
        ray: &Ray<S>,
        hit: impl FnMut(&Found<S>, S) -> Option<S>,
    ) -> Option<(Found<S>, S)> {
        let entry = |bounds: &Aabb<S>, tmax| bounds.entry(&ray.between(ray.tmin, tmax));
        let mut first = First { best: None, tmax: ray.tmax, entry, hit };
        first.among(self.escaped());
        self.tree.closest_hit_with(&ray.between(ray.tmin, first.tmax), |cluster, _| {
            first.among(self.within(cluster.handle.index(), &cluster.bounds))
        });
        Some((first.best?, first.tmax))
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
        (self.escaped().try_for_each(&mut test).break_value()).or_else(|| {
            self.tree.all_hits(ray, |cluster, _| {
                self.within(cluster.handle.index(), &cluster.bounds).try_for_each(&mut test)
            })
        })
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
        self.sweep_with(moving, direction, tmax, |_, entry| Some(entry))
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
        let mut first = First { best: None, tmax, entry, hit };
        first.among(self.escaped());
        self.tree.sweep_with(moving, direction, first.tmax, |cluster, _| {
            first.among(self.within(cluster.handle.index(), &cluster.bounds))
        })?;
        Ok(first.best.map(|best| (best, first.tmax)))
    }

    /// The body in `slot`, if it passes the filter and has just the `wanted` ones of `flags`.
    #[inline(always)]
    fn at(&self, slot: usize, flags: u16, wanted: u16) -> Option<Found<S>> {
        let record = self
            .records
            .get(slot)
            .filter(|record| record.flags & (flags | flag::PRESENT) == wanted | flag::PRESENT)?;
        self.filter.is_none_or(|filter| filter.meets(record.filter)).then_some(())?;
        Some(Found {
            handle: Handle { index: slot as u32, generation: self.guards.get(slot)?.generation },
            body: record.body(),
        })
    }

    #[inline(always)]
    fn escaped(&self) -> impl Iterator<Item = Found<S>> {
        let pending = self.pending.iter().take_while(|_| self.counter.items(1));
        pending.filter_map(|&slot| self.at(slot as usize, flag::ESCAPED, flag::ESCAPED))
    }

    #[inline(always)]
    fn within(&self, cluster: usize, region: &Aabb<S>) -> impl Iterator<Item = Found<S>> {
        self.index.items_in(cluster, region).filter_map(|slot| self.at(slot, flag::ESCAPED, 0))
    }
}

/// The earliest hit so far.
struct First<S: Scalar, E, H> {
    best: Option<Found<S>>,
    tmax: S,
    entry: E,
    hit: H,
}

impl<S: Scalar, E: Fn(&Aabb<S>, S) -> Option<S>, H: FnMut(&Found<S>, S) -> Option<S>> First<S, E, H> {
    /// Tests more bodies, and gives the time of the best.
    #[inline(always)]
    fn among(&mut self, bodies: impl Iterator<Item = Found<S>>) -> Option<S> {
        for found in bodies {
            if let Some(t) =
                (self.entry)(&found.body.bounds, self.tmax).and_then(|entry| (self.hit)(&found, entry))
                && (t < self.tmax
                    || (t == self.tmax && self.best.is_none_or(|best| found.handle < best.handle)))
            {
                (self.best, self.tmax) = (Some(found), t);
            }
        }
        self.best.map(|_| self.tmax)
    }
}
