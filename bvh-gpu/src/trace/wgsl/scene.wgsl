// Rays against a `GpuScene`. The including shader defines `fn bvh_accept(hit: BvhHit) -> bool`, the alpha test, and calls
// `bvh_closest_hit`, `bvh_any_hit` and `bvh_normal`. Of the other names, only the next five are for its use.

// The points `origin + t * direction` for `t` from `tmin` to `tmax`, both included.
struct BvhRay {
    origin: vec3f,
    tmin: f32,
    direction: vec3f,
    tmax: f32,
}

struct BvhHit {
    t: f32,
    // Its number in its mesh, or `BVH_MISS`.
    triangle: u32,
    // The weights of the second and the third corner.
    uv: vec2f,
    // The index of the instance's handle, and the instance's value; 0 for a bare mesh.
    instance: u32,
    value: u32,
    // Where the triangle is stored, for `bvh_normal`.
    position: u32,
}

const BVH_MISS = 0xffffffffu;

// `GpuScene::constants` turns off what a scene does not need.
override BVH_INSTANCES = true;
override BVH_COMPACT = true;

// Four quads to a slot, which is a node, a subgrid, a tree or an instance. `scene/slots.rs` lays out the last two.
@group(BVH_GROUP) @binding(0) var<storage> bvh_quads: array<vec4u>;
// The triangles, as the fast and the compact layout read them.
@group(BVH_GROUP) @binding(1) var<storage> bvh_rows: array<vec4u>;
@group(BVH_GROUP) @binding(2) var<storage> bvh_words: array<u32>;

// The bits of a tree's kind.
const BVH_KIND_INSTANCES = 1u;
const BVH_KIND_COMPACT = 2u;
const BVH_KIND_LABELS = 4u;
const BVH_KIND_SHORT_INDICES = 8u;

struct BvhTree {
    slot: u32,
    root: u32,
    first_slot: u32,
    kind: u32,
    leaves: u32,
}

fn bvh_tree(slot: u32) -> BvhTree {
    let quad = bvh_quads[4 * slot + 2];
    if BVH_INSTANCES {
        return BvhTree(slot, quad.x, quad.y, quad.z, quad.w);
    }
    // A bare mesh comes first in both buffers. As constants, these take no registers.
    return BvhTree(0, quad.x, 1, quad.z, 0);
}

struct BvhInstance {
    inverse: mat3x3f,
    translation: vec3f,
    mask: u32,
    tree: u32,
    seam: f32,
    value: u32,
}

fn bvh_instance(index: u32) -> BvhInstance {
    let at = 4 * (bvh_tree(0).leaves + index);
    let x = bitcast<vec4f>(bvh_quads[at]);
    let y = bitcast<vec4f>(bvh_quads[at + 1]);
    let z = bitcast<vec4f>(bvh_quads[at + 2]);
    let rest = bvh_quads[at + 3];
    let mask = select(0, rest.x, index < bvh_quads[3].z);
    return BvhInstance(mat3x3(x.xyz, y.xyz, z.xyz), vec3(x.w, y.w, z.w), mask, rest.y, bitcast<f32>(rest.z), rest.w);
}

// Each vector has one coordinate of all three corners.
struct BvhTriangle {
    x: vec3f,
    y: vec3f,
    z: vec3f,
    number: u32,
}

// The triangle at a leaf's `position`, with the mesh's `axes` for its x, y and z.
fn bvh_triangle(tree: BvhTree, position: u32, axes: vec3u) -> BvhTriangle {
    if !BVH_COMPACT || (tree.kind & BVH_KIND_COMPACT) == 0 {
        let at = tree.leaves + 3 * position + axes;
        let z = bvh_rows[at.z];
        return BvhTriangle(bitcast<vec3f>(bvh_rows[at.x].xyz), bitcast<vec3f>(bvh_rows[at.y].xyz), bitcast<vec3f>(z.xyz), z.w);
    }
    var number = position;
    if (tree.kind & BVH_KIND_LABELS) != 0 {
        number = bvh_words[tree.leaves + position] >> 1;
    }
    let starts = bvh_quads[4 * tree.slot + 3];
    let places = 3 * number + vec3u(0, 1, 2);
    var indices: vec3u;
    if (tree.kind & BVH_KIND_SHORT_INDICES) != 0 {
        indices = (bvh_gather(starts.x + places / 2) >> (places % 2 * 16)) & vec3(0xffff);
    } else {
        indices = bvh_gather(starts.x + places);
    }
    let at = starts.y + 3 * indices;
    return BvhTriangle(
        bitcast<vec3f>(bvh_gather(at + axes.x)),
        bitcast<vec3f>(bvh_gather(at + axes.y)),
        bitcast<vec3f>(bvh_gather(at + axes.z)),
        number,
    );
}

fn bvh_gather(at: vec3u) -> vec3u {
    return vec3(bvh_words[at.x], bvh_words[at.y], bvh_words[at.z]);
}

// The unit normal of a hit's triangle in the world, on the side from which the mesh's corners run anticlockwise.
fn bvh_normal(hit: BvhHit) -> vec3f {
    var tree = bvh_tree(0);
    var inverse = mat3x3f(1, 0, 0, 0, 1, 0, 0, 0, 1);
    if BVH_INSTANCES && tree.kind == BVH_KIND_INSTANCES {
        let instance = bvh_instance(hit.instance);
        tree = bvh_tree(instance.tree);
        inverse = instance.inverse;
    }
    let rows = bvh_triangle(tree, hit.position, vec3(0, 1, 2));
    let corners = transpose(mat3x3(rows.x, rows.y, rows.z));
    let normal = cross(bvh_near_one(corners[1] - corners[0]), bvh_near_one(corners[2] - corners[0]));
    return normalize(bvh_near_one(bvh_near_one(normal) * inverse));
}

fn bvh_max(v: vec3f) -> f32 {
    return max(max(v.x, v.y), v.z);
}

// The power of two that brings the longest component of `v` close to one. It is a normal number.
fn bvh_unit(v: vec3f) -> f32 {
    return bitcast<f32>(0x7f000000 - min(bitcast<u32>(bvh_max(abs(v))) & 0x7f800000, 0x7e800000));
}

fn bvh_near_one(v: vec3f) -> vec3f {
    return v * bvh_unit(v);
}
