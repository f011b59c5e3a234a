//! The peer libraries behind common interfaces.
//!
//! This crate knows nothing of ours. It is compiled for the host's CPU, and every timed loop over a peer is
//! inside it, so that the peers' inlined code gets those features too.

pub mod brute_force;
pub mod bvh_crate;
pub mod embree;
pub mod native;
pub mod obvhs;
pub mod parry;
pub mod rapier;
pub mod recording;
mod triangle;

use glam::Vec3;

/// Whether this crate was compiled with more than the target's baseline features, where there are any to have.
pub const HAS_HOST_FEATURES: bool = cfg!(any(not(target_arch = "x86_64"), target_feature = "sse4.2"));

/// The answer to a query that found nothing.
pub const MISS: f32 = f32::INFINITY;

/// An indexed triangle mesh.
#[derive(Clone, Default)]
pub struct Mesh {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// The corners of one triangle.
    #[inline]
    pub fn corners(&self, triangle: usize) -> [Vec3; 3] {
        self.triangles[triangle].map(|corner| self.vertices[corner as usize])
    }
}

/// A ray from `t = 0` to `t_max`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
    pub t_max: f32,
}

/// What is asked about a ray.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RayQuery {
    /// The answer is the least `t`.
    Closest,
    /// The answer is 0 for a hit.
    Any,
}

/// A closed axis-aligned box.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    /// Whether the boxes share a point.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }
}

/// A set of queries, converted beforehand to the form that one library takes.
pub trait Job {
    /// Answers every query. This is what is timed.
    fn run(&mut self);
    /// One number for each query of the last run: a distance, a count or [`MISS`].
    fn answers(&self) -> Vec<f32>;
}

/// The job of calling `answer_all` on the queries and a slice for their answers.
pub fn all_at_once<'a, Q: 'a>(
    queries: Vec<Q>,
    count: usize,
    answer_all: impl FnMut(&[Q], &mut [f32]) + 'a,
) -> Box<dyn Job + 'a> {
    struct AllAtOnce<Q, F>(Vec<Q>, Vec<f32>, F);
    impl<Q, F: FnMut(&[Q], &mut [f32])> Job for AllAtOnce<Q, F> {
        fn run(&mut self) {
            (self.2)(&self.0, &mut self.1);
        }
        fn answers(&self) -> Vec<f32> {
            self.1.clone()
        }
    }
    Box::new(AllAtOnce(queries, vec![f32::NAN; count], answer_all))
}

/// The job of calling `answer` on each query in turn.
pub fn one_by_one<'a, Q: 'a>(queries: Vec<Q>, mut answer: impl FnMut(&Q) -> f32 + 'a) -> Box<dyn Job + 'a> {
    let count = queries.len();
    all_at_once(queries, count, move |queries, answers| {
        for (query, slot) in queries.iter().zip(answers) {
            *slot = answer(query);
        }
    })
}

/// A tree over a mesh that traces one ray a call.
pub trait Tracer {
    /// What queries need besides the caller's mesh.
    fn bytes(&self) -> usize;
    /// The job of tracing `rays`.
    fn trace(&self, rays: &[Ray], query: RayQuery) -> Box<dyn Job + '_>;
}

/// What an [`Edit`] does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Action {
    InsertStatic,
    InsertDynamic,
    Move,
    Remove,
}

/// One change to a set of boxes. Ids are below a capacity that is known beforehand.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Edit {
    pub action: Action,
    pub id: u32,
    /// Not used by a removal.
    pub bounds: Bounds,
}

/// Two ids, the lower first.
pub type Pair = [u32; 2];

/// The pair of two ids in either order.
#[inline]
pub fn pair(a: u32, b: u32) -> Pair {
    [a.min(b), a.max(b)]
}

/// A broad phase: boxes in, pairs out.
pub trait BroadPhase {
    /// Whatever must come before [`step`](Self::step) and is no part of the broad phase. Not timed.
    fn prepare(&mut self, _edits: &[Edit]) {}
    /// Takes one frame's edits and finds its pairs or events.
    fn step(&mut self, edits: &[Edit]);
    /// The current pairs, in any order. Not timed.
    fn pairs(&mut self) -> Vec<Pair>;
}

/// A tree of boxes that is ready for queries after each single edit.
pub trait BoxTree {
    /// Makes the edits one at a time.
    fn apply(&mut self, edits: &[Edit]);
    /// Counts the boxes that overlap each query.
    fn overlaps(&self, queries: &[Bounds]) -> Box<dyn Job + '_>;
}

/// How a peer's [`BoxTree`] moves a box.
#[derive(Clone, Copy)]
pub enum Moves {
    /// The leaf stays where it is and its ancestors are refitted: quick, but the tree decays.
    Refit,
    /// The leaf is taken out and inserted again.
    Reinsert,
}
