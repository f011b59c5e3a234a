// What all of the builder's kernels share. No workgroup reads what another writes in the same dispatch. Workgroup
// memory starts undefined.

// The same as in `kernels.rs`: the threads of a workgroup, and the items that each takes in the survey.
const THREADS = 256u;
const ROUNDS = 8u;
const BLOCK = THREADS * ROUNDS;

// A link has a tag in its low bits. Those from 1 to 8 are leaves, and 0 is nothing.
const TAG_BITS = 4u;
const TAG_SUBGRID = 14u;
const TAG_NODE = 15u;

const MAX_DEPTH = 32u;

struct Settings {
    vertex_count: u32,
    vertex_stride: u32,
    triangle_count: u32,
    has_short_indices: u32,
    // The most levels of nodes.
    levels: u32,
    // The sort's pass, or the tree's level.
    step: u32,
}

// It starts as zeros. `Report` in `mod.rs` is its first four words.
struct State {
    // The complement of the first vertex and the first triangle at fault, so 0 for none.
    bad_vertex: u32,
    bad_triangle: u32,
    // The nodes in use; 0 until a build succeeds.
    nodes: u32,
    // The subgrids in use. Their slots follow those of the nodes.
    subgrids: atomic<u32>,
    // Whether this build or refit must leave the tree as it is.
    is_stopped: u32,
    // A point less `corner`, times `scale`, is in Morton cells.
    corner: vec3f,
    scale: f32,
    // The survey's maxima. They are zeros again once they have been read.
    found: array<atomic<u32>, 8>,
    // Nodes are numbered level by level.
    level_starts: array<u32, MAX_DEPTH + 1>,
    level_sizes: array<atomic<u32>, MAX_DEPTH + 1>,
}

// A triangle and its Morton code, 24 bits to a word.
struct Key {
    // The low word, then the high one.
    code: vec2u,
    triangle: u32,
}

// A node as the builder keeps it: with an exact box, and with links that pass through no subgrid.
struct Node {
    least: vec3f,
    // All that are below it.
    triangles: u32,
    greatest: vec3f,
    parent: u32,
    links: vec4u,
}

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage> vertices: array<u32>;
@group(0) @binding(2) var<storage> indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> state: State;
// The scene's two buffers. Slot 0 has the grid and the root, and node `n` is slot `n + 1`.
@group(0) @binding(4) var<storage, read_write> slots: array<array<vec4u, 4>>;
// Until a build copies the triangles here, row `t` has the `Place` of triangle `t`.
@group(0) @binding(5) var<storage, read_write> rows: array<vec4u>;
// A pass of the sort moves `keys` to `moved_keys`. The next has the two exchanged.
@group(0) @binding(6) var<storage, read_write> keys: array<Key>;
@group(0) @binding(7) var<storage, read_write> moved_keys: array<Key>;
@group(0) @binding(8) var<storage, read_write> nodes: array<Node>;

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
}

// A dispatch that is too long for one dimension has two, and may then have a few workgroups too many.
fn group_number(group: vec3u, groups: vec3u) -> u32 {
    return group.y * groups.x + group.x;
}

fn item_number(invocation: Invocation) -> u32 {
    return group_number(invocation.group, invocation.groups) * THREADS + invocation.thread;
}

fn tag_of(link: u32) -> u32 {
    return link % (1u << TAG_BITS);
}

fn vertex_bits(vertex: u32) -> vec3u {
    let at = vertex * settings.vertex_stride;
    return vec3(vertices[at], vertices[at + 1], vertices[at + 2]);
}

fn vertex_indices(triangle: u32) -> vec3u {
    let places = 3 * triangle + vec3u(0, 1, 2);
    if settings.has_short_indices != 0 {
        let words = vec3(indices[places.x / 2], indices[places.y / 2], indices[places.z / 2]);
        return (words >> (places % 2 * 16)) & vec3(0xffff);
    }
    return vec3(indices[places.x], indices[places.y], indices[places.z]);
}

fn corner_bits(triangle: u32) -> array<vec3u, 3> {
    let corners = vertex_indices(triangle);
    return array(vertex_bits(corners.x), vertex_bits(corners.y), vertex_bits(corners.z));
}
