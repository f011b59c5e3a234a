// What both peers share: buffers, triangles and the outer loop. `Tuning` in `shaders.rs` sets the constants in capitals
// that are not defined here. A tree's own file gives `start`, `advance` and `is_done`.

struct Ray {
    origin: vec3f,
    tmin: f32,
    direction: vec3f,
    tmax: f32,
}

@group(0) @binding(0) var<storage> nodes: array<vec4u>;
@group(0) @binding(1) var<storage> triangles: array<vec4f>;
@group(0) @binding(2) var<storage> numbers: array<u32>;
@group(0) @binding(3) var<storage> rays: array<Ray>;
@group(0) @binding(4) var<storage, read_write> answers: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> next_ray: atomic<u32>;

const MISS = 0xffffffffu;

// Its `tmax` shrinks to the nearest hit.
var<private> ray: Ray;
var<private> reciprocal: vec3f;
var<private> position: u32;
var<private> uv: vec2f;

// The stack, in one of two places. `Entry` is the tree's own.
var<private> private_stack: array<Entry, DEPTH>;
var<workgroup> shared_stacks: array<Entry, DEPTH * 64>;
var<private> thread: u32;
var<private> waiting: u32;

fn push(entry: Entry) {
    if IS_SHARED {
        shared_stacks[waiting * 64 + thread] = entry;
    } else {
        private_stack[waiting] = entry;
    }
    waiting++;
}

fn popped() -> Entry {
    waiting--;
    if IS_SHARED {
        return shared_stacks[waiting * 64 + thread];
    }
    return private_stack[waiting];
}

fn test_triangle(at: u32) {
    let first = triangles[3 * at];
    if IS_WOOP {
        // Woop's transform to the unit triangle, read a row at a time, as Aila and Laine do.
        let t = -(first.w + dot(ray.origin, first.xyz)) / dot(ray.direction, first.xyz);
        if t >= ray.tmin && t < ray.tmax {
            let point = vec4(ray.origin + t * ray.direction, 1);
            let u = dot(point, triangles[3 * at + 1]);
            if u >= 0 {
                let v = dot(point, triangles[3 * at + 2]);
                if v >= 0 && u + v <= 1 {
                    keep(at, t, u, v);
                }
            }
        }
    } else {
        // Möller and Trumbore, on a corner and two edges.
        let second = triangles[3 * at + 1].xyz;
        let third = triangles[3 * at + 2].xyz;
        let offset = ray.origin - first.xyz;
        let p = cross(ray.direction, third);
        let q = cross(offset, second);
        let found = vec3(dot(third, q), dot(offset, p), dot(ray.direction, q)) * (1 / dot(second, p));
        if (found.y >= 0) & (found.z >= 0) & (found.y + found.z <= 1) & (found.x >= ray.tmin) & (found.x < ray.tmax) {
            keep(at, found.x, found.y, found.z);
        }
    }
}

fn keep(at: u32, t: f32, u: f32, v: f32) {
    position = at;
    ray.tmax = t;
    uv = vec2(u, v);
}

fn load(index: u32) {
    ray = rays[index];
    reciprocal = 1 / select(ray.direction, vec3(1e-20), abs(ray.direction) < vec3(1e-20));
    position = MISS;
    waiting = 0;
    start();
}

// The same 24 bytes as ours.
fn store(index: u32) {
    var number = MISS;
    if position != MISS {
        number = numbers[position];
    }
    answers[3 * index] = vec2(bitcast<u32>(ray.tmax), number);
    answers[3 * index + 1] = bitcast<vec2u>(uv);
    answers[3 * index + 2] = vec2(0);
}

// The threads of the warp that come here with `condition` true.
fn count(condition: bool) -> u32 {
    let bits = countOneBits(subgroupBallot(condition));
    return bits.x + bits.y;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local_id: u32) {
    thread = local_id;
    var index = id.x;
    var is_idle = true;
    loop {
        if is_idle {
            if FETCH != ONE_RAY {
                index = atomicAdd(&next_ray, 1);
            }
            if index >= RAYS {
                return;
            }
            load(index);
        }
        var steps = 0;
        loop {
            advance();
            steps++;
            if is_done() || (FETCH == WHEN_FEW && count(true) < 20) || (FETCH == AFTER_STEPS && steps == 4) {
                break;
            }
        }
        is_idle = is_done();
        if is_idle {
            store(index);
        }
        if FETCH == ONE_RAY {
            return;
        }
    }
}

// A thread for each ray; or persistent threads, which take new rays when few are busy or after a number of steps.
const ONE_RAY = 0;
const WHEN_FEW = 1;
const AFTER_STEPS = 2;

// Floats from zero up compare as their bits do, and some GPUs compare three integers at once.
fn greatest(v: vec4f) -> f32 {
    let bits = bitcast<vec4i>(v);
    return select(max(max(v.x, v.y), max(v.z, v.w)), bitcast<f32>(max(max(max(bits.x, bits.y), bits.z), bits.w)), ON_BITS);
}

fn least(v: vec4f) -> f32 {
    let bits = bitcast<vec4i>(v);
    return select(min(min(v.x, v.y), min(v.z, v.w)), bitcast<f32>(min(min(min(bits.x, bits.y), bits.z), bits.w)), ON_BITS);
}
