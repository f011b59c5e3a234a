// obvhs's compressed 8-wide tree, walked as in Ylitie, Karras and Laine, "Efficient Incoherent Ray Traversal on GPUs
// Through Compressed Wide BVHs" (2017). A group is the index of its first member, and a bit for each that is to be visited:
// the top eight for nodes, the others for triangles.

const TRIANGLE_BITS = 0xffffffu;

alias Entry = vec2u;

var<private> node_group: vec2u;
var<private> triangle_group: vec2u;
// In each byte.
var<private> octant: u32;

fn start() {
    node_group = vec2(0, 0x80000000);
    triangle_group = vec2(0);
    octant = dot(select(vec3u(0x04040404, 0x02020202, 0x01010101), vec3u(0), reciprocal < vec3(0)), vec3(1));
}

fn is_done() -> bool {
    return (node_group.y == 0) & (triangle_group.y == 0);
}

fn has_nodes() -> bool {
    return node_group.y > TRIANGLE_BITS;
}

fn pop_if_no_nodes() {
    if !has_nodes() {
        node_group.y = 0;
        if waiting > 0 {
            node_group = popped();
        }
    }
}

fn bytes(word: u32) -> vec4u {
    return (vec4(word) >> vec4(0, 8, 16, 24)) & vec4(255);
}

// Each byte plus 2^15, by putting it in a float's mantissa. That spares the slow unit that converts integers.
fn planes(word: u32) -> vec4f {
    return bitcast<vec4f>((bytes(word) << vec4(8)) | vec4(0x47000000));
}

// The bits of four children that the ray hits. `low` and `high` have their planes on each axis.
fn hit_bits(about: u32, low: vec3u, high: vec3u, step: vec3f, offset: vec3f) -> u32 {
    let is_node = ((about & (about << 1)) & 0x10101010) >> 4;
    let places = bytes((about ^ (octant & (is_node * 255))) & 0x1f1f1f1f);
    let bits = bytes((about >> 5) & 0x07070707) << places;
    let near = select(low, high, reciprocal < vec3(0));
    let far = select(high, low, reciprocal < vec3(0));
    let entries = transpose(mat4x4(
        planes(near.x) * step.x + offset.x,
        planes(near.y) * step.y + offset.y,
        planes(near.z) * step.z + offset.z,
        vec4(ray.tmin),
    ));
    let exits = transpose(mat4x4(
        planes(far.x) * step.x + offset.x,
        planes(far.y) * step.y + offset.y,
        planes(far.z) * step.z + offset.z,
        vec4(ray.tmax),
    ));
    let entry = vec4(greatest(entries[0]), greatest(entries[1]), greatest(entries[2]), greatest(entries[3]));
    let hits = select(vec4(0), bits, entry <= vec4(least(exits[0]), least(exits[1]), least(exits[2]), least(exits[3])));
    return hits.x | hits.y | hits.z | hits.w;
}

fn visit_node() {
    let bit = firstLeadingBit(node_group.y);
    let at = 5 * (node_group.x + countOneBits(node_group.y & ~(0xffffffffu << ((bit - 24) ^ (octant & 7)))));
    node_group.y &= ~(1u << bit);
    if has_nodes() {
        push(node_group);
    }
    let frame = nodes[at];
    let links = nodes[at + 1];
    let rows = array(nodes[at + 2], nodes[at + 3], nodes[at + 4]);
    let step = bitcast<vec3f>(bytes(frame.w).xyz << vec3(23)) * reciprocal;
    let offset = (bitcast<vec3f>(frame.xyz) - ray.origin) * reciprocal - 32768 * step;
    let hits = hit_bits(links.z, vec3(rows[0].x, rows[1].x, rows[2].x), vec3(rows[0].z, rows[1].z, rows[2].z), step, offset)
        | hit_bits(links.w, vec3(rows[0].y, rows[1].y, rows[2].y), vec3(rows[0].w, rows[1].w, rows[2].w), step, offset);
    node_group = vec2(links.x, (hits & ~TRIANGLE_BITS) | (frame.w >> 24));
    triangle_group = vec2(links.y, hits & TRIANGLE_BITS);
}

fn visit_triangle() {
    let bit = firstLeadingBit(triangle_group.y);
    triangle_group.y &= ~(1u << bit);
    test_triangle(triangle_group.x + bit);
}

fn advance() {
    if LOOP <= 1 {
        // A node and all its triangles; with 1, those are put off while few threads have any.
        if has_nodes() {
            visit_node();
        } else {
            triangle_group = node_group;
            node_group.y = 0;
        }
        let busy = count(true);
        while triangle_group.y != 0 {
            if LOOP == 1 && count(true) * 4 < busy && has_nodes() {
                push(triangle_group);
                triangle_group.y = 0;
                break;
            }
            visit_triangle();
        }
        pop_if_no_nodes();
    } else {
        // If-if: a node, then a few triangles.
        if has_nodes() & (triangle_group.y == 0) {
            visit_node();
            pop_if_no_nodes();
        }
        for (var step = 0; step < LOOP - 1; step++) {
            if triangle_group.y != 0 {
                visit_triangle();
            }
        }
    }
}
