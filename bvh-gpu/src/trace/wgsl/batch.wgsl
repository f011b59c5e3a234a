// A buffer of rays in, a buffer of answers out. It follows the module, less the module's own stack. The constant
// `DEPTH`, the most entries on a stack in this scene, is put in front of it.

override IS_ANY = false;
const THREADS = 64u;

const UNFINISHED = 0xfffffffeu;

struct Settings {
    len: u32,
    mask: u32,
}

@group(1) @binding(0) var<storage> rays: array<BvhRay>;
@group(1) @binding(1) var<storage, read_write> answers: array<u32>;
@group(1) @binding(2) var<storage, read_write> settings: Settings;

// WGSL clears a private array for each thread, which can move more bytes than its ray does. This memory is not cleared.
var<workgroup> stacks: array<u32, DEPTH * THREADS>;
var<private> thread: u32;

fn bvh_store_entry(level: u32, entry: u32) {
    stacks[level * THREADS + thread] = entry;
}

fn bvh_load_entry(level: u32) -> u32 {
    return stacks[level * THREADS + thread];
}

fn bvh_accept(hit: BvhHit) -> bool {
    return true;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local_id: u32) {
    thread = local_id;
    if id.x >= settings.len {
        return;
    }
    let hit = bvh_trace(rays[id.x], settings.mask, IS_ANY);
    // Mesa's software device ends a thread's loops after 65,535 rounds.
    let is_finished = bvh.link == BVH_DONE;
    if IS_ANY {
        answers[id.x] = select(UNFINISHED, u32(hit.triangle != BVH_MISS), is_finished);
    } else {
        let at = 6 * id.x;
        answers[at] = bitcast<u32>(hit.t);
        answers[at + 1] = select(UNFINISHED, hit.triangle, is_finished);
        answers[at + 2] = bitcast<u32>(hit.uv.x);
        answers[at + 3] = bitcast<u32>(hit.uv.y);
        answers[at + 4] = hit.instance;
        answers[at + 5] = hit.value;
    }
}
