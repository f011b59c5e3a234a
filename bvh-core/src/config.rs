//! The trade-offs that this build makes. A target with no vectors makes all of them, and so does `opt-level = 0`.
//!
//! Any other build can make each by itself, with `--cfg bvh_no_simd`, `--cfg bvh_small_stack` or `--cfg bvh_small_code` in
//! its `rustflags`.

use fearless_simd::Level;

/// Public sizes go by this, so that they are the same in every profile.
pub(crate) const TARGET_HAS_SIMD: bool = !matches!(Level::baseline(), Level::Fallback(_));

/// Whether vector instructions are used. Without them, code takes a lane at a time and leaves early.
pub const HAS_SIMD: bool = TARGET_HAS_SIMD && !cfg!(bvh_no_simd);

/// Whether some speed is given up for less stack.
pub const SMALL_STACK: bool = !HAS_SIMD || cfg!(bvh_small_stack);

/// Whether some speed is given up for less machine code.
pub const SMALL_CODE: bool = !HAS_SIMD || cfg!(bvh_small_code);

/// Runs `work` as a function of its own where stack or code is scarce, and else in line.
#[inline(always)]
pub fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    if SMALL_STACK || SMALL_CODE { call(work) } else { work() }
}
