//! Answering a slice of queries on all threads, with the clock around the library's calls alone.

use std::sync::Mutex;
use std::time::Instant;

use bvh_core::scene::BATCH_SCRATCH_BYTES;
use rayon::prelude::*;

/// A result and the time that the library took for it.
pub(crate) struct Timed<T> {
    pub value: T,
    pub seconds: f64,
}

impl<T> Timed<T> {
    pub fn run(work: impl FnOnce() -> T) -> Self {
        let start = Instant::now();
        let value = work();
        Self { value, seconds: start.elapsed().as_secs_f64() }
    }
}

impl<T: Sync> Timed<Vec<T>> {
    /// Converts each answer, off the clock.
    pub fn map<U: Send>(self, convert: impl Fn(&T) -> U + Send + Sync) -> Timed<Vec<U>> {
        Timed {
            value: self.value.par_iter().with_min_len(4096).map(convert).collect(),
            seconds: self.seconds,
        }
    }
}

/// Fills the answers to a chunk of queries, given scratch for a batch.
type Work<'a, Q, A> = dyn Fn(&[Q], &mut [A], &mut [u8]) + Sync + 'a;

/// Has `work` answer all `queries`. The buffers are allocated and touched before the clock starts.
pub(super) fn answer<Q: Sync, A: Copy + Send>(queries: &[Q], blank: A, work: &Work<Q, A>) -> Timed<Vec<A>> {
    // A multiple of the 8 by 8 tiles of camera rays, so that no tile is split between threads.
    const MIN_CHUNK: usize = 256;
    const MAX_CHUNK: usize = 1 << 14;
    let threads = rayon::current_num_threads().min(queries.len().div_ceil(MIN_CHUNK)).max(1);
    let chunk = match threads {
        1 => queries.len().max(1),
        _ => (queries.len() / (16 * threads)).clamp(MIN_CHUNK, MAX_CHUNK).next_multiple_of(MIN_CHUNK),
    };
    let mut answers = vec![std::hint::black_box(blank); queries.len()];
    std::hint::black_box(&mut answers).fill(blank);
    let mut scratches = vec![vec![1; BATCH_SCRATCH_BYTES]; threads];
    let chunks = Mutex::new(queries.chunks(chunk).zip(answers.chunks_mut(chunk)));
    let next_chunk = || chunks.lock().ok()?.next();
    let drain = |scratch: &mut [u8]| {
        while let Some((queries, answers)) = next_chunk() {
            work(queries, answers, scratch);
        }
    };
    let seconds = Timed::run(|| on_each(&mut scratches, &drain)).seconds;
    Timed { value: answers, seconds }
}

fn on_each(scratches: &mut [Vec<u8>], drain: &(dyn Fn(&mut [u8]) + Sync)) {
    scratches.par_iter_mut().with_max_len(1).for_each(|scratch| drain(scratch));
}

/// [`answer`], with one call for each query.
pub(super) fn answer_each<Q: Sync, A: Copy + Send>(
    queries: &[Q],
    blank: A,
    work: impl Fn(&Q) -> A + Sync,
) -> Timed<Vec<A>> {
    answer(queries, blank, &|queries, answers, _| {
        queries.iter().zip(answers).for_each(|(query, answer)| *answer = work(query));
    })
}

/// [`answer`], with one batch call for each chunk.
pub(crate) fn answer_batches<Q: Sync, A: Copy + Send>(
    queries: &[Q],
    blank: A,
    work: impl Fn(&[Q], &mut [A], &mut [u8]) -> Result<(), bvh_core::Error> + Sync,
) -> Timed<Vec<A>> {
    answer(queries, blank, &|queries, answers, scratch| {
        work(queries, answers, scratch).expect("the answers and the scratch are sized here");
    })
}
