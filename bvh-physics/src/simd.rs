//! The vectors that need no dispatch.

use fearless_simd::{Level, Simd};

cfg_select! {
    all(any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse2") => {
        pub(crate) type Baseline = fearless_simd::Sse2;
        const FIND: fn(Level) -> Option<Baseline> = Level::as_sse2;
    }
    all(target_arch = "aarch64", target_feature = "neon") => {
        pub(crate) type Baseline = fearless_simd::Neon;
        const FIND: fn(Level) -> Option<Baseline> = Level::as_neon;
    }
    all(target_arch = "wasm32", target_feature = "simd128") => {
        pub(crate) type Baseline = fearless_simd::WasmSimd128;
        const FIND: fn(Level) -> Option<Baseline> = Level::as_wasm_simd128;
    }
    _ => {
        pub(crate) type Baseline = fearless_simd::Fallback;
        const FIND: fn(Level) -> Option<Baseline> = |_| Some(Baseline::new());
    }
}

/// Whether the target has vectors at all. Without them, a branch is cheaper than the work that it skips.
pub(crate) const HAS_VECTORS: bool = !matches!(Level::baseline(), Level::Fallback(_));

/// The vectors that every processor of the target has.
#[inline(always)]
pub(crate) fn baseline() -> Baseline {
    FIND(Level::baseline()).expect("a constant of the target")
}

/// Whether `simd` stands for no vectors. A constant.
#[inline(always)]
pub(crate) fn is_plain(simd: impl Simd) -> bool {
    matches!(simd.level(), Level::Fallback(_))
}
