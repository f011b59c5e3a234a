//! Vectors as one, two or four *quads*: groups of four 32-bit lanes that never mix.
//!
//! Code that gives each ray a quad is written once, and handles as many rays at a time as the registers hold.

use fearless_simd::{f32x4, f32x16, prelude::*, u32x4, u32x16};

use super::{each, level::has_byte_shuffle};

/// The most quads in a vector.
pub(crate) const MAX_QUADS: usize = 4;

/// The quads in one of `I`'s registers.
#[inline(always)]
pub(crate) const fn quads<I: Simd>() -> usize {
    <I::f32s as SimdBase<I>>::LEN / 4
}

/// `values` in every quad.
#[inline(always)]
pub(crate) fn repeat<I: Simd, V: SimdBase<I>>(simd: I, values: [u32; 4]) -> V {
    let bytes = u32x4::load_array(simd, values).to_bytes();
    V::from_bytes(V::ByteVector::block_splat(SimdBase::from_slice(simd, bytes.as_slice())))
}

/// The byte indices of the 32-bit `lane`, as one lane of a shuffle's pattern.
#[inline(always)]
pub(crate) const fn bytes_of(lane: u8) -> u32 {
    u32::from_ne_bytes([0, 1, 2, 3]) + 0x0404_0404 * lane as u32
}

/// Rearranges each quad's bytes. Each lane of `pattern` has four byte indices.
#[inline(always)]
pub(crate) fn shuffle_bytes<I: Simd, V: SimdBase<I>>(vector: V, pattern: [u32; 4]) -> V {
    vector.swizzle_dyn_within_blocks(repeat::<I, V::ByteVector>(vector.token(), pattern))
}

/// Rearranges each quad: lane `i` comes from `sources[i]`.
#[inline(always)]
pub(crate) fn shuffle<I: Simd, V: SimdBase<I>>(vector: V, [a, b, c, d]: [u8; 4]) -> V {
    if has_byte_shuffle(vector.token()) {
        return shuffle_bytes(vector, [bytes_of(a), bytes_of(b), bytes_of(c), bytes_of(d)]);
    }
    let mut shuffled = vector;
    for (to, from) in
        shuffled.as_mut_slice().as_chunks_mut().0.iter_mut().zip(vector.as_slice().as_chunks::<4>().0)
    {
        *to = each!(source in [a, b, c, d] => from[usize::from(source) % 4]);
    }
    shuffled
}

/// The byte shuffle that puts the four 16-bit codes in one `half` of a row into the high halves of a quad's lanes.
#[inline(always)]
pub(crate) const fn widening(half: u32) -> [u32; 4] {
    each!(lane in [0, 1, 2, 3] => 0x0100_8080 + 0x0202_0000 * (4 * half + lane))
}

/// The greatest of each quad's first three lanes, four times.
#[inline(always)]
pub(crate) fn max_of_three<I: Simd, V: SimdFloat<I>>(vector: V) -> V {
    spread(vector, 0).max(spread(vector, 1)).max(spread(vector, 2))
}

/// Each quad's `lane`, four times.
#[inline(always)]
pub(crate) fn spread<I: Simd, V: SimdBase<I>>(vector: V, lane: u8) -> V {
    shuffle(vector, [lane; 4])
}

/// One quad of a vector.
#[inline(always)]
pub(crate) fn quad<I: Simd, V: SimdBase<I>>(vector: V, index: usize) -> [V::Element; 4] {
    let lanes = vector.as_slice();
    each!(lane in [0, 1, 2, 3] => lanes[(4 * index + lane) % V::LEN])
}

/// The vector of the first [`quads`] of `parts`.
#[inline(always)]
pub(crate) fn join<I: Simd>(simd: I, parts: [[f32; 4]; MAX_QUADS]) -> I::f32s {
    let [a, b] = [f32x4::load_array(simd, parts[0]), f32x4::load_array(simd, parts[1])];
    let [c, d] = [f32x4::load_array(simd, parts[2]), f32x4::load_array(simd, parts[3])];
    match const { quads::<I>() } {
        1 => I::f32s::from_slice(simd, a.as_slice()),
        2 => I::f32s::from_slice(simd, a.combine(b).as_slice()),
        _ => I::f32s::from_slice(simd, a.combine(b).combine(c.combine(d)).as_slice()),
    }
}

/// Quad `q` of vector `k` is quad `k` of `lines[q]`, for the first [`quads`] of the lines.
#[inline(always)]
pub(crate) fn transpose_lines<I: Simd>(simd: I, lines: [&[[f32; 4]; 4]; MAX_QUADS]) -> [I::f32s; 4] {
    let [a, b, c, d] = lines;
    if const { quads::<I>() < MAX_QUADS } {
        return each!(k in [0, 1, 2, 3] => join(simd, [a[k], b[k], c[k], d[k]]));
    }
    let [a, b, c, d] = each!(line in [a, b, c, d] => f32x16::from_slice(simd, line.as_flattened()));
    let [ab_low, ab_high] = [pick_quads(a, b, [0, 1, 4, 5]), pick_quads(a, b, [2, 3, 6, 7])];
    let [cd_low, cd_high] = [pick_quads(c, d, [0, 1, 4, 5]), pick_quads(c, d, [2, 3, 6, 7])];
    let [a, b] = [pick_quads(ab_low, cd_low, [0, 2, 4, 6]), pick_quads(ab_low, cd_low, [1, 3, 5, 7])];
    let [c, d] = [pick_quads(ab_high, cd_high, [0, 2, 4, 6]), pick_quads(ab_high, cd_high, [1, 3, 5, 7])];
    each!(quad in [a, b, c, d] => I::f32s::from_slice(simd, quad.as_slice()))
}

/// Quad `i` is quad `sources[i]` of `a` followed by `b`.
#[inline(always)]
pub(crate) fn pick_quads<I: Simd>(a: f32x16<I>, b: f32x16<I>, sources: [u8; 4]) -> f32x16<I> {
    let pattern = each!(quad in [sources[0], sources[1], sources[2], sources[3]] => {
        each!(lane in [0, 1, 2, 3] => bytes_of(4 * quad + lane))
    });
    a.concat_swizzle_dyn(b, u32x16::load_array(a.simd, bytemuck::must_cast(pattern)).to_bytes())
}

/// Transposes the four rows in each quad.
#[inline(always)]
pub(crate) fn columns<I: Simd, V: SimdBase<I>>([a, b, c, d]: [V; 4]) -> [V; 4] {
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
fn pick_lanes<I: Simd, V: SimdBase<I>>(a: V, b: V, sources: [u8; 4]) -> V {
    let within = each!(lane in [0, 1, 2, 3] => sources[lane] % 4);
    let from_a = lanes_where::<I, V>(a.token(), each!(lane in [0, 1, 2, 3] => sources[lane] < 4));
    from_a.select(shuffle(a, within), shuffle(b, within))
}

/// The `kept` lanes of each vector, in order, and anything after them.
#[inline(always)]
pub(crate) fn compress<I: Simd, const N: usize>(mut vectors: [I::u32s; N], kept: I::mask32s) -> [I::u32s; N] {
    for vector in &mut vectors {
        // The portable operation also clears the other lanes, which doubles its cost here.
        #[cfg(target_arch = "x86_64")]
        if let fearless_simd::Level::Avx2(avx2) = vector.token().level() {
            use core::arch::x86_64::{
                __m256i, _mm_cvtsi64_si128, _mm256_cvtepu8_epi32, _mm256_permutevar8x32_epi32,
            };
            fearless_simd::kernel!(
                #[inline(always)]
                fn permute(avx2: Avx2, lanes: __m256i, sources: i64) -> __m256i {
                    _mm256_permutevar8x32_epi32(lanes, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(sources)))
                }
            );
            let (lanes, sources) = (
                fearless_simd::u32x8::from_slice(avx2, vector.as_slice()),
                crate::simd::SET_BITS[kept.to_bitmask() as usize % 256],
            );
            let lanes: fearless_simd::u32x8<_> =
                permute(avx2, lanes.into(), i64::from_le_bytes(sources)).simd_into(avx2);
            *vector = I::u32s::from_slice(vector.token(), lanes.as_slice());
            continue;
        }
        *vector = vector.compress(kept);
    }
    vectors
}

/// The mask of the lanes of each quad that `chosen` names.
#[inline(always)]
pub(crate) fn lanes_where<I: Simd, V: SimdBase<I>>(simd: I, chosen: [bool; 4]) -> V::Mask {
    let [a, b, c, d] = each!(lane in [0, 1, 2, 3] => u64::from(chosen[lane]) << lane);
    V::Mask::from_bitmask(simd, (a | b | c | d) * 0x1111)
}
