// The order of the keys: by Morton code, and where codes are equal, by a Morton order of the floats themselves, as in
// Connor and Kumar (2010). That one has a level for every power of two, so no model is too small for it.

// Smaller magnitudes count as zero, which keeps every scale below a normal number.
const LEAST_MAGNITUDE = -90;
const LOWEST_LEVEL = LEAST_MAGNITUDE - 30;
// Every level has four bits: size, x, y and z. Those of the codes rank above them all.
const PLACE_BITS = 4u * 208;
// Cells are shifted by a third at every level, or a floor at zero would be split in two before anything else.
const THIRD = 0x55555555;

// Where a triangle is, and the level at which it is set apart from smaller ones: that of cells a quarter as long.
struct Place {
    centre: vec3f,
    size: i32,
}

struct Comparison {
    // The highest bit in which two keys differ, counted from 1 and below 1,024; 0 if they are equal.
    bit: u32,
    is_before: bool,
}

fn store_place(triangle: u32, a: vec3f, b: vec3f, c: vec3f) {
    let least = min(min(a, b), c);
    let greatest = max(max(a, b), c);
    let centre = (least + greatest) * 0.5;
    let sizes = magnitude(greatest - least) - 3;
    rows[triangle] = vec4(
        select(bitcast<vec3u>(centre), vec3(0), magnitude(centre) <= vec3(LEAST_MAGNITUDE)),
        bitcast<u32>(max(max(sizes.x, sizes.y), max(sizes.z, LOWEST_LEVEL))),
    );
}

fn load_place(triangle: u32) -> Place {
    let row = rows[triangle];
    return Place(bitcast<vec3f>(row.xyz), bitcast<i32>(row.w));
}

// No step rounds in a way that matters, so this is a true order, without which the sort could lose keys.
fn compare_places(a: Place, b: Place) -> Comparison {
    // On each axis the larger number becomes a whole one below 2^29. The exponent is even, to keep `THIRD` in step.
    let larger = max(max(magnitude(a.centre), magnitude(b.centre)), vec3(LEAST_MAGNITUDE));
    let exponent = (larger - 28) & vec3(-2);
    let different = (cells_below(a.centre, exponent) + THIRD) ^ (cells_below(b.centre, exponent) + THIRD);
    let levels = vec4(max(a.size, b.size), exponent + firstLeadingBit(different));
    let differs = vec4(a.size != b.size, different != vec3(0));
    let bits = select(vec4(0u), 4 * vec4u(levels - LOWEST_LEVEL) + vec4(4, 3, 2, 1), differs);
    let bit = max(max(bits.x, bits.y), max(bits.z, bits.w));
    let is_less = vec4(a.size < b.size, a.centre < b.centre);
    return Comparison(bit, any(select(vec4(false), is_less, bits == vec4(bit))));
}

fn compare(a: Key, b: Key) -> Comparison {
    let different = a.code ^ b.code;
    if different.y != 0 {
        return Comparison(PLACE_BITS + 25 + firstLeadingBit(different.y), a.code.y < b.code.y);
    } else if different.x != 0 {
        return Comparison(PLACE_BITS + 1 + firstLeadingBit(different.x), a.code.x < b.code.x);
    }
    return compare_places(load_place(a.triangle), load_place(b.triangle));
}
