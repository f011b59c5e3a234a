//! What the commands ask of a scene, and how one mesh or a scene of instances answers.

use std::ops::ControlFlow;

use anyhow::Result;
use bvh_core::query::Faces;
use bvh_core::scene::SceneView;
use bvh_core::shape::Sphere;
use bvh_core::{MeshView, Meter, Number, Ray, Visits, heapless};
use glam::Vec3;

use super::coordinate::to_vec3;
use super::instances::Arrangement;
use super::parallel::{answer_batches, answer_each};
use super::{Coordinate, Mode, Timed};

/// What a ray asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RayQuery {
    Closest,
    Any,
}

/// A query that is only timed. Each starts from a ray's origin, and some take a radius.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CountedQuery {
    AllHits,
    EightNearest,
    BoxOverlap,
    SphereOverlap,
    SphereSweep,
}

/// Where a ray meets the scene. Its numbers are exactly the library's, in either scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SceneHit {
    pub t: f64,
    /// Counted through all instances.
    pub triangle: u64,
    pub normal: Vec3,
}

/// The closest point of the scene, likewise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SceneNearest {
    pub distance: f64,
    pub triangle: u64,
    pub point: [f64; 3],
}

pub(crate) type Stopwatch<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

/// Queries over whole slices, on all threads.
pub(crate) trait Queries<S: Number>: Sync {
    fn closest_hits(&self, rays: &[Ray<S>], mode: Mode) -> Timed<Vec<Option<SceneHit>>>;
    fn any_hits(&self, rays: &[Ray<S>], mode: Mode) -> Timed<Vec<bool>>;
    /// The work that each ray takes on its own.
    fn visits(&self, rays: &[Ray<S>], query: RayQuery) -> Vec<Visits>;
    fn nearest(&self, points: &[[S; 3]]) -> Timed<Vec<Option<SceneNearest>>>;
    fn nearest_visits(&self, points: &[[S; 3]]) -> Vec<Visits>;
    /// How many triangles each query finds.
    fn count(&self, query: CountedQuery, rays: &[Ray<S>], radius: S) -> Timed<Vec<usize>>;

    /// Traces `rays` each time that it is called, and gives the time.
    fn stopwatch<'a>(&'a self, rays: &'a [Ray<S>], query: RayQuery, mode: Mode) -> Result<Stopwatch<'a>> {
        Ok(Box::new(move || {
            Ok(match query {
                RayQuery::Closest => self.closest_hits(rays, mode).seconds,
                RayQuery::Any => self.any_hits(rays, mode).seconds,
            })
        }))
    }

    /// Fails if the device has. All rays since then have missed, so ask before an answer is printed.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// The queries of one mesh.
pub(super) struct OneMesh<'a, S: Number>(pub MeshView<'a, S>);

/// The queries through two levels.
pub(super) struct Instanced<'a>(pub SceneView<'a>, pub &'a Arrangement<'a>);

/// The two views have the same methods, but no trait in common. `$number` is the scene's number of a triangle found.
macro_rules! queries {
    ($S:ty, |$this:pat_param, $found:ident| $number:expr) => {
        fn closest_hits(&self, rays: &[Ray<$S>], mode: Mode) -> Timed<Vec<Option<SceneHit>>> {
            let hits = match mode {
                Mode::Batch => {
                    answer_batches(rays, None, |rays, hits, room| self.0.closest_hits(rays, hits, room))
                }
                Mode::Single => answer_each(rays, None, |ray| self.0.closest_hit(ray)),
            };
            let $this = self;
            hits.map(|hit| {
                let $found = hit.as_ref()?;
                Some(SceneHit {
                    t: $found.t.to_f64(),
                    triangle: $number,
                    normal: to_vec3::<$S>($found.normal()),
                })
            })
        }

        fn any_hits(&self, rays: &[Ray<$S>], mode: Mode) -> Timed<Vec<bool>> {
            match mode {
                Mode::Batch => {
                    answer_batches(rays, false, |rays, hits, room| self.0.any_hits(rays, hits, room))
                }
                Mode::Single => answer_each(rays, false, |ray| self.0.any_hit(ray)),
            }
        }

        fn visits(&self, rays: &[Ray<$S>], query: RayQuery) -> Vec<Visits> {
            let trace = |meter: &Meter, ray: &Ray<$S>| match query {
                RayQuery::Closest => self.0.metered(meter).closest_hit(ray).is_some(),
                RayQuery::Any => self.0.metered(meter).any_hit(ray),
            };
            answer_each(rays, Visits::default(), |ray| Meter::count(|meter| trace(meter, ray)).1).value
        }

        fn nearest(&self, points: &[[$S; 3]]) -> Timed<Vec<Option<SceneNearest>>> {
            let $this = self;
            answer_each(points, None, |&point| self.0.nearest(point, <$S>::UNLIMITED)).map(|nearest| {
                let $found = nearest.as_ref()?;
                let point = Into::<[$S; 3]>::into($found.point).map(Coordinate::to_f64);
                Some(SceneNearest { distance: $found.distance.to_f64(), triangle: $number, point })
            })
        }

        fn nearest_visits(&self, points: &[[$S; 3]]) -> Vec<Visits> {
            let search =
                |meter: &Meter, point| self.0.metered(meter).nearest(point, <$S>::UNLIMITED).is_some();
            answer_each(points, Visits::default(), |&point| Meter::count(|meter| search(meter, point)).1)
                .value
        }

        fn count(&self, query: CountedQuery, rays: &[Ray<$S>], radius: $S) -> Timed<Vec<usize>> {
            answer_each(rays, 0, |ray| {
                let (sphere, mut count) = (Sphere::new(ray.origin, radius), 0);
                let mut tally = || {
                    count += 1;
                    ControlFlow::<()>::Continue(())
                };
                match query {
                    CountedQuery::AllHits => self.0.all_hits(ray, Faces::Both, |_| tally()),
                    CountedQuery::BoxOverlap => self.0.overlapping(&sphere.bounds(), |_| tally()),
                    CountedQuery::SphereOverlap => self.0.overlapping(&sphere, |_| tally()),
                    CountedQuery::SphereSweep => {
                        return matches!(self.0.sweep(&sphere, ray.direction, ray.tmax), Ok(Some(_))).into();
                    }
                    CountedQuery::EightNearest => {
                        let mut found = heapless::Vec::<_, 8>::new();
                        self.0.k_nearest(ray.origin, <$S>::UNLIMITED, &mut found, |_| true);
                        return found.len();
                    }
                };
                count
            })
        }
    };
}

impl<S: Coordinate> Queries<S> for OneMesh<'_, S> {
    queries!(S, |_, found| found.triangle.into());
}

impl Queries<f32> for Instanced<'_> {
    queries!(f32, |this, found| this.1.number(found.value, found.triangle));
}
