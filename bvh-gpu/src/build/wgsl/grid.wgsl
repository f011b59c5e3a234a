// The 16-bit grid, by the rules of bvh-core's `node/grid.rs`. Boxes are rounded here and nowhere else, always outward.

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

struct Box {
    least: vec3f,
    greatest: vec3f,
}

fn box_union(a: Box, b: Box) -> Box {
    return Box(min(a.least, b.least), max(a.greatest, b.greatest));
}

fn power_of_two(exponent: vec3i) -> vec3f {
    return bitcast<vec3f>((127 + exponent) << vec3(23));
}

// The least `m` for which a normal number is below `2^m` in size.
fn magnitude(v: vec3f) -> vec3i {
    return vec3i((bitcast<vec3u>(v) >> vec3(23)) & vec3(255)) - 126;
}

// Scaling by a power of two is exact, so the floor is the only rounding. What is or would become denormal counts as zero,
// as the format allows, so that it does not matter whether the device flushes it.
fn cells_below(v: vec3f, exponent: vec3i) -> vec3i {
    return select(vec3i(floor(v * power_of_two(-exponent))), vec3(0), magnitude(v) <= max(exponent, vec3(0)) - 126);
}

// The finest grid over a box whose coordinates are at most 2^80 in size. Its exponents are then at most 66. None
// exceeds that of a box around this one, so the lines of an outer grid are lines of its subgrids too.
fn grid_over(bounds: Box) -> Grid {
    let least = bounds.least;
    let greatest = bounds.greatest;
    let for_base = max(magnitude(least), magnitude(greatest)) - BASE_BITS;
    var exponent = max(max(magnitude(greatest - least) - 16, for_base), vec3(FINEST_EXPONENT));
    exponent += vec3i(cells_below(least, exponent) + cells_below(-greatest, exponent) < vec3(-SPAN));
    let centre = (cells_below(least, exponent) >> vec3(1)) - (cells_below(-greatest, exponent) >> vec3(1));
    return Grid(exponent, clamp(centre, vec3(-(1i << BASE_BITS)), vec3(1i << BASE_BITS)) & vec3(-BASE_STEP));
}

fn coarsest_exponent(grid: Grid) -> i32 {
    return max(max(grid.exponent.x, grid.exponent.y), grid.exponent.z);
}

// A box in codes, with the maxima negated.
struct GridBox {
    least: vec3i,
    negated_greatest: vec3i,
}

const EMPTY_BOX = GridBox(vec3(32767), vec3(32767));

// Where cells are longer than 1, numbers just below zero count as zero, but a subgrid may tell them apart. So no side lies
// on zero there, and a box holds its subgrid's.
fn side_below(v: vec3f, exponent: vec3i) -> vec3i {
    let cells = cells_below(v, exponent);
    return cells - vec3i(cells == vec3(0)) * vec3i(exponent > vec3(0));
}

fn quantize(grid: Grid, bounds: Box) -> GridBox {
    return GridBox(
        side_below(bounds.least, grid.exponent) - grid.base,
        side_below(-bounds.greatest, grid.exponent) + grid.base,
    );
}
