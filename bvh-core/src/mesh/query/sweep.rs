//! Choosing a sweep's answer among its contacts.
//!
//! A contact on an edge is smoothed by a search of its own, which may change its rank and a filter's verdict. With no
//! filter only the winner needs that, and a small chip has no stack for one search within another. So such a contact is
//! put off until the walk is over, and the walk is repeated if it then loses.

use super::{
    float::Measure,
    inner_edges::{Smoothing, extent, smooth},
    surface::Surface,
};
use crate::{
    config::{SMALL_CODE, SMALL_STACK, out_of_line},
    error::Error,
    math::{Aabb, Body, Contact, Corners, Number, Path, Sweep, centre_ray},
    mesh::view::MeshView,
    probe::Scalar,
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> MeshView<'_, S, C> {
    /// Moves `shape` by `t` times `direction`, for `t` from zero to `tmax`, and gives its first contact. `direction` may
    /// have any length, even zero.
    ///
    /// A shape that starts in contact gets its deepest contact. Other ties go to the lowest-numbered triangle.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`].
    #[inline]
    pub fn sweep(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
    ) -> Result<Option<Contact<S>>, Error> {
        sweep(self, shape, direction.into(), tmax, None::<fn(&_) -> _>)
    }

    /// [`Self::sweep`] among the contacts that pass `accept`. A character that rests on the ground passes over those
    /// whose normals it is not moving against. It needs no skin: the inner edges of a flat floor have the floor's normal.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_where(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        accept: impl FnMut(&Contact<S>) -> bool,
    ) -> Result<Option<Contact<S>>, Error> {
        sweep(self, shape, direction.into(), tmax, Some(accept))
    }
}

/// A contact's `t`, its negated depth, its owner and its triangle. The least wins.
type Rank<S, O> = (S, S, O, u32);

struct Candidate<S: Number, O> {
    owner: O,
    contact: Contact<S>,
    /// What contacts at the start rank by; the least number for the others.
    depth: S,
}

impl<S: Scalar, O: Copy + PartialOrd> Candidate<S, O> {
    #[inline(always)]
    fn new(owner: O, triangle: u32, contact: &Contact<S>) -> Self {
        let depth = if contact.starts_in_contact { contact.depth } else { S::MIN };
        Self { owner, contact: Contact { triangle, ..*contact }, depth }
    }

    #[inline(always)]
    fn rank(&self) -> Rank<S, O> {
        (self.contact.t, S::ZERO.saturating_sub(self.depth), self.owner, self.contact.triangle)
    }

    #[inline(always)]
    fn beats(&self, rival: Option<&Self>) -> bool {
        rival.is_none_or(|rival| self.rank() < rival.rank())
    }
}

/// A candidate that is yet to be smoothed, and its triangle.
type PutOff<S, O> = (Candidate<S, O>, Corners<S>);

/// One sweep, over all its walks.
struct Contest<'a, S: Scalar, T: Surface<S>, B, F> {
    surface: &'a T,
    shape: &'a B,
    path: &'a Path<S>,
    filter: Option<F>,
    best: Option<Candidate<S, T::Owner>>,
    /// The best that this walk has put off, and the rank of the one that the last walk did.
    put_off: Option<PutOff<S, T::Owner>>,
    last: Option<Rank<S, T::Owner>>,
}

#[inline(always)]
pub(crate) fn sweep<S: Scalar, T: Surface<S>>(
    surface: &T,
    shape: &impl Sweep<S>,
    direction: [S; 3],
    tmax: S,
    filter: Option<impl FnMut(&T::Owned<Contact<S>>) -> bool>,
) -> Result<Option<T::Owned<Contact<S>>>, Error> {
    let (centre, reach, radius) = shape.hull().ok_or(Error::InvalidShape)?;
    let path = Path { ray: centre_ray(centre, direction, tmax)?, reach, radius };
    let mut contest = Contest { surface, shape, path: &path, filter, best: None, put_off: None, last: None };
    loop {
        if !contest.search_start() {
            out_of_line(|| {
                surface
                    .search_along(&path, |owner, triangle, corners| contest.offer(owner, triangle, corners))
            });
        }
        if !out_of_line(|| contest.settle()) {
            return Ok(contest.best.map(|best| T::join(best.owner, best.contact)));
        }
    }
}

impl<S: Scalar, T: Surface<S>, B: Body<S>, F: FnMut(&T::Owned<Contact<S>>) -> bool> Contest<'_, S, T, B, F> {
    /// The `t` and the depth that a contact must match. A filter may yet refuse the one that is put off.
    #[inline(always)]
    fn bar(&self) -> (S, S) {
        let put_off = self.put_off.as_ref().map(|it| &it.0).filter(|_| self.filter.is_none());
        put_off.or(self.best.as_ref()).map_or((self.path.ray.tmax, S::MIN), |bar| (bar.contact.t, bar.depth))
    }

    /// Looks for a ball's deepest contact, nearest triangles first. Says whether there is one: no later contact can win.
    ///
    /// A filter mostly refuses such contacts, and a small chip has no room for a second kind of search. Q16.16 must
    /// settle its ties as such a chip does.
    #[inline(always)]
    fn search_start(&mut self) -> bool {
        if const { SMALL_CODE || !B::IS_BALL || !S::IS_FLOAT } || self.filter.is_some() {
            return false;
        }
        let (surface, Path { ray, radius, .. }) = (self.surface, self.path);
        let limit = |depth: S| {
            let gap = radius.saturating_sub(depth.greater(S::ZERO)).greater(S::ZERO);
            S::square(gap.saturating_add(S::rounding(*radius)))
        };
        let first = limit(self.bar().1);
        surface.search_near(ray.origin.into(), first, Measure::Lenient, |owner, _, triangle, corners| {
            self.test(owner, triangle, corners, S::ZERO);
            limit(self.bar().1)
        });
        self.bar().1 > S::MIN
    }

    /// Gives the `t` up to which contacts are still of interest.
    #[inline(always)]
    fn offer(&mut self, owner: T::Owner, triangle: u32, corners: &Corners<S>) -> S {
        let (tmax, depth) = self.bar();
        let is_too_shallow =
            depth > S::ZERO && self.path.max_penetration(corners) < depth.lesser(self.shape.exact_depth());
        if !is_too_shallow {
            self.test(owner, triangle, corners, tmax);
        }
        self.bar().0
    }

    #[inline(always)]
    fn test(&mut self, owner: T::Owner, triangle: u32, corners: &Corners<S>, tmax: S) {
        if let Some(contact) = &self.shape.contact(self.path.ray.direction.into(), tmax, corners) {
            out_of_line(|| self.consider(Candidate::new(owner, triangle, contact), corners));
        }
    }

    #[inline(always)]
    fn consider(&mut self, mut next: Candidate<S, T::Owner>, corners: &Corners<S>) {
        if !next.beats(self.best.as_ref()) || self.last.is_some_and(|last| next.rank() <= last) {
            return;
        }
        let (is_filtered, is_repeat) = (self.filter.is_some(), self.last.is_some());
        // A filter must see each normal. With none, all are smoothed only once putting off has failed, and stack allows.
        let is_eager = is_filtered || (is_repeat && !SMALL_STACK);
        if is_eager && self.smooth(&mut next, corners, !SMALL_STACK) == Smoothing::Done {
            let was_shown_before = is_filtered && is_repeat;
            if !was_shown_before {
                self.take(next);
            }
        } else if next.beats(self.put_off.as_ref().map(|it| &it.0)) {
            self.put_off = Some((next, *corners));
        }
    }

    /// Decides on the contact that was put off. Says whether another may still win.
    #[inline(always)]
    fn settle(&mut self) -> bool {
        let Some((mut next, corners)) = self.put_off.take().filter(|it| it.0.beats(self.best.as_ref()))
        else {
            return false;
        };
        let rank = next.rank();
        self.smooth(&mut next, &corners, true);
        self.take(next);
        self.last = Some(rank);
        self.best.as_ref().is_none_or(|best| best.rank() > rank)
    }

    #[inline(always)]
    fn take(&mut self, next: Candidate<S, T::Owner>) {
        if next.beats(self.best.as_ref())
            && self.filter.as_mut().is_none_or(|accept| accept(&T::join(next.owner, next.contact)))
        {
            self.best = Some(next);
        }
    }

    #[inline(always)]
    fn smooth(&self, next: &mut Candidate<S, T::Owner>, corners: &Corners<S>, may_search: bool) -> Smoothing {
        // Unless a filter has passed it over, the surface before an inner edge has been touched first. Only a box can
        // meet that edge like a wall from a hair above the surface.
        let may_touch_more = self.filter.is_some() || next.contact.starts_in_contact;
        if !(may_touch_more || B::HAS_EDGES) {
            return Smoothing::Done;
        }
        let surface = may_search.then_some(self.surface);
        smooth(surface, self.shape, self.path, corners, may_touch_more, (&mut next.contact, &mut next.depth))
    }
}

impl<S: Scalar> Path<S> {
    /// The shortest way out of a triangle is no longer than this, the least way along an axis that parts their boxes.
    #[inline(never)]
    fn max_penetration(&self, corners: &Corners<S>) -> S {
        let (centre, [min, max]): ([S; 3], _) = (self.ray.origin.into(), Aabb::around(*corners).corners());
        let along = |axis: usize| {
            let inside =
                centre[axis].saturating_sub(min[axis]).lesser(max[axis].saturating_sub(centre[axis]));
            let size = extent(&[centre[axis], min[axis], max[axis], self.radius]);
            self.reach[axis].saturating_add(inside).saturating_add(S::rounding(size))
        };
        along(0).lesser(along(1)).lesser(along(2))
    }
}
