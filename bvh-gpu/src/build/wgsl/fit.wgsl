// The triangles in the tree's order, and then the exact boxes of one level of nodes, bottom up.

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

fn triangle_box(position: u32) -> Box {
    let at = 3 * position;
    let corners = transpose(
        mat3x3(bitcast<vec3f>(rows[at].xyz), bitcast<vec3f>(rows[at + 1].xyz), bitcast<vec3f>(rows[at + 2].xyz)),
    );
    return Box(min(min(corners[0], corners[1]), corners[2]), max(max(corners[0], corners[1]), corners[2]));
}

fn node_box(node: u32) -> Box {
    return Box(nodes[node].least, nodes[node].greatest);
}

// The box of a leaf, or of a node that has been fitted.
fn lane_box(link: u32) -> Box {
    let index = link >> TAG_BITS;
    if tag_of(link) == TAG_NODE {
        return node_box(index);
    }
    var bounds = triangle_box(index);
    for (var position = index + 1; position < index + tag_of(link); position++) {
        bounds = box_union(bounds, triangle_box(position));
    }
    return bounds;
}

@compute @workgroup_size(THREADS)
fn fit_level(invocation: Invocation) {
    let node = state.level_starts[settings.step] + item_number(invocation);
    if node >= state.level_starts[settings.step + 1] || state.is_stopped != 0 {
        return;
    }
    let links = nodes[node].links;
    var bounds = lane_box(links.x);
    for (var lane = 1u; lane < 4; lane++) {
        if links[lane] != 0 {
            bounds = box_union(bounds, lane_box(links[lane]));
        }
    }
    nodes[node].least = bounds.least;
    nodes[node].greatest = bounds.greatest;
}
