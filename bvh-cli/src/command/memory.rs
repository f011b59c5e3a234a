//! Running out of memory, as under `ulimit -v`: one message and a failing status, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use anyhow::{Result, anyhow};

/// The start of the message, made while there is memory for it.
static SUBJECT: OnceLock<String> = OnceLock::new();

/// The system's allocator, which ends the process with a message when it has no more to give.
pub struct Allocator;

#[allow(unsafe_code, reason = "stable Rust has no other hook for a failed allocation")]
// SAFETY: each call goes to `System` unchanged, and its result comes back unchanged or not at all. Nothing unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(old, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}

#[inline]
fn or_exit(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() { exit(bytes) } else { memory }
}

/// It allocates nothing. Other threads that get here wait for the end.
#[cold]
fn exit(bytes: usize) -> ! {
    static FIRST: Mutex<()> = Mutex::new(());
    let _held = FIRST.lock();
    let (subject, size) = (SUBJECT.get().map_or("", String::as_str), bytes.div_ceil(1 << 20));
    let _ = writeln!(std::io::stderr(), "bvh: {subject}there is not enough memory for {size} MiB more");
    std::process::exit(1)
}

/// Names the inputs that the message is about.
pub(super) fn blame(inputs: &[String]) {
    if !inputs.is_empty() {
        SUBJECT.get_or_init(|| crate::output::printable(&inputs.join(", ")) + ": ");
    }
}

/// Starts the threads. A thread that lacks memory for its stacks aborts, so room for them is tried first.
pub(super) fn start_threads(count: Option<usize>) -> Result<()> {
    const STACK_BYTES: usize = 2 << 20;
    /// Guard pages, a stack for signals and thread-local data, with much to spare.
    const OTHER_BYTES: usize = 1 << 18;
    share_one_heap();
    let expected = count.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    drop(black_box(Vec::<u8>::with_capacity(expected * (STACK_BYTES + OTHER_BYTES))));
    grow_main_stack();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).stack_size(STACK_BYTES);
    let started = pool.use_current_thread().build_global();
    started.map_err(|error| anyhow!("cannot start the threads: {error}; ask for fewer with --threads"))
}

/// The main thread's stack is mapped as it is used, which faults if the heap has taken all by then.
#[inline(never)]
fn grow_main_stack() {
    black_box(&mut [0_u8; 1 << 19]);
}

/// glibc would set 64 MiB of addresses aside for each thread, which a cap counts as memory.
#[allow(unsafe_code, reason = "the standard library has no such call")]
fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
