// A buffer of rays in, a buffer of answers out. It includes the module as any renderer does.

override IS_ANY = false;

const UNFINISHED = 0xfffffffeu;

struct Settings {
    len: u32,
    mask: u32,
}

@group(1) @binding(0) var<storage> rays: array<BvhRay>;
@group(1) @binding(1) var<storage, read_write> answers: array<u32>;
@group(1) @binding(2) var<storage, read_write> settings: Settings;

fn bvh_accept(hit: BvhHit) -> bool {
    return true;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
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
