//! Vectors as one, two or four *quads*: groups of four 32-bit lanes that never mix.
//!
//! Code that gives each ray a quad is written once, and handles as many rays at a time as the registers hold.

use core::array::from_fn;

use fearless_simd::{f32x4, f32x8, f32x16, prelude::*, u8x64};

/// The most quads in a vector.
pub(crate) const MAX_QUADS: usize = 4;

/// The quads in one of `I`'s registers.
#[inline(always)]
pub(crate) const fn quads<I: Simd>() -> usize {
    <I::f32s as SimdBase<I>>::LEN / 4
}

/// `values` in every quad.
#[inline(always)]
pub(crate) fn repeat<I: Simd, V: SimdBase<I>>(simd: I, values: [V::Element; 4]) -> V {
    V::from_fn(
        simd,
        #[inline(always)]
        |lane| values[lane % 4],
    )
}

/// Rearranges each quad's bytes: byte `i` comes from `source(i)`, which should fold to a constant.
#[inline(always)]
pub(crate) fn shuffle_bytes<I: Simd, V: SimdBase<I>>(vector: V, source: impl Fn(u8) -> u8) -> V {
    let pattern = V::ByteVector::from_fn(
        vector.token(),
        #[inline(always)]
        |byte| source(byte as u8 % 16),
    );
    vector.swizzle_dyn_within_blocks(pattern)
}

/// Rearranges each quad: lane `i` comes from `sources[i]`.
#[inline(always)]
pub(crate) fn shuffle<I: Simd, V: SimdBase<I>>(vector: V, sources: [u8; 4]) -> V {
    shuffle_bytes(
        vector,
        #[inline(always)]
        |byte| sources[usize::from(byte / 4)] * 4 + byte % 4,
    )
}

/// Each quad's `lane`, four times.
#[inline(always)]
pub(crate) fn spread<I: Simd, V: SimdBase<I>>(vector: V, lane: u8) -> V {
    shuffle(vector, [lane; 4])
}

/// One quad of a vector.
#[inline(always)]
pub(crate) fn quad<I: Simd, V: SimdBase<I>>(vector: &V, index: usize) -> [V::Element; 4] {
    from_fn(
        #[inline(always)]
        |lane| vector[4 * index + lane],
    )
}

/// The vector of the first [`quads`] of `parts`.
#[inline(always)]
pub(crate) fn join<I: Simd>(simd: I, parts: [[f32; 4]; MAX_QUADS]) -> I::f32s {
    let [a, b] = [f32x4::load_array(simd, parts[0]), f32x4::load_array(simd, parts[1])];
    let [c, d] = [f32x4::load_array(simd, parts[2]), f32x4::load_array(simd, parts[3])];
    I::f32s::from_slice(simd, &a.combine(b).combine(c.combine(d)).as_slice()[..4 * quads::<I>()])
}

/// Quad `q` of vector `k` is quad `k` of `lines[q]`, for the first [`quads`] of the lines.
#[inline(always)]
pub(crate) fn deal<I: Simd>(simd: I, lines: [&[[f32; 4]; 4]; MAX_QUADS]) -> [I::f32s; 4] {
    let [a, b, c, d] = lines;
    if quads::<I>() < MAX_QUADS {
        return from_fn(
            #[inline(always)]
            |k| join(simd, [a[k], b[k], c[k], d[k]]),
        );
    }
    let [a, b] = [f32x16::from_slice(simd, a.as_flattened()), f32x16::from_slice(simd, b.as_flattened())];
    let [c, d] = [f32x16::from_slice(simd, c.as_flattened()), f32x16::from_slice(simd, d.as_flattened())];
    let [ab_low, ab_high] = [pick_quads(a, b, [0, 1, 4, 5]), pick_quads(a, b, [2, 3, 6, 7])];
    let [cd_low, cd_high] = [pick_quads(c, d, [0, 1, 4, 5]), pick_quads(c, d, [2, 3, 6, 7])];
    let dealt = [
        pick_quads(ab_low, cd_low, [0, 2, 4, 6]),
        pick_quads(ab_low, cd_low, [1, 3, 5, 7]),
        pick_quads(ab_high, cd_high, [0, 2, 4, 6]),
        pick_quads(ab_high, cd_high, [1, 3, 5, 7]),
    ];
    from_fn(
        #[inline(always)]
        |k| I::f32s::from_slice(simd, dealt[k].as_slice()),
    )
}

#[inline(always)]
fn pick_quads<I: Simd>(a: f32x16<I>, b: f32x16<I>, sources: [u8; 4]) -> f32x16<I> {
    a.concat_swizzle_dyn(
        b,
        u8x64::from_fn(
            a.simd,
            #[inline(always)]
            |byte| sources[byte / 16] * 16 + byte as u8 % 16,
        ),
    )
}

/// Transposes the four rows in each quad.
#[inline(always)]
pub(crate) fn columns<I: Simd>([a, b, c, d]: [f32x8<I>; 4]) -> [f32x8<I>; 4] {
    let [ab_low, ab_high] = [pick_lanes(a, b, [0, 4, 1, 5]), pick_lanes(a, b, [2, 6, 3, 7])];
    let [cd_low, cd_high] = [pick_lanes(c, d, [0, 4, 1, 5]), pick_lanes(c, d, [2, 6, 3, 7])];
    [
        pick_lanes(ab_low, cd_low, [0, 1, 4, 5]),
        pick_lanes(ab_low, cd_low, [2, 3, 6, 7]),
        pick_lanes(ab_high, cd_high, [0, 1, 4, 5]),
        pick_lanes(ab_high, cd_high, [2, 3, 6, 7]),
    ]
}

/// In each quad, lane `i` is `sources[i]` of `a`'s quad followed by `b`'s.
#[inline(always)]
fn pick_lanes<I: Simd>(a: f32x8<I>, b: f32x8<I>, sources: [u8; 4]) -> f32x8<I> {
    let within = from_fn(
        #[inline(always)]
        |lane| sources[lane] % 4,
    );
    lanes_where::<I, f32x8<I>>(
        a.simd,
        from_fn(
            #[inline(always)]
            |lane| sources[lane] < 4,
        ),
    )
    .select(shuffle(a, within), shuffle(b, within))
}

/// The mask of the lanes of each quad that `chosen` names.
#[inline(always)]
pub(crate) fn lanes_where<I: Simd, V: SimdBase<I>>(simd: I, chosen: [bool; 4]) -> V::Mask {
    let bits = u64::from(chosen[0])
        | u64::from(chosen[1]) << 1
        | u64::from(chosen[2]) << 2
        | u64::from(chosen[3]) << 3;
    V::Mask::from_bitmask(simd, bits * 0x1111)
}
