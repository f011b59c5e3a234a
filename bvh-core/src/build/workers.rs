//! Sharing a build or a refit among threads that the caller owns.

use crate::{debug::summary, invariant::Checked};

/// The most jobs handed over at once.
const MAX_JOBS: usize = 40;
/// The number of jobs that work is split into.
const TARGET_JOBS: usize = 32;
/// The fewest items that are worth a job.
const MIN_JOB_ITEMS: usize = 2048;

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
pub struct Job<'a>(&'a mut (dyn Runnable + Send));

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

/// Hides a [`Task`]'s types from its [`Job`].
trait Runnable {
    fn run(&mut self);
}

struct Task<'a, T, F> {
    part: Option<T>,
    work: &'a F,
    outcome: Checked,
}

impl<T, F: Fn(T) -> Checked> Runnable for Task<'_, T, F> {
    fn run(&mut self) {
        if let Some(part) = self.part.take() {
            self.outcome = (self.work)(part);
        }
    }
}

/// Runs jobs: on [`Workers`], or with [`Serial`] on the calling thread, which links no code for jobs.
pub(crate) trait Executor: Copy {
    /// Whether work is ever split into several jobs.
    const IS_PARALLEL: bool;

    /// The fewest of `items` that one job should have.
    fn items_per_job(self, items: usize) -> usize;

    /// Calls `work` on each of `parts`, in any order.
    fn run_each<T: Send>(self, parts: impl Iterator<Item = T>, work: impl Fn(T) -> Checked + Sync)
    -> Checked;
}

#[derive(Clone, Copy)]
pub(crate) struct Serial;

impl Executor for Serial {
    const IS_PARALLEL: bool = false;

    #[inline(always)]
    fn items_per_job(self, items: usize) -> usize {
        items
    }

    #[inline(always)]
    fn run_each<T>(self, mut parts: impl Iterator<Item = T>, work: impl Fn(T) -> Checked) -> Checked {
        parts.try_for_each(work)
    }
}

impl Executor for &dyn Workers {
    const IS_PARALLEL: bool = true;

    fn items_per_job(self, items: usize) -> usize {
        (items / TARGET_JOBS).max(MIN_JOB_ITEMS)
    }

    fn run_each<T: Send>(
        self,
        parts: impl Iterator<Item = T>,
        work: impl Fn(T) -> Checked + Sync,
    ) -> Checked {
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
