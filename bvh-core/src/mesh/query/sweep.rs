//! Choosing a sweep's answer among its contacts, as a collector does in Jolt.
//!
//! Correcting the normal of a contact on an [inner edge](super::inner_edges) takes a search of its own, and may change the
//! contact's rank and a filter's verdict. With no filter only the winner needs that, and a small chip has no stack for one
//! search within another. So the best such contact is *deferred* until the walk is over. If it then loses, the walk is
//! repeated for the contacts that rank after it.

use super::{
    float::Measure,
    inner_edges::{Correction, OtherContacts, correct_normal, max_abs},
    surface::Surface,
};
use crate::{
    config::{SMALL_CODE, SMALL_STACK, out_of_line},
    error::Error,
    math::{Aabb, Contact, Corners, Number, Path, SealedSweep, Sweep, centre_ray},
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

    /// [`Self::sweep`] among the contacts that pass `accept`. A character that rests on the ground rejects those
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

/// A contact's `t`, its negated penetration, its instance and its triangle. The least wins.
type Rank<S, O> = (S, S, O, u32);

struct Candidate<S: Number, O> {
    instance: O,
    contact: Contact<S>,
    /// What contacts at the start rank by; `S::MIN` for the others.
    penetration: S,
}

impl<S: Scalar, O: Copy + PartialOrd> Candidate<S, O> {
    #[inline(always)]
    fn new(instance: O, triangle: u32, contact: &Contact<S>) -> Self {
        let penetration = if contact.starts_in_contact { contact.depth } else { S::MIN };
        Self { instance, contact: Contact { triangle, ..*contact }, penetration }
    }

    #[inline(always)]
    fn rank(&self) -> Rank<S, O> {
        (self.contact.t, S::ZERO.saturating_sub(self.penetration), self.instance, self.contact.triangle)
    }

    #[inline(always)]
    fn beats(&self, rival: Option<&Self>) -> bool {
        rival.is_none_or(|rival| self.rank() < rival.rank())
    }
}

/// A candidate whose normal is yet to be corrected, and its triangle.
type Deferred<S, O> = (Candidate<S, O>, Corners<S>);

/// One sweep, over all its walks.
struct Collector<'a, S: Scalar, T: Surface<S>, B, F> {
    surface: &'a T,
    shape: &'a B,
    path: &'a Path<S>,
    filter: Option<F>,
    best: Option<Candidate<S, T::InstanceId>>,
    /// The best candidate that this walk has deferred, and the rank that the previous walk's had before its correction.
    deferred: Option<Deferred<S, T::InstanceId>>,
    resolved: Option<Rank<S, T::InstanceId>>,
}

#[inline(always)]
pub(crate) fn sweep<S: Scalar, T: Surface<S>>(
    surface: &T,
    shape: &impl Sweep<S>,
    direction: [S; 3],
    tmax: S,
    filter: Option<impl FnMut(&T::WithInstance<Contact<S>>) -> bool>,
) -> Result<Option<T::WithInstance<Contact<S>>>, Error> {
    let (centre, half_extent, radius) = shape.bounding_volumes().ok_or(Error::InvalidShape)?;
    let path = Path { ray: centre_ray(centre, direction, tmax)?, half_extent, radius };
    let mut collector =
        Collector { surface, shape, path: &path, filter, best: None, deferred: None, resolved: None };
    loop {
        if !collector.search_start() {
            out_of_line(|| {
                surface.search_along(&path, |instance, number, corners| {
                    collector.offer(instance, number, corners)
                })
            });
        }
        if !out_of_line(|| collector.resolve_deferred()) {
            return Ok(collector.best.map(|best| T::join(best.instance, best.contact)));
        }
    }
}

impl<S: Scalar, T: Surface<S>, B: SealedSweep<S>, F: FnMut(&T::WithInstance<Contact<S>>) -> bool>
    Collector<'_, S, T, B, F>
{
    /// The `t` and the penetration that a contact must match. A filter may yet reject the deferred one.
    #[inline(always)]
    fn threshold(&self) -> (S, S) {
        let deferred = self.deferred.as_ref().map(|it| &it.0).filter(|_| self.filter.is_none());
        let rival = deferred.or(self.best.as_ref());
        rival.map_or((self.path.ray.tmax, S::MIN), |it| (it.contact.t, it.penetration))
    }

    /// Looks for a sphere's deepest contact at the start, nearest triangles first. Says whether there is one, since then no
    /// later contact can win.
    ///
    /// It is skipped with a filter, which mostly rejects such contacts, and on a small chip, which has no room for a second
    /// kind of search. Q16.16 always skips it, to break ties as such a chip does.
    #[inline(always)]
    fn search_start(&mut self) -> bool {
        if const { SMALL_CODE || !B::IS_SPHERE || !S::IS_FLOAT } || self.filter.is_some() {
            return false;
        }
        let (surface, Path { ray, radius, .. }) = (self.surface, self.path);
        let limit = |penetration: S| {
            let gap = radius.saturating_sub(penetration.greater(S::ZERO)).greater(S::ZERO);
            S::square(gap.saturating_add(S::rounding(*radius)))
        };
        let first = limit(self.threshold().1);
        surface.search_near(ray.origin.into(), first, Measure::Lenient, |instance, _, triangle, corners| {
            self.test(instance, triangle, corners, S::ZERO);
            limit(self.threshold().1)
        });
        self.threshold().1 > S::MIN
    }

    /// Gives the `t` up to which contacts are still of interest.
    #[inline(always)]
    fn offer(&mut self, instance: T::InstanceId, triangle: u32, corners: &Corners<S>) -> S {
        let (tmax, penetration) = self.threshold();
        let is_too_shallow = penetration > S::ZERO
            && self.path.max_penetration(corners) < penetration.lesser(self.shape.max_exact_penetration());
        if !is_too_shallow {
            self.test(instance, triangle, corners, tmax);
        }
        self.threshold().0
    }

    #[inline(always)]
    fn test(&mut self, instance: T::InstanceId, triangle: u32, corners: &Corners<S>, tmax: S) {
        if let Some(contact) = &self.shape.contact(self.path.ray.direction.into(), tmax, corners) {
            out_of_line(|| self.consider(Candidate::new(instance, triangle, contact), corners));
        }
    }

    #[inline(always)]
    fn consider(&mut self, mut next: Candidate<S, T::InstanceId>, corners: &Corners<S>) {
        if !next.beats(self.best.as_ref()) || self.resolved.is_some_and(|resolved| next.rank() <= resolved) {
            return;
        }
        let (is_filtered, is_repeat) = (self.filter.is_some(), self.resolved.is_some());
        // A filter must see each normal. With none, all are corrected only once deferring has failed, and if stack allows.
        let is_eager = is_filtered || (is_repeat && !SMALL_STACK);
        let surface = (!SMALL_STACK).then_some(self.surface);
        if is_eager && self.correct_normal(&mut next, corners, surface) == Correction::Done {
            let was_shown_before = is_filtered && is_repeat;
            if !was_shown_before {
                self.take(next);
            }
        } else if next.beats(self.deferred.as_ref().map(|it| &it.0)) {
            self.deferred = Some((next, *corners));
        }
    }

    /// Corrects the deferred contact and takes it if it wins. Says whether another may still win.
    #[inline(always)]
    fn resolve_deferred(&mut self) -> bool {
        let Some((mut next, corners)) = self.deferred.take().filter(|it| it.0.beats(self.best.as_ref()))
        else {
            return false;
        };
        let rank = next.rank();
        let correction = self.correct_normal(&mut next, &corners, Some(self.surface));
        debug_assert!(correction == Correction::Done);
        self.take(next);
        self.resolved = Some(rank);
        self.best.as_ref().is_none_or(|best| best.rank() > rank)
    }

    #[inline(always)]
    fn take(&mut self, next: Candidate<S, T::InstanceId>) {
        if next.beats(self.best.as_ref())
            && self.filter.as_mut().is_none_or(|accept| accept(&T::join(next.instance, next.contact)))
        {
            self.best = Some(next);
        }
    }

    #[inline(always)]
    fn correct_normal(
        &self,
        next: &mut Candidate<S, T::InstanceId>,
        corners: &Corners<S>,
        surface: Option<&T>,
    ) -> Correction {
        // The surface before an inner edge is touched first, unless a filter has rejected it or the shape starts in
        // contact. Only a box can meet that edge like a wall from just above the surface.
        let others = match self.filter.is_some() || next.contact.starts_in_contact {
            true => OtherContacts::Possible,
            false if B::HAS_EDGES => OtherContacts::None,
            false => return Correction::Done,
        };
        let Candidate { contact, penetration, .. } = next;
        correct_normal(surface, self.shape, self.path, corners, others, (contact, penetration))
    }
}

impl<S: Scalar> Path<S> {
    /// An upper bound on the penetration of a triangle: the shortest move along an axis that separates their boxes.
    #[inline(never)]
    fn max_penetration(&self, corners: &Corners<S>) -> S {
        let (centre, [min, max]): ([S; 3], _) = (self.ray.origin.into(), Aabb::around(*corners).corners());
        let along = |axis: usize| {
            let inside =
                centre[axis].saturating_sub(min[axis]).lesser(max[axis].saturating_sub(centre[axis]));
            let size = max_abs(&[centre[axis], min[axis], max[axis], self.radius]);
            self.half_extent[axis].saturating_add(inside).saturating_add(S::rounding(size))
        };
        along(0).lesser(along(1)).lesser(along(2))
    }
}
