//! Many rays through both levels in one call.
//!
//! Each ray lists the first few instances on its way. Then, round by round, the rays whose next instances share a
//! mesh go through that mesh as one batch, each in its instance's own space.

use bytemuck::{Pod, Zeroable};

use super::{
    seams::{MissInterval, SeamResolver},
    trace::trace_instance,
    walk::{OnGrid, Walker},
};
use crate::{
    config::{HAS_SIMD, TARGET_HAS_SIMD},
    error::Error,
    invariant::{Checked, Invariant},
    math::{Faces, Hit, Ray, float::NearMisses},
    mesh::{self, Answer, MeshView, checked, trace_batch},
    probe::{Key, Probe, Probes, RayProbe},
    scene::{instance::Placed, view::SceneView},
    simd::dispatch,
    storage::{ALIGN, aligned, take_mut},
};

/// The scratch that a batch call on a scene needs, however many rays it has. It is enough for a mesh's too.
pub const BATCH_SCRATCH_BYTES: usize =
    mesh::BATCH_SCRATCH_BYTES + if TARGET_HAS_SIMD { size_of::<SceneScratch>() + ALIGN } else { 0 };

/// The rays that go through the rounds together.
const CHUNK: usize = 1024;
/// A ray that is still open after this many instances goes on alone.
const ROUNDS: usize = 7;
/// Rays are filed by their meshes' numbers, modulo this.
const BUCKETS: usize = 64;
/// Ends a bucket's chain.
const END: u16 = u16::MAX;

/// The first instances on a ray's way, about nearest first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InstanceList {
    instances: [u32; ROUNDS],
    keys: [Key; ROUNDS],
    /// More than [`ROUNDS`] if there are others.
    len: u32,
    /// The position of the next instance to try.
    next: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SceneScratch {
    lists: [InstanceList; CHUNK],
    intervals: [MissInterval; CHUNK],
    /// One mesh's rays in a round, and their positions in the chunk.
    local: [Ray; CHUNK],
    near_misses: [NearMisses; CHUNK],
    members: [u16; CHUNK],
    /// The rays that are still open.
    open: [u16; CHUNK],
    /// The next ray in the same bucket.
    chain: [u16; CHUNK],
}

/// What a batch wants to know of each ray.
pub(crate) trait SceneAnswer: Copy {
    /// The same of one mesh.
    type Local: Answer;
    const MISS: Self;
    /// The instances on a ray's way, on average, up to which batches pay.
    const MAX_LISTED: u32;

    /// What is left of `ray` that could change the answer.
    fn rest(&self, ray: &Ray) -> Option<Ray>;

    /// Takes the answer of the mesh of an `instance`, if that comes first.
    fn offer(&mut self, scene: &SceneView<'_>, instance: usize, local: &Self::Local);

    /// Looks for a gap between instances, once they have all been traced.
    #[inline(always)]
    fn close_gaps(&mut self, scene: &SceneView<'_>, ray: &Ray, interval: MissInterval) {
        if let Some(rest) = self.rest(ray).filter(|rest| interval.starts_by(rest.tmax))
            && let Some(gap) =
                SeamResolver::new(scene, ray, Faces::Both).first_gap(interval, rest.tmax, &mut |_, _| true)
            && (!self.is_hit() || gap.hit.t < rest.tmax)
        {
            self.offer(scene, gap.instance, &Answer::from_hit(gap.hit));
        }
    }

    fn is_hit(&self) -> bool;

    /// Goes on alone, through the instances that are not `done`.
    fn finish(&mut self, scene: &SceneView<'_>, ray: &Ray, done: &[u32], interval: &mut MissInterval) {
        let (instance, local) = scene.instances.trace(&scene.tree.hierarchy, ray, done, interval);
        self.offer(scene, instance, &local);
    }
}

impl SceneAnswer for Option<Placed<Hit>> {
    type Local = Option<Hit>;
    const MISS: Self = None;
    const MAX_LISTED: u32 = 2;

    #[inline(always)]
    fn rest(&self, ray: &Ray) -> Option<Ray> {
        Some(Ray { tmax: self.as_ref().map_or(ray.tmax, |hit| hit.t), ..*ray })
    }

    #[inline(always)]
    fn offer(&mut self, scene: &SceneView<'_>, instance: usize, local: &Self::Local) {
        if let Some(hit) = local
            && self.is_none_or(|best| (hit.t, instance) < (best.t, best.instance.index()))
        {
            *self = scene.place_hit(instance, hit);
        }
    }

    fn is_hit(&self) -> bool {
        self.is_some()
    }
}

impl SceneAnswer for bool {
    type Local = bool;
    const MISS: Self = false;
    const MAX_LISTED: u32 = 5;

    #[inline(always)]
    fn rest(&self, ray: &Ray) -> Option<Ray> {
        (!self).then_some(*ray)
    }

    #[inline(always)]
    fn offer(&mut self, _: &SceneView<'_>, _: usize, local: &bool) {
        *self |= local;
    }

    fn is_hit(&self) -> bool {
        *self
    }
}

impl SceneView<'_> {
    /// Writes each ray's [`closest_hit`](Self::closest_hit) to the same position in `hits`, as
    /// [`MeshView::closest_hits`] does. On a processor with vectors it also takes 32 KiB more stack than that.
    ///
    /// # Errors
    /// [`Error::OutputTooShort`], or [`Error::ScratchTooSmall`] below [`BATCH_SCRATCH_BYTES`].
    #[inline]
    pub fn closest_hits(
        &self,
        rays: &[Ray],
        hits: &mut [Option<Placed<Hit>>],
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        self.trace_all(rays, hits, scratch)
    }

    /// Writes each ray's [`any_hit`](Self::any_hit) to the same position in `hits`.
    ///
    /// # Errors
    /// As [`Self::closest_hits`].
    #[inline]
    pub fn any_hits(&self, rays: &[Ray], hits: &mut [bool], scratch: &mut [u8]) -> Result<(), Error> {
        self.trace_all(rays, hits, scratch)
    }

    #[inline(never)]
    pub(crate) fn trace_all<A: SceneAnswer>(
        &self,
        rays: &[Ray],
        answers: &mut [A],
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        let answers = checked(rays.len(), answers, scratch, BATCH_SCRATCH_BYTES)?;
        answers.fill(A::MISS);
        let mut scratch = aligned(scratch);
        let mut buffers = take_mut::<SceneScratch>(&mut scratch, 1)
            .and_then(<[SceneScratch]>::first_mut)
            .filter(|_| HAS_SIMD);
        for (rays, answers) in rays.chunks(CHUNK).zip(answers.chunks_mut(CHUNK)) {
            match buffers.as_deref_mut() {
                Some(buffers) if !self.enters_too_many::<A>(rays) => {
                    self.trace_chunk(rays, answers, buffers, scratch).assert()
                }
                _ => rays.iter().zip(answers).for_each(|(ray, answer)| {
                    let mut interval = MissInterval::NONE;
                    answer.finish(self, ray, &[], &mut interval);
                    answer.close_gaps(self, ray, interval);
                }),
            }
        }
        Ok(())
    }

    /// Whether a sample of `rays` enter so many instances that listing them would cost more than batches save.
    fn enters_too_many<A: SceneAnswer>(&self, rays: &[Ray]) -> bool {
        const STEP: usize = CHUNK / 16 + 1;
        let mut lists = [InstanceList::zeroed(); 16];
        self.list_instances::<A>(rays, STEP, &mut lists);
        lists.iter().map(|list| list.len).sum::<u32>() > rays.len().div_ceil(STEP) as u32 * A::MAX_LISTED
    }

    fn trace_chunk<A: SceneAnswer>(
        &self,
        rays: &[Ray],
        answers: &mut [A],
        buffers: &mut SceneScratch,
        scratch: &mut [u8],
    ) -> Checked {
        let mut open = 0;
        self.list_instances::<A>(rays, 1, &mut buffers.lists);
        for (at, list) in buffers.lists.iter().take(rays.len()).enumerate() {
            (buffers.open[open % CHUNK], buffers.intervals[at % CHUNK]) = (at as u16, MissInterval::NONE);
            open += usize::from(list.len != 0);
        }
        let mut found = [<A::Local as Answer>::MISS; CHUNK];
        while open > 0 {
            // Filed from the back, so that each chain keeps the caller's order.
            let mut buckets = [END; BUCKETS];
            for &at in buffers.open.get(..open)?.iter().rev() {
                let mesh =
                    self.instances.records.get(buffers.lists[usize::from(at) % CHUNK].instance())?.mesh;
                let first = &mut buckets[mesh as usize % BUCKETS];
                buffers.chain[usize::from(at) % CHUNK] = core::mem::replace(first, at);
            }
            open = 0;
            for mut first in buckets {
                while first != END {
                    let (mesh, count) = self.gather(&mut first, rays, answers, buffers)?;
                    let (local, near_misses) =
                        (buffers.local.get(..count)?, buffers.near_misses.get_mut(..count)?);
                    if !trace_batch::<_, true>(mesh, local, found.get_mut(..count)?, near_misses, scratch) {
                        for ((ray, found), near_misses) in local.iter().zip(&mut found).zip(near_misses) {
                            *found = trace_instance(mesh, ray, near_misses);
                        }
                    }
                    for ((&member, local), near_misses) in
                        buffers.members.iter().zip(&found).zip(&buffers.near_misses).take(count)
                    {
                        let at = usize::from(member) % CHUNK;
                        let (list, answer) = (&mut buffers.lists[at], answers.get_mut(at)?);
                        answer.offer(self, list.instance(), local);
                        let (ray, interval) = (rays.get(at)?, &mut buffers.intervals[at]);
                        interval.add(near_misses, local.t());
                        let Some(rest) = answer.rest(ray) else { continue };
                        let limit = || <f32 as Probes>::OpenProbe::new(&rest, [0.0; 3]).limit();
                        if list.advance(if A::Local::ANY { Key::MAX } else { limit() }) {
                            buffers.open[open % CHUNK] = member;
                            open += 1;
                            continue;
                        }
                        if list.len as usize > ROUNDS {
                            answer.finish(self, &rest, &list.instances, interval);
                        }
                        answer.close_gaps(self, ray, *interval);
                    }
                }
            }
        }
        Some(())
    }

    /// Fills the `lists` of every so many `rays`.
    #[allow(clippy::extra_unused_type_parameters, reason = "only a generic kernel is compiled on demand")]
    fn list_instances<A>(&self, rays: &[Ray], step: usize, lists: &mut [InstanceList]) {
        let all = rays.iter().step_by(step.max(1)).zip(lists);
        dispatch!(
            simd => for (ray, list) in all {
                match OnGrid::new(simd, &self.tree.hierarchy, self.instances.is_on_grid, ray) {
                    Some(walker) => self.list_one(walker, ray, list),
                    None => self.list_one(self.walker(), ray, list),
                }
            },
            basic => all.for_each(|(ray, list)| self.list_one(self.walker(), ray, list))
        );
    }

    #[inline(always)]
    fn list_one(&self, walker: impl Walker, ray: &Ray, list: &mut InstanceList) {
        let mut len = 0;
        walker.walk(
            ray,
            #[inline(always)]
            |instance, key| {
                if self.instances.open(instance).is_some() {
                    if len < ROUNDS {
                        (list.instances[len], list.keys[len]) = (instance as u32, key);
                    }
                    len += 1;
                }
                (len <= ROUNDS).then_some(ray.tmax)
            },
        );
        (list.len, list.next) = (len as u32, 0);
    }

    /// Takes the rays that share the `first` one's mesh out of its chain, and puts them in the mesh's space.
    #[inline(always)]
    fn gather<A: SceneAnswer>(
        &self,
        first: &mut u16,
        rays: &[Ray],
        answers: &[A],
        buffers: &mut SceneScratch,
    ) -> Checked<(&MeshView<'_>, usize)> {
        let record_of =
            |at: u16| self.instances.records.get(buffers.lists[usize::from(at) % CHUNK].instance());
        let mesh = record_of(*first)?.mesh;
        let (mut next, mut last_left, mut count) = (core::mem::replace(first, END), END, 0);
        while next != END {
            let (member, at, record) = (next, usize::from(next) % CHUNK, record_of(next)?);
            next = core::mem::replace(&mut buffers.chain[at], END);
            if record.mesh == mesh {
                let rest = answers.get(at)?.rest(rays.get(at)?)?;
                (buffers.local[count % CHUNK], buffers.members[count % CHUNK]) =
                    (record.placement.ray_to_local(&rest), member);
                buffers.near_misses[count % CHUNK] = record.placement.near_misses(rays.get(at)?);
                count += 1;
            } else {
                *buffers.chain.get_mut(usize::from(last_left)).unwrap_or(first) = member;
                last_left = member;
            }
        }
        Some((self.instances.meshes.get(mesh as usize)?, count))
    }
}

impl InstanceList {
    #[inline(always)]
    fn instance(&self) -> usize {
        self.instances[(self.next as usize).min(ROUNDS - 1)] as usize
    }

    /// Moves on to the next instance whose key is up to `limit`, if one is listed.
    #[inline(always)]
    fn advance(&mut self, limit: Key) -> bool {
        let mut later = self.keys.iter().zip(0..self.len).skip(self.next as usize + 1);
        later.find(|(key, _)| **key <= limit).map(|(_, position)| self.next = position).is_some()
    }
}
