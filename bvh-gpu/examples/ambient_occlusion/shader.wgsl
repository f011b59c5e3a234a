// `main.rs` puts bvh-gpu's module and the constants `SIDE` and `IMAGE_SIDE` before this.

@group(1) @binding(0) var<uniform> time: f32;
@group(1) @binding(1) var<storage, read_write> vertices: array<vec4f>;
@group(1) @binding(2) var<storage, read_write> pixels: array<u32>;

const SAMPLES = 32u;
const TAU = 6.2831853;

// Bends a sheet of `SIDE` by `SIDE` vertices into a vase. Its ribs grow and twist with time.
@compute @workgroup_size(8, 8)
fn deform(@builtin(global_invocation_id) id: vec3u) {
    // The last column is the first again, bit for bit, so that the seam is closed.
    let angle = TAU * f32(id.x % (SIDE - 1)) / (SIDE - 1);
    let height = 2 * f32(id.y) / (SIDE - 1);
    let ribs = 0.3 * time * sin(7 * angle + 5 * time * height);
    let radius = (0.6 + 0.25 * sin(3.6 * height)) * (1 + ribs);
    vertices[id.y * SIDE + id.x] = vec4(radius * cos(angle), height, radius * sin(angle), 1);
}

// The alpha test: everything here is opaque.
fn bvh_accept(hit: BvhHit) -> bool {
    return true;
}

// The share of the sky that a point sees, weighted by the cosine.
fn openness(point: vec3f, normal: vec3f, turn: f32) -> f32 {
    var open = 0u;
    for (var sample = 0u; sample < SAMPLES; sample++) {
        // A Fibonacci spiral is even over a sphere. Added to the normal, it has the cosine's density.
        let y = 1 - (2 * f32(sample) + 1) / f32(SAMPLES);
        let angle = TAU * (turn + 0.618034 * f32(sample));
        let direction = normal + vec3(sqrt(1 - y * y) * vec2(cos(angle), sin(angle)), y).xzy;
        open += u32(!bvh_any_hit(BvhRay(point + 1e-4 * normal, 0, direction, 100), 0xffffffffu));
    }
    return f32(open) / f32(SAMPLES);
}

@compute @workgroup_size(8, 8)
fn render(@builtin(global_invocation_id) id: vec3u) {
    let eye = vec3(0, 3.6, 4);
    let forward = normalize(vec3(0, 0.95, 0) - eye);
    let right = vec3f(1, 0, 0);
    let screen = 0.7 * ((vec2f(id.xy) + 0.5) / IMAGE_SIDE - 0.5);
    let ray = BvhRay(eye, 0, forward + screen.x * right + screen.y * cross(forward, right), 100);
    let hit = bvh_closest_hit(ray, 0xffffffffu);
    var light = 1f;
    if hit.triangle != BVH_MISS {
        let normal = bvh_normal(hit);
        // Each pixel turns the spiral by its own angle, which trades bands for noise.
        let turn = fract(dot(vec2f(id.xy), vec2(0.7548777, 0.5698403)));
        light = openness(eye + hit.t * ray.direction, faceForward(normal, ray.direction, normal), turn);
    }
    pixels[id.y * IMAGE_SIDE + id.x] = pack4x8unorm(vec4(vec3(pow(light, 0.8)), 1));
}
