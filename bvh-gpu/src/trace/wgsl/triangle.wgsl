// A ray against a triangle: the shear test of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013).
//
// A compiler may fuse any multiply and add, so no side of an edge is decided by a difference of floats. Two rounded
// products that differ are in their true order, and where they are equal, integers decide.

// A ray in its own axes. Its z is the axis along which its direction is longest.
struct BvhShear {
    axes: vec3u,
    origin: vec3f,
    // Steps in x and y for each step in z.
    slope: vec2f,
    // The `t` for each step in z.
    t_per_z: f32,
    // In an instance, a ray that passes this near to a triangle, along each axis, may be in a seam. Otherwise zero.
    margin: vec3f,
}

fn bvh_to_own_axes(v: vec3f, longest: u32) -> vec3f {
    return select(select(v.yzx, v.zxy, longest == 1), v, longest == 2);
}

fn bvh_from_own_axes(v: vec3f, longest: u32) -> vec3f {
    return select(select(v.zxy, v.yzx, longest == 1), v, longest == 2);
}

// All three are along the mesh's axes.
fn bvh_shear(origin: vec3f, direction: vec3f, margin: vec3f) -> BvhShear {
    let size = abs(direction);
    let longest = select(u32(size.y > size.x), 2, size.z > max(size.x, size.y));
    let axes = select(select(vec3u(1, 2, 0), vec3u(2, 0, 1), longest == 1), vec3u(0, 1, 2), longest == 2);
    let own = bvh_to_own_axes(direction, longest);
    let t_per_z = 1 / own.z;
    return BvhShear(axes, bvh_to_own_axes(origin, longest), own.xy * t_per_z, t_per_z, bvh_to_own_axes(margin, longest));
}

// Where a ray's whole line meets a triangle.
struct BvhCrossing {
    exists: bool,
    t: f32,
    uv: vec2f,
    // It counts only if `tmin` is no later. That is `t`, but for a seam.
    earliest: f32,
    // In a seam, a hit that is up to this much later is better: it is on a neighbour.
    delay: f32,
}

// The same as `CANCELLATION` and `TINY` in bvh-core's `math/float/ray_triangle.rs`, and `NEIGHBOUR_WIDTHS` in
// `near_miss.rs`.
const BVH_CANCELLATION = 0x1p-5f;
const BVH_TINY = 0x1p-100f;
const BVH_NEIGHBOUR_WIDTHS = 8.0;

fn bvh_cross(ray: BvhShear, triangle: BvhTriangle) -> BvhCrossing {
    // One expression for all corners, so that a shared corner lands on the same point for each of its triangles.
    let z = triangle.z - ray.origin.z;
    let x = fma(vec3(-ray.slope.x), z, triangle.x - ray.origin.x);
    let y = fma(vec3(-ray.slope.y), z, triangle.y - ray.origin.y);
    let left = x.zxy * y.yzx;
    let right = y.zxy * x.yzx;
    var edges = left - right;
    var is_near = all(left >= right) | all(left <= right);
    if BVH_INSTANCES {
        // Moving the ray within its margin changes an edge function by less than this.
        let width = ray.margin.xy + abs(ray.slope) * ray.margin.z;
        let band = dot(abs(y), vec3(width.x)) + dot(abs(x), vec3(width.y));
        is_near |= !(any(edges < vec3(-band)) & any(edges > vec3(band)));
    }
    var crossing: BvhCrossing;
    if !is_near {
        return crossing;
    }
    var area = edges.x + edges.y + edges.z;
    let is_trusted = (dot(abs(left), vec3(1)) + abs(area)) * BVH_CANCELLATION + BVH_TINY < abs(area);
    var is_inside = all(left > right) | all(left < right);
    if !is_trusted | any(left == right) {
        edges = bvh_exact_edges(bvh_near_one(x), bvh_near_one(y));
        area = edges.x + edges.y + edges.z;
        is_inside = all(edges >= vec3(0)) | all(edges <= vec3(0));
    }
    crossing.exists = is_inside & (area != 0);
    crossing.uv = edges.yz / area;
    crossing.t = (z.x + dot(crossing.uv, z.yz - z.x)) * ray.t_per_z;
    crossing.earliest = crossing.t;
    if BVH_INSTANCES && !is_inside && area != 0 && ray.margin.x > 0 {
        return bvh_seam(ray, x, y, z, crossing.t);
    }
    return crossing;
}

// The radius of the ball around a cube whose half extent is one.
const BVH_SEAM_RADIUS = 1.75;

// A near miss, as a hit on the nearest point of the triangle's edges. Lengths are in units of the margin along each axis,
// which undoes a transform's stretching.
fn bvh_seam(ray: BvhShear, x: vec3f, y: vec3f, z: vec3f, plane_t: f32) -> BvhCrossing {
    let step = vec3(ray.slope, 1) / ray.margin;
    let along = normalize(bvh_near_one(step));
    let corners = transpose(mat3x3(x / ray.margin.x, y / ray.margin.y, vec3(0)));
    let across = transpose(mat3x3(cross(corners[0], along), cross(corners[1], along), cross(corners[2], along)));
    let nearest = bvh_nearest_on_edges(across[0], across[1], across[2]);
    // The ray is nearest to that point at another z than the point's own.
    let steps = dot(step, along);
    let ray_z = z + (along * corners) / steps;
    let t = (ray_z.x + dot(nearest.xy, ray_z.yz - ray_z.x)) * ray.t_per_z;
    let unit_t = abs(ray.t_per_z) / steps;
    // A ray that starts beside the edge, or past the triangle's plane, is leaving the surface.
    let earliest = min(t - BVH_SEAM_RADIUS * unit_t, plane_t);
    return BvhCrossing(nearest.z <= BVH_SEAM_RADIUS * BVH_SEAM_RADIUS, t, nearest.xy, earliest, BVH_NEIGHBOUR_WIDTHS * unit_t);
}

// The edge functions of corners that are below 4 in size. Signs are exact, and nothing is lost to cancellation.
fn bvh_exact_edges(x: vec3f, y: vec3f) -> vec3f {
    let split_x = frexp(x);
    let split_y = frexp(y);
    let whole_x = vec3i(split_x.fract * 0x1p24f);
    let whole_y = vec3i(split_y.fract * 0x1p24f);
    let left_exponent = split_x.exp.zxy + split_y.exp.yzx;
    let right_exponent = split_y.exp.zxy + split_x.exp.yzx;
    let exponent = min(left_exponent, right_exponent);
    // Products whose exponents differ by more than two cannot cancel.
    let may_cancel = abs(left_exponent - right_exponent) <= vec3(2);
    let left = bvh_product(whole_x.zxy, whole_y.yzx, min(vec3u(left_exponent - exponent), vec3(2)));
    let right = bvh_product(whole_y.zxy, whole_x.yzx, min(vec3u(right_exponent - exponent), vec3(2)));
    let low = left[0] - right[0];
    let middle = left[1] - right[1] + (low >> vec3(12));
    let high = left[2] - right[2] + (middle >> vec3(12));
    let difference = vec3f(high) * 0x1p24f + vec3f((middle & vec3(4095)) * 4096 + (low & vec3(4095)));
    // The floor keeps a sign from being flushed to zero.
    return select(x.zxy * y.yzx - y.zxy * x.yzx, ldexp(difference, max(exponent - 48, vec3(-120))), may_cancel);
}

// `(a * b) << shift` for 24-bit numbers, as three digits to base 4096, lowest first and with no carries made.
fn bvh_product(a: vec3i, b: vec3i, shift: vec3u) -> array<vec3i, 3> {
    let a_low = (a & vec3(4095)) << shift;
    let a_high = (a >> vec3(12)) << shift;
    let b_low = b & vec3(4095);
    let b_high = b >> vec3(12);
    return array(a_low * b_low, a_low * b_high + a_high * b_low, a_high * b_high);
}

// The point of a triangle's edges that is nearest to zero: its `uv`, and its squared distance.
fn bvh_nearest_on_edges(x: vec3f, y: vec3f, z: vec3f) -> vec3f {
    let along = mat3x3(x.yzx - x, y.yzx - y, z.yzx - z);
    let lengths = along[0] * along[0] + along[1] * along[1] + along[2] * along[2];
    let fraction = saturate(-(x * along[0] + y * along[1] + z * along[2]) / max(lengths, vec3(BVH_TINY)));
    let to = mat3x3(x + fraction * along[0], y + fraction * along[1], z + fraction * along[2]);
    let squares = to[0] * to[0] + to[1] * to[1] + to[2] * to[2];
    let nearer = select(vec3(fraction.x, 0, squares.x), vec3(1 - fraction.y, fraction.y, squares.y), squares.y < squares.x);
    return select(nearer, vec3(0, 1 - fraction.z, squares.z), squares.z < nearer.z);
}
