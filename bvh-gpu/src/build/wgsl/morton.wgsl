// Morton codes, 48 bits long, for the centres of the triangles' boxes. Cells are cubes, so a flat mesh is not split along its
// thin side until its parts are as thin. `order.wgsl` tells apart the triangles of one cell.

// Along the longest side of the mesh's box.
const MORTON_CELLS = 65536f;
// A longer triangle, such as a floor, would swell every box above it if it lay deep among small ones. So a code's highest
// bit gives such triangles a subtree of their own, and the centre's lowest bit is dropped for it.
const LARGE_SIDE = MORTON_CELLS / 4;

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
    let least = min(min(a, b), c) * state.scale;
    let greatest = max(max(a, b), c) * state.scale;
    let cell = vec3u(clamp((least + greatest) * 0.5, vec3(0), vec3(MORTON_CELLS - 1)));
    let is_large = any(greatest - least > vec3(LARGE_SIDE));
    let low = interleave(cell);
    let high = interleave(cell >> vec3(8));
    keys[triangle] = Key(vec2(((high & 1) << 23) | (low >> 1), (u32(is_large) << 23) | (high >> 1)), triangle);
    store_place(triangle, bitcast<vec3f>(corners[0]), bitcast<vec3f>(corners[1]), bitcast<vec3f>(corners[2]));
}
