//! Rays and moving boxes against a tree's items.

use core::ops::ControlFlow;

use crate::{
    error::Error,
    math::{Aabb, Ray},
    probe::{GO_ON, RayProbe, Scalar, flow},
    tree::view::{Item, TreeView},
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> TreeView<'_, S, C> {
    /// The first item whose box `ray` is in, and its [`entry`](Aabb::entry). Ties go to the lowest index.
    #[cfg_attr(precompiled, inline(never))]
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<(Item<S>, S)> {
        self.closest_hit_where(ray, |_| true)
    }

    /// Whether `ray` is in any item's box.
    #[cfg_attr(precompiled, inline(never))]
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        self.any_hit_where(ray, |_| true)
    }

    /// Whether [`Self::closest_hit_where`] would find an item. It stops at the first that passes.
    #[inline]
    pub fn any_hit_where(&self, ray: &Ray<S>, mut accept: impl FnMut(&Item<S>) -> bool) -> bool {
        self.all_hits(ray, |item, _| flow(accept(item).then_some(()))).is_some()
    }

    /// [`Self::closest_hit`] among the items that pass `accept`.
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

    /// The first item whose box `moving` touches as it [sweeps](Aabb::sweep), and the `t` of that. Ties go to the lowest
    /// index.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`].
    #[inline]
    pub fn sweep(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
    ) -> Result<Option<(Item<S>, S)>, Error> {
        self.sweep_where(moving, direction, tmax, |_| true)
    }

    /// [`Self::sweep`] among the items that pass `accept`.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_where(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        mut accept: impl FnMut(&Item<S>) -> bool,
    ) -> Result<Option<(Item<S>, S)>, Error> {
        let (ray, half_extents) = moving.path(direction.into(), tmax)?;
        Ok(self.first_along(ray, half_extents, |item, ray| {
            S::box_entry(moving, ray, &item.bounds).filter(|_| accept(item))
        }))
    }

    /// [`Self::sweep_where`] for the caller's own shapes. `hit` gives the time, up to the `tmax` so far, at which
    /// what is in `moving` touches what an item stands for. It may be asked about near misses too.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_with(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        mut hit: impl FnMut(&Item<S>, S) -> Option<S>,
    ) -> Result<Option<(Item<S>, S)>, Error> {
        let (ray, half_extents) = moving.path(direction.into(), tmax)?;
        Ok(self.first_along(ray, half_extents, |item, ray| hit(item, ray.tmax)))
    }

    /// Hands `visit` each item that [`Self::sweep_where`] might give, with its `t`, until it breaks.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_all<B>(
        &self,
        moving: &Aabb<S>,
        direction: impl Into<[S; 3]>,
        tmax: S,
        visit: impl FnMut(&Item<S>, S) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let (ray, half_extents) = moving.path(direction.into(), tmax)?;
        Ok(self.all_along(moving, &ray, half_extents, visit))
    }

    #[inline(always)]
    fn first_along(
        &self,
        mut ray: Ray<S>,
        half_extents: [S; 3],
        mut hit: impl FnMut(&Item<S>, &Ray<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut best = None::<Item<S>>;
        _ = self.search(&mut S::OpenProbe::new(&ray, half_extents), |probe, item, _| {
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
        half_extents: [S; 3],
        mut visit: impl FnMut(&Item<S>, S) -> ControlFlow<B>,
    ) -> Option<B> {
        self.search(&mut S::OpenProbe::new(ray, half_extents), |_, item, _| {
            S::box_entry(moving, ray, &item.bounds).map_or(ControlFlow::Continue(()), |t| visit(item, t))
        })
    }
}
