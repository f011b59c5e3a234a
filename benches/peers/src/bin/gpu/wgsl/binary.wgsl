// A binary tree of `f32` boxes, after Aila and Laine, "Understanding the Efficiency of Ray Traversal on GPUs" (2009).
// A link's low four bits are 15 for a node, or a leaf's number of triangles.

const DONE = 11u;

alias Entry = u32;

var<private> link: u32;
// A leaf that was put off, so that the thread can go on through nodes with the rest of its warp.
var<private> postponed: u32;
var<private> offset: vec3f;

fn start() {
    offset = -ray.origin * reciprocal;
    push(DONE);
    link = 15;
    postponed = 0;
}

fn is_done() -> bool {
    return (link == DONE) & (postponed == 0);
}

fn is_node() -> bool {
    return (link & 15) == 15;
}

fn is_leaf() -> bool {
    return (link & 15) <= 8;
}

fn pop() {
    link = popped();
}

// Where the ray enters and leaves a box.
fn span(xy: vec4f, z_planes: vec2f) -> vec2f {
    let x = xy.xy * reciprocal.x + offset.x;
    let y = xy.zw * reciprocal.y + offset.y;
    let z = z_planes * reciprocal.z + offset.z;
    let near = vec4(min(x.x, x.y), min(y.x, y.y), min(z.x, z.y), ray.tmin);
    let far = vec4(max(x.x, x.y), max(y.x, y.y), max(z.x, z.y), ray.tmax);
    return vec2(greatest(near), least(far));
}

fn visit_node() {
    let last = link >> 2;
    let z = bitcast<vec4f>(nodes[last - 1]);
    let left = span(bitcast<vec4f>(nodes[last - 3]), z.xy);
    let right = span(bitcast<vec4f>(nodes[last - 2]), z.zw);
    let links = nodes[last].xy;
    let hits = vec2(left.x <= left.y, right.x <= right.y);
    let ordered = select(links, links.yx, !hits.x | (hits.y & (right.x < left.x)));
    link = ordered.x;
    if all(hits) {
        push(ordered.y);
    }
    if !any(hits) {
        pop();
    }
}

fn visit_leaf(leaf: u32) {
    for (var at = leaf >> 4; at < (leaf >> 4) + (leaf & 15); at++) {
        test_triangle(at);
    }
}

fn advance() {
    if LOOP == 0 {
        // While-while.
        while is_node() {
            visit_node();
        }
        while is_leaf() {
            visit_leaf(link);
            pop();
        }
    } else if LOOP == 1 {
        // Speculative while-while.
        while is_node() {
            visit_node();
            if is_leaf() & (postponed == 0) {
                postponed = link;
                pop();
            }
            if count(postponed == 0) == 0 {
                break;
            }
        }
        while postponed != 0 || is_leaf() {
            if postponed == 0 {
                postponed = link;
                pop();
            }
            visit_leaf(postponed);
            postponed = 0;
        }
    } else {
        // If-if: a few nodes, then one triangle.
        for (var step = 0; step < LOOP - 1; step++) {
            if is_node() {
                visit_node();
            }
        }
        if is_leaf() {
            test_triangle(link >> 4);
            link += 15;
            if (link & 15) == 0 {
                pop();
            }
        }
    }
}
