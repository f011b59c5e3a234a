// The walk: one loop for nodes, subgrids, instances and triangles.

// The tags of links. Those from 1 to 8 are leaves, and 0 is nothing.
const BVH_NODE = 15u;
const BVH_SUBGRID = 14u;
// Only from `bvh_pop`: back to the grid in this slot; back to the instances; and the end of the walk.
const BVH_LEAVE_SUBGRID = 13u;
const BVH_LEAVE_MESH = 12u;
const BVH_DONE = 11u;

struct BvhWalk {
    // The ray in the world, with its direction times `unit`. Every `t` in a walk is in units of that.
    origin: vec3f,
    direction: vec3f,
    unit: f32,
    tmin: f32,
    // It shrinks as hits are found.
    tmax: f32,
    mask: u32,
    hit: BvhHit,
    // What is visited next.
    link: u32,
    // The entries on the stack, and how many of them are the top level's.
    entries: u32,
    outer_entries: u32,
    // The instance, tree and grid that the ray is in, and its constants for them.
    instance: u32,
    tree: BvhTree,
    grid: u32,
    outer_grid: u32,
    shear: BvhShear,
    slab: BvhSlab,
    key_limit: u32,
}

var<private> bvh: BvhWalk;

// The nearest hit that `bvh_accept` accepts, among the instances whose masks share a bit with `mask`.
fn bvh_closest_hit(ray: BvhRay, mask: u32) -> BvhHit {
    return bvh_trace(ray, mask, false);
}

// Whether there is any such hit.
fn bvh_any_hit(ray: BvhRay, mask: u32) -> bool {
    return bvh_trace(ray, mask, true).triangle != BVH_MISS;
}

fn bvh_trace(ray: BvhRay, mask: u32, is_any: bool) -> BvhHit {
    bvh_start(ray, mask);
    while bvh.link != BVH_DONE {
        bvh_advance(is_any);
    }
    return bvh_reported(bvh.hit);
}

fn bvh_start(ray: BvhRay, mask: u32) {
    // WGSL promises nothing about arithmetic on infinities and NaNs, so their bits are looked at.
    let sizes = max(bitcast<vec3u>(ray.origin) & vec3(0x7fffffff), bitcast<vec3u>(ray.direction) & vec3(0x7fffffff));
    let limit_bits = bitcast<vec2u>(vec2(ray.tmin, ray.tmax));
    let limit_sizes = limit_bits & vec2(0x7fffffff);
    let limits = bitcast<vec2f>(limit_bits - vec2u(limit_sizes == vec2(0x7f800000)));
    let is_valid = all(sizes < vec3(0x7f800000)) & all(limit_sizes <= vec2(0x7f800000)) & (limits.x <= limits.y)
        & any(ray.direction != vec3(0));
    bvh.unit = bvh_unit(ray.direction);
    bvh.origin = ray.origin;
    bvh.direction = ray.direction * bvh.unit;
    let scaled = clamp(limits / bvh.unit, vec2(-0x1p127f), vec2(0x1p127f));
    bvh.tmin = scaled.x;
    bvh.tmax = scaled.y;
    bvh.mask = mask;
    bvh.hit = BvhHit(0, BVH_MISS, vec2(0), 0, 0, 0);
    bvh.instance = 0;
    bvh.tree = bvh_tree(0);
    bvh.shear = bvh_shear(bvh.origin, bvh.direction, vec3(0));
    bvh.grid = 0;
    bvh_enter_grid();
    bvh.entries = 0;
    bvh.outer_entries = 0;
    bvh.link = select(BVH_DONE, bvh.tree.root, is_valid);
}

// A walk's hit, as callers see it.
fn bvh_reported(found: BvhHit) -> BvhHit {
    var hit = found;
    hit.t *= bvh.unit;
    if BVH_INSTANCES && bvh_tree(0).kind == BVH_KIND_INSTANCES && hit.triangle != BVH_MISS {
        hit.value = bvh_instance(hit.instance).value;
    }
    return hit;
}

fn bvh_advance(is_any: bool) {
    if bvh_tag() == BVH_NODE {
        bvh_visit_node();
    }
    let is_among_instances = BVH_INSTANCES && bvh.tree.kind == BVH_KIND_INSTANCES;
    if bvh_tag() <= 8 && !is_among_instances {
        bvh_visit_triangle(is_any);
    } else if bvh_tag() != BVH_NODE && bvh_tag() != BVH_DONE {
        bvh_change_grid();
    }
}

fn bvh_tag() -> u32 {
    return bvh.link & 15;
}

// An entry is a node's slot, above a bit for each child that waits. With no such bit, it is the slot of a grid to go back to.
// So a level takes one entry at most.
fn bvh_push(entry: u32) {
    bvh_store_entry(bvh.entries, entry);
    bvh.entries++;
}

// Goes on to one of an entry's children, and leaves the others waiting.
fn bvh_take(entry: u32, lane: u32) {
    let others = entry ^ (1u << lane);
    if (others & 15) != 0 {
        bvh_push(others);
    }
    bvh.link = bvh_quads[(entry >> 2) | 3][lane];
}

fn bvh_pop() {
    if bvh.entries == bvh.outer_entries {
        bvh.link = select(BVH_DONE, BVH_LEAVE_MESH, bvh.tree.slot != 0);
        return;
    }
    bvh.entries--;
    let entry = bvh_load_entry(bvh.entries);
    if (entry & 15) == 0 {
        bvh.link = entry | BVH_LEAVE_SUBGRID;
    } else {
        bvh_take(entry, firstLeadingBit(entry & 15));
    }
}

// Goes on to the nearest child that the ray enters. Sorting the others would cost more than it saves.
fn bvh_visit_node() {
    let slot = bvh.tree.first_slot + (bvh.link >> 4);
    let keys = (bvh_keys(bvh.slab, 4 * slot) & vec4(~3u)) | vec4(0, 1, 2, 3);
    let nearest = min(min(min(keys.x, keys.y), keys.z), keys.w);
    let bits = select(vec4u(0), vec4u(1, 2, 4, 8), keys <= vec4(bvh.key_limit));
    if nearest <= bvh.key_limit {
        bvh_take((slot << 4) | bits.x | bits.y | bits.z | bits.w, nearest & 3);
    } else {
        bvh_pop();
    }
}

// Takes the first triangle off a leaf.
fn bvh_visit_triangle(is_any: bool) {
    let link = bvh.link;
    if bvh_tag() > 1 {
        bvh.link += 15;
    } else {
        bvh_pop();
    }
    if link == 0 {
        return;
    }
    let triangle = bvh_triangle(bvh.tree, link >> 4, bvh.shear.axes);
    let crossing = bvh_cross(bvh.shear, triangle);
    if !crossing.exists || crossing.earliest < bvh.tmin || crossing.t > bvh.tmax {
        return;
    }
    let hit = BvhHit(crossing.t, triangle.number, crossing.uv, bvh.instance, 0, link >> 4);
    let rank = crossing.t + crossing.delay;
    // Ties go to the lowest instance, then to the lowest triangle.
    let wins_tie = select(hit.instance < bvh.hit.instance, hit.triangle < bvh.hit.triangle, hit.instance == bvh.hit.instance);
    if (rank < bvh.tmax || bvh.hit.triangle == BVH_MISS || (rank == bvh.tmax && wins_tie)) && bvh_accept(bvh_reported(hit)) {
        bvh.hit = hit;
        bvh.tmax = min(rank, bvh.tmax);
        bvh.key_limit = bvh_key_limit(bvh.slab, bvh.tmax);
        bvh.link = select(bvh.link, BVH_DONE, is_any);
    }
}

// How far rounding may move a ray on its way into a mesh, as a fraction of its distance.
const BVH_RAY_ROUNDING = 0x1p-20f;

// Goes into or out of a subgrid or an instance.
fn bvh_change_grid() {
    var origin = bvh.origin;
    var direction = bvh.direction;
    var margin = vec3(0f);
    var is_new_tree = BVH_INSTANCES && bvh_tag() == BVH_LEAVE_MESH;
    if is_new_tree {
        bvh.tree = bvh_tree(0);
        bvh.grid = bvh.outer_grid;
        bvh.outer_entries = 0;
        bvh_pop();
    }
    let index = bvh.link >> 4;
    if bvh_tag() == BVH_SUBGRID {
        bvh_push(bvh.grid << 4);
        bvh.grid = bvh.tree.first_slot + index;
        bvh.link = bvh_quads[4 * bvh.grid + 2].x;
    } else if bvh_tag() == BVH_LEAVE_SUBGRID {
        bvh.grid = index;
        bvh_pop();
    } else if BVH_INSTANCES && bvh_tag() <= 8 {
        let instance = bvh_instance(index);
        if bvh.link == 0 || (instance.mask & bvh.mask) == 0 {
            bvh_pop();
        } else {
            let offset = origin - instance.translation;
            let inverse = instance.inverse;
            origin = inverse * offset;
            direction = inverse * direction;
            margin = mat3x3(abs(inverse[0]), abs(inverse[1]), abs(inverse[2])) * (abs(offset) * BVH_RAY_ROUNDING + instance.seam);
            is_new_tree = true;
            bvh.outer_grid = bvh.grid;
            bvh.outer_entries = bvh.entries;
            bvh.instance = index;
            bvh.tree = bvh_tree(instance.tree);
            bvh.grid = instance.tree;
            bvh.link = bvh.tree.root;
        }
    }
    if is_new_tree {
        bvh.shear = bvh_shear(origin, direction, margin);
    }
    bvh_enter_grid();
}

fn bvh_enter_grid() {
    bvh.slab = bvh_slab(bvh.shear, bvh.tmin, bvh.grid);
    bvh.key_limit = bvh_key_limit(bvh.slab, bvh.tmax);
}
