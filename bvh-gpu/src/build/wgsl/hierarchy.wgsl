// The links of one level of nodes, top down. A node is a range of the sorted keys, which is split where the highest bit of
// their codes changes: the LBVH of Lauterbach and others (2009), with three splits to a node.
//
// Until its level's turn, a node has its range in place of its links.

// The same as in `shape.rs`.
const LEAF_SIZE = 2u;

var<workgroup> level_size: u32;
// The nodes that this workgroup adds to the next level, and where in that level they start.
var<workgroup> added: atomic<u32>;
var<workgroup> first_added: u32;

fn add_node(node: u32, parent: u32, first: u32, end: u32) {
    nodes[node] = Node(vec3(0), end - first, vec3(0), parent, vec4(first, end, 0, 0));
}

fn start_hierarchy() {
    add_node(0, 0, 0, settings.triangle_count);
    for (var level = 0u; level <= settings.levels; level++) {
        atomicStore(&state.level_sizes[level], u32(level == 0));
    }
}

// Which range is split next: one that is too long for a leaf, then the one in the largest Morton cell, then the longest.
// It is 0 for a range that cannot be split.
fn cut_priority(first: u32, end: u32, is_halving: bool) -> u32 {
    let count = end - first;
    if count < 2 {
        return 0;
    } else if is_halving {
        return count;
    }
    return (u32(count > LEAF_SIZE) << 31) | (compare(keys[first], keys[end - 1]).bit << 21) | min(count, 0x1fffff);
}

// Where the second part of a range starts. Neither part is empty, and equal keys are halved.
fn find_cut(first: u32, end: u32, is_halving: bool) -> u32 {
    let first_key = keys[first];
    let bit = compare(first_key, keys[end - 1]).bit;
    if is_halving || bit == 0 {
        return (first + end) / 2;
    }
    var before = first;
    var after = end - 1;
    while after - before > 1 {
        let middle = (before + after) / 2;
        if compare(first_key, keys[middle]).bit == bit {
            after = middle;
        } else {
            before = middle;
        }
    }
    return after;
}

// The ends of the four lanes' ranges, in order. Unused lanes are last, and empty.
fn lane_ends(first: u32, end: u32) -> vec4u {
    // By halving, `n` levels hold `LEAF_SIZE * 4^n` triangles. A split by code may leave nearly all of them in one lane, so
    // it is made only if the levels below hold them all. That bounds the depth.
    let levels_below = settings.levels - 1 - settings.step;
    let is_halving = end - first > LEAF_SIZE << min(2 * levels_below, 30);
    var ends = vec4(end);
    for (var used = 1u; used < 4; used++) {
        let firsts = vec4(first, ends.xyz);
        var best = 0u;
        var best_priority = 0u;
        for (var lane = 0u; lane < used; lane++) {
            let priority = cut_priority(firsts[lane], ends[lane], is_halving);
            best = select(best, lane, priority > best_priority);
            best_priority = max(best_priority, priority);
        }
        if best_priority != 0 {
            // Inserts the split, keeping the ends sorted.
            ends = clamp(vec4(find_cut(firsts[best], ends[best], is_halving)), firsts, ends);
        }
    }
    return ends;
}

@compute @workgroup_size(THREADS)
fn split_level(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let level = settings.step;
    if thread == 0 {
        level_size = select(0, atomicLoad(&state.level_sizes[level]), state.is_stopped == 0);
        atomicStore(&added, 0u);
    }
    let size = workgroupUniformLoad(&level_size);
    let first_item = group_number(group, groups) * THREADS;
    let next_level = state.level_starts[level] + size;
    if first_item + thread == 0 && state.is_stopped == 0 {
        state.level_starts[level + 1] = next_level;
        state.nodes = next_level;
    }
    if first_item >= size {
        return;
    }

    let is_node = first_item + thread < size;
    let node = state.level_starts[level] + first_item + thread;
    var firsts = vec4(0u);
    var ends = vec4(0u);
    if is_node {
        let range = nodes[node].links;
        ends = lane_ends(range.x, range.y);
        firsts = vec4(range.x, ends.xyz);
    }
    let counts = ends - firsts;

    // Siblings lie side by side, and a workgroup reserves room for all of its own at once.
    var child = next_level + atomicAdd(&added, dot(vec4u(counts > vec4(LEAF_SIZE)), vec4(1)));
    workgroupBarrier();
    if thread == 0 {
        first_added = atomicAdd(&state.level_sizes[level + 1], atomicLoad(&added));
    }
    child += workgroupUniformLoad(&first_added);

    var links = select((firsts << vec4(TAG_BITS)) | counts, vec4(0), counts == vec4(0));
    for (var lane = 0u; lane < 4; lane++) {
        if counts[lane] > LEAF_SIZE {
            links[lane] = (child << TAG_BITS) | TAG_NODE;
            add_node(child, node, firsts[lane], ends[lane]);
            child++;
        }
    }
    if is_node {
        nodes[node].links = links;
    }
}
