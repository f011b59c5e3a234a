// Checks the mesh and finds its box, before anything of the tree is written. WGSL promises nothing about arithmetic on
// infinities and NaNs, so only bits are looked at.

// The bits of 2^80.
const COORDINATE_LIMIT = (127u + 80) << 23;

// Places in `state.found`. A minimum is kept as the maximum of complements, so that all start at zero.
const FOUND_LEAST = 0u;
const FOUND_GREATEST = 3u;
const FOUND_BAD_VERTEX = 6u;
const FOUND_BAD_TRIANGLE = 7u;

var<workgroup> found_here: array<atomic<u32>, 8>;

// A float's bits, changed to sort as the float does.
fn to_ordered(bits: vec3u) -> vec3u {
    return select(bits | vec3(0x80000000), ~bits, bits >= vec3(0x80000000));
}

fn from_ordered(ordered: vec3u) -> vec3f {
    return bitcast<vec3f>(select(~ordered, ordered & vec3(0x7fffffff), ordered >= vec3(0x80000000)));
}

// A workgroup takes a block of vertices and a block of triangles.
@compute @workgroup_size(THREADS)
fn survey(invocation: Invocation) {
    let first = group_number(invocation.group, invocation.groups) * BLOCK + invocation.thread;
    if invocation.thread < 8 {
        atomicStore(&found_here[invocation.thread], 0u);
    }
    workgroupBarrier();
    var least = vec3(0xffffffffu);
    var greatest = vec3(0u);
    for (var round = 0u; round < ROUNDS; round++) {
        let item = first + round * THREADS;
        if item < settings.vertex_count {
            let bits = vertex_bits(item);
            least = min(least, to_ordered(bits));
            greatest = max(greatest, to_ordered(bits));
            if any((bits & vec3(0x7fffffff)) > vec3(COORDINATE_LIMIT)) {
                atomicMax(&found_here[FOUND_BAD_VERTEX], ~item);
            }
        }
        if item < settings.triangle_count && any(vertex_indices(item) >= vec3(settings.vertex_count)) {
            atomicMax(&found_here[FOUND_BAD_TRIANGLE], ~item);
        }
    }
    for (var axis = 0u; axis < 3; axis++) {
        atomicMax(&found_here[FOUND_LEAST + axis], ~least[axis]);
        atomicMax(&found_here[FOUND_GREATEST + axis], greatest[axis]);
    }
    workgroupBarrier();
    if invocation.thread < 8 {
        atomicMax(&state.found[invocation.thread], atomicLoad(&found_here[invocation.thread]));
    }
}

fn take_found(at: u32) -> u32 {
    return atomicExchange(&state.found[at], 0u);
}

fn take_corner(at: u32) -> vec3u {
    return vec3(take_found(at), take_found(at + 1), take_found(at + 2));
}

// Reports the survey's faults. If there are none and `has_tree`, it lays the Morton cells over the mesh.
fn conclude_survey(has_tree: bool) {
    let least = from_ordered(~take_corner(FOUND_LEAST));
    let greatest = from_ordered(take_corner(FOUND_GREATEST));
    let bad_vertex = take_found(FOUND_BAD_VERTEX);
    let bad_triangle = take_found(FOUND_BAD_TRIANGLE);
    let is_valid = (bad_vertex | bad_triangle) == 0;
    // A refit with no tree to fit does not clear the error of the build that left none.
    if has_tree || !is_valid {
        state.bad_vertex = bad_vertex;
        state.bad_triangle = bad_triangle;
    }
    state.is_stopped = u32(!is_valid || !has_tree || settings.triangle_count == 0);
    if state.is_stopped == 0 {
        atomicStore(&state.subgrids, 0u);
        let sides = greatest - least;
        state.corner = least;
        state.scale = MORTON_CELLS / max(max(sides.x, sides.y), max(sides.z, 0x1p-100f));
    }
}

@compute @workgroup_size(1)
fn start_build() {
    conclude_survey(true);
    if state.is_stopped == 0 {
        start_hierarchy();
    }
}

@compute @workgroup_size(1)
fn start_refit() {
    conclude_survey(state.nodes != 0 || settings.triangle_count == 0);
}
