//! One ray against a mesh, a triangle at a time: for fixed point, chips with no vectors, and metered views.

use core::ops::ControlFlow;

use super::MeshView;
use crate::{
    geometry::{Corners, Hit, Ray},
    kernel::{Crossing, Lookout, RayMath, RayProbe},
    walk::Watch,
};

pub(crate) fn closest_hit_by_lane<S: RayMath>(
    view: &MeshView<'_, S, impl Watch>,
    ray: &Ray<S>,
    mut lookout: impl Lookout<S>,
) -> Option<Hit<S>> {
    let line = ray.is_valid().then(|| S::line(ray))?;
    let mut best: Option<(u32, Corners<S>, Crossing<S>)> = None;
    let mut tmax = ray.tmax;
    view.search(&mut S::PlainProbe::new(ray, lookout.reach()), |probe, triangle, corners| {
        if let Some(crossing) = lookout.cross(&line, corners, ray.tmin, tmax)
            && best.as_ref().is_none_or(|(rival, its_corners, _)| {
                crossing.t < tmax
                    || S::break_tie(&line, corners, its_corners).then(triangle.cmp(rival)).is_lt()
            })
        {
            (best, tmax) = (Some((triangle, *corners, crossing)), crossing.t);
            probe.shorten(tmax);
        }
        ControlFlow::<()>::Continue(())
    });
    best.map(|(triangle, corners, crossing)| Hit::new(triangle, &corners, crossing))
}

pub(crate) fn any_hit_by_lane<S: RayMath>(
    view: &MeshView<'_, S, impl Watch>,
    ray: &Ray<S>,
    mut lookout: impl Lookout<S>,
) -> bool {
    let Some(line) = ray.is_valid().then(|| S::line(ray)) else { return false };
    let found = view.search(&mut S::PlainProbe::new(ray, lookout.reach()), |_, _, corners| {
        match lookout.cross(&line, corners, ray.tmin, ray.tmax) {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    });
    found.is_some()
}
