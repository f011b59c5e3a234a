//! A scene whose rays a GPU answers.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result};
use bvh_core::{Ray, Visits};
use bvh_gpu::wgpu::Buffer;
use bvh_gpu::{Batch, Error, GpuScene, Hit, Query};
use bytemuck::Pod;
use rayon::prelude::*;

use super::Adapter;
use crate::scene::queries::Stopwatch;
use crate::scene::{CountedQuery, Mode, Queries, RayQuery, Scene, SceneHit, SceneNearest, Timed, TopTree};

/// The most rays in a submission: short enough for a watchdog, and small enough for any device's buffers.
const MAX_RAYS: usize = 1 << 21;

/// A scene and its copy on the device. Visits are counted in the original, which has the same trees.
pub(super) struct Uploaded<'a> {
    adapter: &'a Adapter,
    original: Scene<'a>,
    copy: GpuScene,
    /// Whether each query's shader has run. A driver may compile it only then.
    is_warm: [AtomicBool; 2],
}

/// Rays on the device, and room for their answers.
struct Part {
    rays: Buffer,
    answers: Buffer,
    len: usize,
    query: Query,
}

impl<'a> Uploaded<'a> {
    pub fn new(adapter: &'a Adapter, original: Scene<'a>) -> Result<Self, Error> {
        let gpu = &adapter.context.gpu;
        let copy = match &original.trees.top {
            Some(top) => GpuScene::from_scene(gpu, &top.view),
            None => original.trees.meshes[0].upload(gpu),
        }?;
        // Normals need an image's triangles, which must not be copied out from within a parallel loop.
        original.source.model();
        Ok(Self { adapter, original, copy, is_warm: Default::default() })
    }

    fn part(&self, rays: &[Ray], query: Query) -> Result<Part, Error> {
        let (context, len) = (&self.adapter.context, rays.len());
        Ok(Part {
            rays: context.upload(rays)?,
            answers: context.storage(len as u64 * query.answer_bytes())?,
            len,
            query,
        })
    }

    /// Traces `part`, and gives the device's time for it.
    fn time(&self, &Part { ref rays, ref answers, len, query }: &Part) -> Result<f64, Error> {
        let Adapter { context, tracer, .. } = self.adapter;
        let batch = Batch { rays, answers, len: len as u64, query, mask: u32::MAX };
        if !self.is_warm[usize::from(query == Query::Any)].swap(true, Ordering::Relaxed) {
            tracer.trace(&self.copy, &Batch { len: 1, ..batch })?;
        }
        context.time(|pass| tracer.record(pass, &self.copy, &batch))
    }

    /// `convert` gives `None` for what is no answer. After a failure all rays miss, and [`Self::check`] has the cause.
    fn answer<A: Pod + Sync, B: Clone + Default + Send>(
        &self,
        rays: &[Ray],
        query: Query,
        convert: impl Fn(&A) -> Option<B> + Sync,
    ) -> Timed<Vec<B>> {
        let (context, mut all) = (&self.adapter.context, Timed { value: Vec::new(), seconds: 0.0 });
        let traced = rays.chunks(MAX_RAYS).try_for_each(|rays| {
            let part = self.part(rays, query)?;
            all.seconds += self.time(&part)?;
            let answers = context.gpu.read_buffer::<A>(&part.answers, part.len)?;
            let answers: Option<Vec<B>> = answers.par_iter().with_min_len(4096).map(&convert).collect();
            all.value.append(&mut answers.ok_or(Error::Unfinished)?);
            Ok(())
        });
        traced.unwrap_or_else(|error| context.fail(error));
        all.value.resize(rays.len(), B::default());
        all
    }

    /// `None` if there is no such triangle, as for a ray that the driver cut short.
    fn scene_hit(&self, hit: &Hit) -> Option<SceneHit> {
        let Scene { source, trees, .. } = self.original;
        let placement = trees.placements.get(hit.value as usize)?;
        ((hit.triangle as usize) < trees.meshes[placement.mesh].triangles()).then(|| {
            let number = |top: &TopTree| top.arrangement.number(hit.value, hit.triangle);
            let triangle = trees.top.as_ref().map_or(hit.triangle.into(), number);
            let [a, b, c] = source.corners(triangle);
            // A mirrored instance keeps its outside, as on the CPU.
            let side = source.model().instances[source.instance_of(triangle)].transform.matrix3.determinant();
            let normal = ((b - a).cross(c - a) * if side < 0.0 { -1.0 } else { 1.0 }).normalize_or_zero();
            SceneHit { t: hit.t.into(), triangle, normal: normal.as_vec3() }
        })
    }
}

impl Queries<f32> for Uploaded<'_> {
    fn closest_hits(&self, rays: &[Ray], _: Mode) -> Timed<Vec<Option<SceneHit>>> {
        self.answer(rays, Query::Closest, |hit: &Hit| match hit.triangle {
            Hit::MISS => Some(None),
            _ => self.scene_hit(hit).map(Some),
        })
    }

    fn any_hits(&self, rays: &[Ray], _: Mode) -> Timed<Vec<bool>> {
        self.answer(rays, Query::Any, |&answer: &u32| (answer <= 1).then_some(answer == 1))
    }

    /// The rays stay on the device from run to run.
    fn stopwatch<'s>(&'s self, rays: &'s [Ray], query: RayQuery, _: Mode) -> Result<Stopwatch<'s>> {
        let query = if query == RayQuery::Any { Query::Any } else { Query::Closest };
        let name = || self.original.source.name.clone();
        let parts: Result<Vec<_>, _> = rays.chunks(MAX_RAYS).map(|rays| self.part(rays, query)).collect();
        let parts = parts.with_context(name)?;
        Ok(Box::new(move || parts.iter().map(|part| self.time(part).with_context(name)).sum()))
    }

    fn check(&self) -> Result<()> {
        self.adapter.context.check().with_context(|| self.original.source.name.clone())
    }

    fn visits(&self, rays: &[Ray], query: RayQuery) -> Vec<Visits> {
        self.original.queries.visits(rays, query)
    }

    fn nearest(&self, points: &[[f32; 3]]) -> Timed<Vec<Option<SceneNearest>>> {
        self.original.queries.nearest(points)
    }

    fn nearest_visits(&self, points: &[[f32; 3]]) -> Vec<Visits> {
        self.original.queries.nearest_visits(points)
    }

    fn count(&self, query: CountedQuery, rays: &[Ray], radius: f32) -> Timed<Vec<usize>> {
        self.original.queries.count(query, rays, radius)
    }
}
