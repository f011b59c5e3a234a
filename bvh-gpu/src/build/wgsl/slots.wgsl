// Writes what rays walk: every node in the codes of its grid, and the subgrids.

// The tree's own slot begins as a subgrid does.
fn store_grid(slot: u32, grid: Grid, root: u32) {
    slots[slot][0] = bitcast<vec4u>(vec4(grid.exponent, 0));
    slots[slot][1] = bitcast<vec4u>(vec4(grid.base, 0));
    slots[slot][2].x = root;
}

// The link that a node's slot gets for a child, which leads through a new subgrid if the child needs one.
fn placed_link(link: u32, outer: Nesting) -> u32 {
    if tag_of(link) != TAG_NODE {
        return link;
    }
    let inner = enter(link >> TAG_BITS, outer);
    if inner.subgrids == outer.subgrids {
        return link;
    }
    let index = state.nodes + atomicAdd(&state.subgrids, 1u);
    store_grid(1 + index, inner.grid, link);
    return (index << TAG_BITS) | TAG_SUBGRID;
}

fn lane_codes(grid: Grid, link: u32) -> GridBox {
    if link == 0 {
        return EMPTY_BOX;
    }
    return quantize(grid, lane_box(link));
}

// A node's row for one axis has the four lanes' minima and then their negated maxima, two to a word.
fn pack_row(least: vec4i, negated_greatest: vec4i) -> vec4u {
    let low = vec4(least.xz, negated_greatest.xz);
    let high = vec4(least.yw, negated_greatest.yw);
    return bitcast<vec4u>((low & vec4(0xffff)) | (high << vec4(16)));
}

@compute @workgroup_size(THREADS)
fn write_slots(invocation: Invocation) {
    let node = item_number(invocation);
    if node >= state.nodes || state.is_stopped != 0 {
        return;
    }
    let nesting = nesting_of(node);
    if node == 0 {
        store_grid(0, nesting.grid, TAG_NODE);
    }
    var links = nodes[node].links;
    let a = lane_codes(nesting.grid, links.x);
    let b = lane_codes(nesting.grid, links.y);
    let c = lane_codes(nesting.grid, links.z);
    let d = lane_codes(nesting.grid, links.w);
    for (var axis = 0u; axis < 3; axis++) {
        slots[1 + node][axis] = pack_row(
            vec4(a.least[axis], b.least[axis], c.least[axis], d.least[axis]),
            vec4(a.negated_greatest[axis], b.negated_greatest[axis], c.negated_greatest[axis], d.negated_greatest[axis]),
        );
    }
    for (var lane = 0u; lane < 4; lane++) {
        links[lane] = placed_link(links[lane], nesting);
    }
    slots[1 + node][3] = links;
}
