//! Rays and moving boxes against boxes, one by one and in a tree.

use core::{array::from_fn, ops::ControlFlow};

use super::{GO_ON, QueryMath, sweep::centre_ray};
use crate::{
    error::Error,
    geometry::{Aabb, Ray},
    kernel::RayProbe,
    number::{Number, Point},
    tree::{Item, TreeView},
    walk::Watch,
};

impl<S: Number> Aabb<S> {
    /// The point of the box that is closest to `point`.
    #[inline(always)]
    pub(crate) fn clamp(&self, point: [S; 3]) -> [S; 3] {
        let [min, max] = self.corners();
        from_fn(|axis| point[axis].greater(min[axis]).lesser(max[axis]))
    }

    /// What two boxes that overlap have in common.
    #[inline(always)]
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        Self::new(other.clamp(self.min.into()), other.clamp(self.max.into()))
    }
}

impl<S: QueryMath> Aabb<S> {
    /// How far `point` is from the box; zero inside it.
    #[inline]
    pub fn distance(&self, point: impl Point<Scalar = S>) -> S {
        S::root(S::squared_distance(point.into(), self.clamp(point.into())))
    }

    /// The least `t` at which `ray` is in the box.
    #[inline]
    pub fn entry(&self, ray: &Ray<S>) -> Option<S> {
        ray.is_valid().then(|| S::box_entry(&Self::new(ray.origin, ray.origin), ray, self))?
    }

    /// The least `t` from zero to `tmax` at which this box, moved by `t` times `direction`, touches `target`.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`]. `target` may be endless.
    #[inline]
    pub fn sweep(
        &self,
        direction: impl Point<Scalar = S>,
        tmax: S,
        target: &Self,
    ) -> Result<Option<S>, Error> {
        (self.is_valid() && target.overlaps(target)).then_some(()).ok_or(Error::InvalidShape)?;
        Ok(S::box_entry(self, &centre_ray([S::ZERO; 3], direction.into(), tmax)?, target))
    }

    /// A centre, and how far the box reaches from it.
    #[inline]
    pub(super) fn centre_and_reach(&self) -> ([S; 3], [S; 3]) {
        let [min, max] = self.corners();
        let centre = from_fn(|axis| S::middle(min[axis], max[axis]));
        let reach = |axis: usize| {
            max[axis].saturating_sub(centre[axis]).greater(centre[axis].saturating_sub(min[axis]))
        };
        (centre, from_fn(reach))
    }

    /// The ray of its centre as it moves, and how far it reaches from that.
    #[inline]
    fn path(&self, direction: [S; 3], tmax: S) -> Result<(Ray<S>, [S; 3]), Error> {
        let (centre, reach) = self.is_valid().then(|| self.centre_and_reach()).ok_or(Error::InvalidShape)?;
        Ok((centre_ray(centre, direction, tmax)?, reach))
    }
}

impl<S: QueryMath, W: Watch> TreeView<'_, S, W> {
    /// The first item whose box `ray` is in, among those that pass `accept`, and its [`entry`](Aabb::entry). Ties
    /// go to the lowest index.
    #[inline]
    pub fn closest_hit_where(
        &self,
        ray: &Ray<S>,
        mut accept: impl FnMut(&Item<S>) -> bool,
    ) -> Option<(Item<S>, S)> {
        self.closest_hit_with(ray, |item, ray| item.bounds.entry(ray).filter(|_| accept(item)))
    }

    /// [`Self::closest_hit_where`] among the caller's own primitives. `hit` tests what an item stands for, which
    /// lies in its box, against the ray as shortened so far. It may be asked about near misses too.
    #[inline]
    pub fn closest_hit_with(
        &self,
        ray: &Ray<S>,
        hit: impl FnMut(&Item<S>, &Ray<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        ray.is_valid().then(|| self.first_along(*ray, [S::ZERO; 3], hit))?
    }

    /// Hands `visit` each item whose box `ray` is in, with its [`entry`](Aabb::entry), until it breaks. Nearer
    /// ones tend to come first.
    #[inline]
    pub fn all_hits<B>(&self, ray: &Ray<S>, visit: impl FnMut(&Item<S>, S) -> ControlFlow<B>) -> Option<B> {
        ray.is_valid()
            .then(|| self.all_along(&Aabb::new(ray.origin, ray.origin), ray, [S::ZERO; 3], visit))?
    }

    /// The first item that passes `accept` and whose box `moving` touches as it [sweeps](Aabb::sweep), and the `t`
    /// of that. Ties go to the lowest index.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`].
    #[inline]
    pub fn sweep_where(
        &self,
        moving: &Aabb<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
        mut accept: impl FnMut(&Item<S>) -> bool,
    ) -> Result<Option<(Item<S>, S)>, Error> {
        let (ray, reach) = moving.path(direction.into(), tmax)?;
        Ok(self.first_along(ray, reach, |item, ray| {
            S::box_entry(moving, ray, &item.bounds).filter(|_| accept(item))
        }))
    }

    /// [`Self::sweep_where`] for the caller's own shapes. `hit` gives the time, up to the `tmax` so far, at which
    /// what is in `moving` touches what an item stands for. It may be asked about near misses too.
    ///
    /// # Errors
    /// As [`Self::sweep_where`].
    #[inline]
    pub fn sweep_with(
        &self,
        moving: &Aabb<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
        mut hit: impl FnMut(&Item<S>, S) -> Option<S>,
    ) -> Result<Option<(Item<S>, S)>, Error> {
        let (ray, reach) = moving.path(direction.into(), tmax)?;
        Ok(self.first_along(ray, reach, |item, ray| hit(item, ray.tmax)))
    }

    /// Hands `visit` each item that [`Self::sweep_where`] might give, with its `t`, until it breaks.
    ///
    /// # Errors
    /// As [`Self::sweep_where`].
    #[inline]
    pub fn sweep_all<B>(
        &self,
        moving: &Aabb<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
        visit: impl FnMut(&Item<S>, S) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let (ray, reach) = moving.path(direction.into(), tmax)?;
        Ok(self.all_along(moving, &ray, reach, visit))
    }

    #[inline(always)]
    fn first_along(
        &self,
        mut ray: Ray<S>,
        reach: [S; 3],
        mut hit: impl FnMut(&Item<S>, &Ray<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut best = None::<Item<S>>;
        self.search(&mut S::OpenProbe::new(&ray, reach), |probe, item, _| {
            if let Some(t) = hit(item, &ray).filter(|&t| ray.tmin <= t && t <= ray.tmax)
                && (t < ray.tmax || best.is_none_or(|best| item.handle < best.handle))
            {
                (best, ray.tmax) = (Some(*item), t);
                probe.shorten(t);
            }
            GO_ON
        });
        Some((best?, ray.tmax))
    }

    #[inline(always)]
    fn all_along<B>(
        &self,
        moving: &Aabb<S>,
        ray: &Ray<S>,
        reach: [S; 3],
        mut visit: impl FnMut(&Item<S>, S) -> ControlFlow<B>,
    ) -> Option<B> {
        self.search(&mut S::OpenProbe::new(ray, reach), |_, item, _| {
            S::box_entry(moving, ray, &item.bounds).map_or(ControlFlow::Continue(()), |t| visit(item, t))
        })
    }
}
