//! Which vector instructions the kernels use.
//!
//! Hot entry points that are not generic go through `dispatch!`. Everything else uses [`baseline`], which
//! costs no dispatch and is compiled once. Answers are the same on every level.
//!
//! A build with no optimisation uses no vectors. It would give every intermediate one a stack slot, megabytes in all.
//!
//! What is public here besides [`VectorLevel`] is for `bvh-physics` alone.

use core::fmt;

use fearless_simd::{Level, Simd};

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum VectorLevel {
    /// No vectors: one lane at a time, as on a microcontroller.
    Plain,
    /// The x86-64 baseline.
    Sse2,
    /// x86-64-v2.
    Sse42,
    /// x86-64-v3.
    Avx2,
    /// AVX-512 as on Ice Lake and Zen 4.
    Avx512,
    /// 64-bit Arm.
    Neon,
    /// WebAssembly's `simd128`.
    Simd128,
}

#[cfg(feature = "std")]
static CEILING: core::sync::atomic::AtomicU8 = core::sync::atomic::AtomicU8::new(u8::MAX);

impl VectorLevel {
    /// The level in use: the best that this processor has with the `std` feature, and the best that the
    /// compiler was told of without it. It is [`Self::Plain`] if this crate is compiled with `opt-level = 0`.
    pub fn current() -> Self {
        Self::of(level())
    }

    /// The levels that this processor can run, lowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        use VectorLevel::*;
        [Plain, Sse2, Sse42, Avx2, Avx512, Neon, Simd128]
            .into_iter()
            .filter(|&wanted| Self::of(lowered(best(), wanted as u8)) == wanted)
    }

    /// Holds the whole program to this level, for benchmarks and tests, and returns the level now in use.
    #[cfg(feature = "std")]
    pub fn select(self) -> Self {
        CEILING.store(self as u8, core::sync::atomic::Ordering::Relaxed);
        Self::current()
    }

    #[inline(always)]
    fn of(level: Level) -> Self {
        match level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => Self::Sse2,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => Self::Sse42,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => Self::Avx2,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => Self::Avx512,
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => Self::Neon,
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::WasmSimd128(_) => Self::Simd128,
            _ => Self::Plain,
        }
    }
}

impl fmt::Display for VectorLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Sse2 => "sse2",
            Self::Sse42 => "sse4.2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Simd128 => "simd128",
        })
    }
}

#[inline(always)]
fn best() -> Level {
    if cfg!(unoptimised) { Level::fallback() } else { Level::try_detect().unwrap_or(Level::baseline()) }
}

#[inline(always)]
fn lowered(best: Level, ceiling: u8) -> Level {
    if ceiling >= VectorLevel::Avx512 as u8 {
        return best;
    }
    if ceiling == VectorLevel::Plain as u8 {
        return Level::fallback();
    }
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let best = (best.as_avx2().map(Level::Avx2).filter(|_| ceiling >= VectorLevel::Avx2 as u8))
        .or(best.as_sse4_2().map(Level::Sse4_2).filter(|_| ceiling >= VectorLevel::Sse42 as u8))
        .or(best.as_sse2().map(Level::Sse2))
        .unwrap_or(best);
    best
}

/// The level to dispatch on.
#[inline(always)]
pub fn level() -> Level {
    #[cfg(feature = "std")]
    return lowered(best(), CEILING.load(core::sync::atomic::Ordering::Relaxed));
    #[cfg(not(feature = "std"))]
    best()
}

/// Compiles `$body` once for each level and runs the one in use. All that it calls with `$simd` must be
/// `#[inline(always)]`, closures too, or it is compiled without the level's instructions.
///
/// Wide vectors are very slow to compile for the levels that lack them, so a kernel can name other code for those:
/// `plain =>` for no vectors, or `basic =>` for no vectors and for SSE2, which has no byte shuffle.
macro_rules! dispatch {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::vector::level(), $simd => $body)
    };
    ($simd:ident => $body:expr, plain => $plain:expr) => {
        dispatch!($simd => $body, basic => match $crate::vector::level() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            fearless_simd::Level::Sse2(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            _ => $plain,
        })
    };
    ($simd:ident => $body:expr, basic => $basic:expr) => {
        match $crate::vector::level() {
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "avx512f")))]
            fearless_simd::Level::Avx512(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "avx2")))]
            fearless_simd::Level::Avx2(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "sse4.2")))]
            fearless_simd::Level::Sse4_2(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            fearless_simd::Level::WasmSimd128(level) if !cfg!(unoptimised) => dispatch!(@on level, $simd => $body),
            // Never taken: it keeps the names in `$body` in use on targets with none of those levels.
            _ if const { false } => dispatch!(@on $crate::vector::baseline(), $simd => $body),
            _ => $basic,
        }
    };
    (@on $level:expr, $simd:ident => $body:expr) => {
        fearless_simd::Simd::vectorize($level, #[inline(always)] || {
            let $simd = $level;
            $body
        })
    };
}
pub(crate) use dispatch;

/// An array of `$body` for each `$value`, written out. Loops, `map` and `from_fn` are not always unrolled or
/// inlined, and then vectors go through memory and lose the level's instructions.
macro_rules! each {
    ($name:pat in [$($value:expr),+] => $body:expr) => {
        [$({ let $name = $value; $body }),+]
    };
}
pub(crate) use each;

/// Whether the scalar `S` is `f32`; the other is an `i32` with a point in it. A constant.
#[inline(always)]
pub fn is_float<S: 'static>() -> bool {
    core::any::TypeId::of::<S>() == core::any::TypeId::of::<f32>()
}

/// Whether `simd` stands for no vectors, where a loop over lanes with early exits is faster. A constant.
#[inline(always)]
pub fn is_plain(simd: impl Simd) -> bool {
    matches!(simd.level(), Level::Fallback(_))
}

/// Whether `simd` can shuffle bytes in one instruction, which then gives zero for an index of 128. A constant.
#[inline(always)]
pub(crate) fn has_byte_shuffle(simd: impl Simd) -> bool {
    VectorLevel::of(simd.level()) > VectorLevel::Sse2
}

/// Whether the target has vectors at all. Public sizes go by this, so that they are the same in every profile.
pub(crate) const TARGET_HAS_VECTORS: bool = !matches!(Level::baseline(), Level::Fallback(_));

/// Whether this build uses them.
pub const HAS_VECTORS: bool = TARGET_HAS_VECTORS && !cfg!(unoptimised);

/// Runs `work` in a stack frame of its own on a chip with no vectors, where stack is scarce, and else in line.
#[inline(always)]
pub fn apart<R>(work: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    if HAS_VECTORS { work() } else { call(work) }
}

/// The numbers of each byte's set bits, lowest first.
pub static SET_BITS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        at += 1;
    }
    table
};

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(all(not(unoptimised), target_arch = "x86_64", target_feature = "sse2"))]
    {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn ask(simd: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        ask(baseline(), address.cast());
    }
    let _ = address;
}

cfg_select! {
    all(not(unoptimised), any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2") => {
        pub type Baseline = fearless_simd::Sse2;
        use Level::Sse2 as BaselineLevel;
    }
    all(not(unoptimised), target_arch = "aarch64", target_feature = "neon") => {
        pub type Baseline = fearless_simd::Neon;
        use Level::Neon as BaselineLevel;
    }
    all(not(unoptimised), target_arch = "wasm32", target_feature = "simd128") => {
        pub type Baseline = fearless_simd::WasmSimd128;
        use Level::WasmSimd128 as BaselineLevel;
    }
    _ => {
        pub type Baseline = fearless_simd::Fallback;
        use Level::Fallback as BaselineLevel;
    }
}

/// The vectors that every processor of the target has.
#[inline(always)]
#[allow(unreachable_patterns, reason = "a target with no vectors has one level")]
pub fn baseline() -> Baseline {
    match lowered(
        Level::baseline(),
        if cfg!(unoptimised) { VectorLevel::Plain } else { VectorLevel::Sse2 } as u8,
    ) {
        BaselineLevel(simd) => simd,
        _ => unreachable!("both sides are constants of the target"),
    }
}
