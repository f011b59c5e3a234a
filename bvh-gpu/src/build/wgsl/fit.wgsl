// The triangles in the tree's order, and then the boxes of one level of nodes, bottom up.

@compute @workgroup_size(THREADS)
fn copy_triangles(invocation: Invocation) {
    let position = item_number(invocation);
    if position >= settings.triangle_count || state.is_stopped != 0 {
        return;
    }
    let triangle = keys[position].triangle;
    let corners = corner_bits(triangle);
    rows[3 * position] = vec4(corners[0].x, corners[1].x, corners[2].x, triangle);
    rows[3 * position + 1] = vec4(corners[0].y, corners[1].y, corners[2].y, triangle);
    rows[3 * position + 2] = vec4(corners[0].z, corners[1].z, corners[2].z, triangle);
}

fn triangle_box(grid: Grid, position: u32) -> GridBox {
    let at = 3 * position;
    let corners = transpose(
        mat3x3(bitcast<vec3f>(rows[at].xyz), bitcast<vec3f>(rows[at + 1].xyz), bitcast<vec3f>(rows[at + 2].xyz)),
    );
    return quantize(grid, min(min(corners[0], corners[1]), corners[2]), max(max(corners[0], corners[1]), corners[2]));
}

// A node's row for one axis has the four lanes' minima and then their negated maxima, two to a word.
fn pack_row(least: vec4i, negated_greatest: vec4i) -> vec4u {
    let low = vec4(least.xz, negated_greatest.xz);
    let high = vec4(least.yw, negated_greatest.yw);
    return bitcast<vec4u>((low & vec4(0xffff)) | (high << vec4(16)));
}

// The least of each half of a row.
fn row_union(row: vec4u) -> vec2i {
    let pairs = min(bitcast<vec4i>(row << vec4(16)) >> vec4(16), bitcast<vec4i>(row) >> vec4(16));
    return min(pairs.xz, pairs.yw);
}

fn lane_box(grid: Grid, link: u32) -> GridBox {
    let index = link >> TAG_BITS;
    let tag = link - (index << TAG_BITS);
    if tag == TAG_NODE {
        let x = row_union(slots[1 + index][0]);
        let y = row_union(slots[1 + index][1]);
        let z = row_union(slots[1 + index][2]);
        return GridBox(vec3(x.x, y.x, z.x), vec3(x.y, y.y, z.y));
    }
    var bounds = EMPTY_BOX;
    for (var position = index; position < index + tag; position++) {
        bounds = box_union(bounds, triangle_box(grid, position));
    }
    return bounds;
}

@compute @workgroup_size(THREADS)
fn fit_level(invocation: Invocation) {
    let node = state.level_starts[settings.step] + item_number(invocation);
    if node >= state.level_starts[settings.step + 1] || state.is_stopped != 0 {
        return;
    }
    let grid = load_grid();
    let links = slots[1 + node][3];
    let a = lane_box(grid, links.x);
    let b = lane_box(grid, links.y);
    let c = lane_box(grid, links.z);
    let d = lane_box(grid, links.w);
    for (var axis = 0u; axis < 3; axis++) {
        slots[1 + node][axis] = pack_row(
            vec4(a.least[axis], b.least[axis], c.least[axis], d.least[axis]),
            vec4(a.negated_greatest[axis], b.negated_greatest[axis], c.negated_greatest[axis], d.negated_greatest[axis]),
        );
    }
}
