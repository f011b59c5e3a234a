// A ray against a node. Distances are in *z*: steps along the ray's major axis from `tmin` on, scaled so that the whole
// grid lies below one. Boxes are padded by more than all the rounding of this test and of the triangle test.

// The padding: this fraction of the distance from the origin to the grid's centre. It is four times the CPU's, since a GPU
// divides less exactly.
const BVH_PAD_PER_DISTANCE = 0x1p-18f;
// This fraction of the centre's own coordinates, for Q16.16 vertices that were rounded to `f32`.
const BVH_PAD_PER_COORDINATE = 0x1p-24f;
// This fraction of the longest side of a cell, as on the CPU.
const BVH_PAD_PER_CELL = 0.625;
// And this many cells along each axis: three sums with `BVH_CODE_BIAS` round by up to half a cell each.
const BVH_PAD_FOR_BIAS = 1.5625;
// A flatter ray is taken to have this slope. The padding covers the difference.
const BVH_MIN_SLOPE = 0x1p-30f;

// 2^23 + 2^15. A float of that size counts whole numbers in its low bits.
const BVH_CODE_BIAS = 8421376f;

// A ray on one grid.
struct BvhSlab {
    is_backward: vec3<bool>,
    // For each axis, a biased code times `step`, plus `near`, is the z of a plane that the ray enters by. `far` less that
    // product is the z of one that it leaves by.
    step: vec3f,
    near: vec3f,
    far: vec3f,
    // A `t` times `scale`, less `start`, is a z.
    scale: f32,
    start: f32,
}

fn bvh_slab(ray: BvhShear, tmin: f32, grid_slot: u32) -> BvhSlab {
    let direction = bvh_from_own_axes(vec3(ray.slope, 1) * sign(ray.t_per_z), ray.axes.z);
    let cell = bitcast<vec3f>((bvh_quads[4 * grid_slot].xyz + 127) << vec3(23));
    let centre = vec3f(bitcast<vec3i>(bvh_quads[4 * grid_slot + 1].xyz)) * cell;
    let to_centre = centre - bvh_from_own_axes(ray.origin, ray.axes.z);
    let distance = bvh_max(abs(to_centre));
    var pad = distance * BVH_PAD_PER_DISTANCE + bvh_max(cell) * BVH_PAD_PER_CELL
        + abs(centre) * BVH_PAD_PER_COORDINATE + cell * BVH_PAD_FOR_BIAS;
    if BVH_INSTANCES {
        pad += bvh_from_own_axes(BVH_SEAM_RADIUS * ray.margin, ray.axes.z);
    }
    let unit = 0.5 / (distance + bvh_max(cell) * 32768 + bvh_max(pad));
    let inverse_slope = unit / max(abs(direction), vec3(BVH_MIN_SLOPE));
    let is_backward = direction < vec3(0);
    let scale = unit / abs(ray.t_per_z);
    let start = clamp(tmin * scale, -0.5, 0.5);
    let middle = to_centre * select(inverse_slope, -inverse_slope, is_backward) - start;
    let step = cell * inverse_slope;
    let bias = step * BVH_CODE_BIAS;
    return BvhSlab(is_backward, step, (middle - pad * inverse_slope) - bias, (middle + pad * inverse_slope) + bias, scale, start);
}

// The greatest key of a child that the ray enters by `tmax`. A key's two low bits are left for its lane.
fn bvh_key_limit(slab: BvhSlab, tmax: f32) -> u32 {
    return bitcast<u32>(clamp(tmax * slab.scale - slab.start, 0x1p-100f, 2)) | 3;
}

// Four codes, each plus `BVH_CODE_BIAS`. Many GPUs convert integers at a fraction of this speed.
fn bvh_codes(words: vec2u) -> vec4f {
    let bias = bitcast<u32>(BVH_CODE_BIAS);
    let low = bitcast<vec2f>((words & vec2(0xffff)) ^ vec2(bias));
    let high = bitcast<vec2f>((bitcast<vec2i>(words) >> vec2(16)) + bitcast<i32>(bias));
    return vec4(low.x, high.x, low.y, high.y);
}

// The z at which the ray enters and leaves four children along one axis.
fn bvh_planes(row: vec4u, is_backward: bool, step: f32, near: f32, far: f32) -> mat2x4f {
    return mat2x4(
        fma(bvh_codes(select(row.xy, row.zw, is_backward)), vec4(step), vec4(near)),
        fma(bvh_codes(select(row.zw, row.xy, is_backward)), vec4(-step), vec4(far)),
    );
}

// For each child of the node at `quad`: the bits of the depth at which the ray enters it, which sort as z does, or all
// ones if it does not.
fn bvh_keys(slab: BvhSlab, quad: u32) -> vec4u {
    let x = bvh_planes(bvh_quads[quad], slab.is_backward.x, slab.step.x, slab.near.x, slab.far.x);
    let y = bvh_planes(bvh_quads[quad + 1], slab.is_backward.y, slab.step.y, slab.near.y, slab.far.y);
    let z = bvh_planes(bvh_quads[quad + 2], slab.is_backward.z, slab.step.z, slab.near.z, slab.far.z);
    // `saturate` costs nothing after a multiply-add, and stands for a maximum with zero. From there up, floats compare as
    // their bits do, and some GPUs take the maximum of three integers at once.
    let entry = max(max(bitcast<vec4i>(saturate(x[0])), bitcast<vec4i>(y[0])), bitcast<vec4i>(z[0]));
    let exit = min(min(bitcast<vec4i>(x[1]), bitcast<vec4i>(y[1])), bitcast<vec4i>(z[1]));
    return select(vec4(0xffffffffu), bitcast<vec4u>(entry), entry <= exit);
}
