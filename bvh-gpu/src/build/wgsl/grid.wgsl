// The 16-bit grid, by the rules of bvh-core's `grid.rs`. Boxes are rounded here and nowhere else, always outward.

const FINEST_EXPONENT = -90;
const BASE_STEP = 128;
const BASE_BITS = 29;
// The most cells that the bounds span, which leaves the end codes unused wherever the base falls.
const SPAN = 2 * (32766 - 2 * BASE_STEP);

// Code `c` on an axis stands for the coordinate `(base + c) * 2^exponent`.
struct Grid {
    exponent: vec3i,
    base: vec3i,
}

// The least `m` for which a normal number is below `2^m` in size.
fn magnitude(v: vec3f) -> vec3i {
    return vec3i((bitcast<vec3u>(v) >> vec3(23)) & vec3(255)) - 126;
}

// Scaling by a power of two is exact, so the floor is the only rounding. What is or would become denormal counts as zero,
// as the format allows, so that it does not matter whether the device flushes it.
fn cells_below(v: vec3f, exponent: vec3i) -> vec3i {
    let scale = bitcast<vec3f>((127 - exponent) << vec3(23));
    return select(vec3i(floor(v * scale)), vec3(0), magnitude(v) <= max(exponent, vec3(0)) - 126);
}

// The finest grid over a box whose coordinates are at most 2^80 in size. Its exponents are then at most 66.
fn grid_over(least: vec3f, greatest: vec3f) -> Grid {
    let for_base = max(magnitude(least), magnitude(greatest)) - BASE_BITS;
    var exponent = max(max(magnitude(greatest - least) - 16, for_base), vec3(FINEST_EXPONENT));
    exponent += vec3i(cells_below(least, exponent) + cells_below(-greatest, exponent) < vec3(-SPAN));
    let centre = (cells_below(least, exponent) >> vec3(1)) - (cells_below(-greatest, exponent) >> vec3(1));
    return Grid(exponent, clamp(centre, vec3(-(1i << BASE_BITS)), vec3(1i << BASE_BITS)) & vec3(-BASE_STEP));
}

fn store_grid(grid: Grid) {
    slots[0][0] = bitcast<vec4u>(vec4(grid.exponent, 0));
    slots[0][1] = bitcast<vec4u>(vec4(grid.base, 0));
}

fn load_grid() -> Grid {
    return Grid(bitcast<vec3i>(slots[0][0].xyz), bitcast<vec3i>(slots[0][1].xyz));
}

// A box in codes. The maxima are negated, so that a union is a minimum.
struct GridBox {
    least: vec3i,
    negated_greatest: vec3i,
}

const EMPTY_BOX = GridBox(vec3(32767), vec3(32767));

fn quantize(grid: Grid, least: vec3f, greatest: vec3f) -> GridBox {
    return GridBox(cells_below(least, grid.exponent) - grid.base, cells_below(-greatest, grid.exponent) + grid.base);
}

fn box_union(a: GridBox, b: GridBox) -> GridBox {
    return GridBox(min(a.least, b.least), min(a.negated_greatest, b.negated_greatest));
}
