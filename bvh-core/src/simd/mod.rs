//! Vector code, for this crate and for those that build on it, such as `bvh-physics`.
//!
//! Hot kernels are compiled for each [`VectorLevel`], and dispatched on [`level`]. Everything else uses [`baseline`], which
//! is compiled once. Answers are the same on every level. The types are those of `fearless_simd` 1.

mod level;
mod quads;

pub(crate) use level::has_byte_shuffle;
pub use level::{Baseline, VectorLevel, baseline, is_plain, level};
pub(crate) use quads::{
    MAX_QUADS, columns, compress, join, lanes_where, max_of_three, pick_quads, quad, quads, repeat, shuffle,
    shuffle_bytes, spread, transpose_lines, widening,
};

/// Compiles `$body` once for each level and runs the one in use. All that it calls with `$simd` must be
/// `#[inline(always)]`, closures too, or it is compiled without the level's instructions.
///
/// Wide vectors are very slow to compile for the levels that lack them, so a kernel can name other code for those:
/// `plain =>` for no vectors, or `basic =>` for no vectors and for SSE2, which has no byte shuffle.
macro_rules! dispatch {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
    ($simd:ident => $body:expr, plain => $plain:expr) => {
        dispatch!($simd => $body, basic => match $crate::simd::level() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            fearless_simd::Level::Sse2(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            _ => $plain,
        })
    };
    ($simd:ident => $body:expr, basic => $basic:expr) => {
        match $crate::simd::level() {
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "avx512f")))]
            fearless_simd::Level::Avx512(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "avx2")))]
            fearless_simd::Level::Avx2(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), any(feature = "std", target_feature = "sse4.2")))]
            fearless_simd::Level::Sse4_2(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            fearless_simd::Level::WasmSimd128(level) if !cfg!(bvh_no_simd) => dispatch!(@on level, $simd => $body),
            // Never taken: it keeps the names in `$body` in use on targets with none of those levels.
            _ if const { false } => dispatch!(@on $crate::simd::baseline(), $simd => $body),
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

/// Compiles `$body` as a function of its own on `$simd`'s level, which LLVM is still free to inline afterwards.
///
/// Large kernels are cut up with this. Until a vector operation is inlined its operands are in memory, and the time that
/// LLVM takes to get them into registers grows with the square of a function's size.
macro_rules! vectorize {
    ($simd:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorize;

/// An array of `$body` for each `$value`, written out. Loops, `map` and `from_fn` are not always unrolled or
/// inlined, and then vectors go through memory and lose the level's instructions.
macro_rules! each {
    ($name:pat in [$($value:expr),+] => $body:expr) => {
        [$({ let $name = $value; $body }),+]
    };
}
pub(crate) use each;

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
    #[cfg(all(not(bvh_no_simd), target_arch = "x86_64", target_feature = "sse2"))]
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

/// The positions of the bits that are set, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
