// Morton codes of 48 bits, for the centres of the triangles' boxes. Cells are cubes, so a flat mesh is not cut along its
// thin side until its pieces are as thin.

// Along the longest side of the mesh's box.
const MORTON_CELLS = 65536f;

// Interleaves the low eight bits of three numbers, x highest.
fn interleave(cell: vec3u) -> u32 {
    var bits = cell & vec3(0xff);
    bits = (bits | (bits << vec3(8))) & vec3(0x00f00f);
    bits = (bits | (bits << vec3(4))) & vec3(0x0c30c3);
    bits = (bits | (bits << vec3(2))) & vec3(0x249249);
    return (bits.x << 2) | (bits.y << 1) | bits.z;
}

@compute @workgroup_size(THREADS)
fn encode(invocation: Invocation) {
    let triangle = item_number(invocation);
    if triangle >= settings.triangle_count || state.is_stopped != 0 {
        return;
    }
    let corners = corner_bits(triangle);
    let a = bitcast<vec3f>(corners[0]) - state.corner;
    let b = bitcast<vec3f>(corners[1]) - state.corner;
    let c = bitcast<vec3f>(corners[2]) - state.corner;
    let centre = (min(min(a, b), c) + max(max(a, b), c)) * 0.5;
    let cell = vec3u(clamp(centre * state.scale, vec3(0), vec3(MORTON_CELLS - 1)));
    keys[triangle] = Key(interleave(cell), interleave(cell >> vec3(8)), triangle);
}

// The highest bit in which two codes differ, counted from 1; 0 if they are equal.
fn highest_difference(a: Key, b: Key) -> u32 {
    return select(56 - countLeadingZeros(a.high ^ b.high), 32 - countLeadingZeros(a.low ^ b.low), a.high == b.high);
}
