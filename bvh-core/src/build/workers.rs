//! Sharing a build or a refit among threads that the caller owns.

use crate::debug::summary;

/// The most jobs handed over at once.
const MAX_JOBS: usize = 40;
/// The jobs that work is cut into.
const SHARES: usize = 32;
/// The fewest items that are worth a job.
const MIN_SHARE: usize = 2048;

/// A job system. The tree is the same, byte for byte, however its jobs are run.
///
/// ```
/// use bvh_core::build::{Job, Workers};
///
/// struct TwoThreads;
///
/// impl Workers for TwoThreads {
///     fn run(&self, jobs: &mut [Job<'_>]) {
///         let (ours, theirs) = jobs.split_at_mut(jobs.len() / 2);
///         std::thread::scope(|scope| {
///             scope.spawn(|| theirs.iter_mut().for_each(Job::run));
///             ours.iter_mut().for_each(Job::run);
///         });
///     }
/// }
/// ```
pub trait Workers {
    /// Runs `jobs`, in any order and on any threads. They never wait for each other. The calling thread runs any
    /// that are left when this returns.
    fn run(&self, jobs: &mut [Job<'_>]);
}

/// A share of a build or a refit, which can be sent to another thread.
pub struct Job<'a>(&'a mut (dyn Work + Send));

impl Job<'_> {
    /// Does the work, unless it is done already.
    pub fn run(&mut self) {
        self.0.run();
    }
}

/// Runs jobs on the current rayon thread pool.
#[cfg(feature = "rayon")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Rayon;

#[cfg(feature = "rayon")]
impl Workers for Rayon {
    fn run(&self, jobs: &mut [Job<'_>]) {
        use rayon::prelude::*;
        jobs.par_iter_mut().with_max_len(1).for_each(Job::run);
    }
}

trait Work {
    fn run(&mut self);
}

struct Task<'a, T, F> {
    part: Option<T>,
    work: &'a F,
    outcome: Option<()>,
}

impl<T, F: Fn(T) -> Option<()>> Work for Task<'_, T, F> {
    fn run(&mut self) {
        if let Some(part) = self.part.take() {
            self.outcome = (self.work)(part);
        }
    }
}

/// Who does the work: [`Workers`], or the caller [`Serial`], who then links no code for jobs.
pub(crate) trait Executor: Copy {
    /// Whether work is ever cut into parts. A constant.
    fn is_shared(self) -> bool;

    /// The fewest of `items` that one part should have.
    fn share(self, items: usize) -> usize;

    fn each<T: Send>(
        self,
        parts: impl Iterator<Item = T>,
        work: impl Fn(T) -> Option<()> + Sync,
    ) -> Option<()>;
}

#[derive(Clone, Copy)]
pub(crate) struct Serial;

impl Executor for Serial {
    #[inline(always)]
    fn is_shared(self) -> bool {
        false
    }

    #[inline(always)]
    fn share(self, items: usize) -> usize {
        items
    }

    #[inline(always)]
    fn each<T>(self, mut parts: impl Iterator<Item = T>, work: impl Fn(T) -> Option<()>) -> Option<()> {
        parts.try_for_each(work)
    }
}

impl Executor for &dyn Workers {
    fn is_shared(self) -> bool {
        true
    }

    fn share(self, items: usize) -> usize {
        (items / SHARES).max(MIN_SHARE)
    }

    fn each<T: Send>(
        self,
        parts: impl Iterator<Item = T>,
        work: impl Fn(T) -> Option<()> + Sync,
    ) -> Option<()> {
        let mut parts = parts.map(|part| Task { part: Some(part), work: &work, outcome: None }).peekable();
        while parts.peek().is_some() {
            let mut tasks = heapless::Vec::<_, MAX_JOBS>::new();
            parts.by_ref().take(MAX_JOBS).try_for_each(|task| tasks.push(task).ok())?;
            if tasks.len() > 1 {
                let mut jobs = heapless::Vec::<_, MAX_JOBS>::new();
                tasks.iter_mut().try_for_each(|task| jobs.push(Job(task)).ok())?;
                self.run(&mut jobs);
            }
            for task in &mut tasks {
                task.run();
                task.outcome?;
            }
        }
        Some(())
    }
}

summary!([] Job<'_>, self =>);
