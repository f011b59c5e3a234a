//! Which vector instructions are in use.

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
    if cfg!(bvh_no_simd) { Level::fallback() } else { Level::try_detect().unwrap_or(Level::baseline()) }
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

/// Whether `simd` can shuffle bytes in one instruction, which then gives zero for an index of 128. A constant.
#[inline(always)]
pub(crate) fn has_byte_shuffle(simd: impl Simd) -> bool {
    VectorLevel::of(simd.level()) > VectorLevel::Sse2
}

/// Whether `simd` stands for no vectors, where a loop over lanes with early exits is faster. A constant.
#[inline(always)]
pub fn is_plain(simd: impl Simd) -> bool {
    matches!(simd.level(), Level::Fallback(_))
}

cfg_select! {
    all(not(bvh_no_simd), any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2") => {
        /// The type of [`baseline`].
        pub type Baseline = fearless_simd::Sse2;
        use Level::Sse2 as BaselineLevel;
    }
    all(not(bvh_no_simd), target_arch = "aarch64", target_feature = "neon") => {
        /// The type of [`baseline`].
        pub type Baseline = fearless_simd::Neon;
        use Level::Neon as BaselineLevel;
    }
    all(not(bvh_no_simd), target_arch = "wasm32", target_feature = "simd128") => {
        /// The type of [`baseline`].
        pub type Baseline = fearless_simd::WasmSimd128;
        use Level::WasmSimd128 as BaselineLevel;
    }
    _ => {
        /// The type of [`baseline`].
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
        if cfg!(bvh_no_simd) { VectorLevel::Plain } else { VectorLevel::Sse2 } as u8,
    ) {
        BaselineLevel(simd) => simd,
        _ => unreachable!("both sides are constants of the target"),
    }
}
