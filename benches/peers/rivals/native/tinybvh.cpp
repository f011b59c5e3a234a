// tinybvh's 8-wide tree, its fastest on a CPU.
#define TINYBVH_IMPLEMENTATION
#define NO_THREADED_BUILDS
#include "tiny_bvh.h"

#include <cmath>
#include <vector>

using namespace tinybvh;

struct Tree {
    std::vector<bvhvec4> corners;
    BVH8_CPU bvh;
};

struct PlainRay {
    float origin[3], direction[3], t_max;
};

extern "C" Tree* tinybvh_build(const float* vertices, const uint32_t* indices, uint32_t triangles) {
    Tree* tree = new Tree;
    tree->corners.reserve(3 * size_t(triangles));
    for (size_t corner = 0; corner < 3 * size_t(triangles); corner++) {
        const float* vertex = vertices + 3 * size_t(indices[corner]);
        tree->corners.emplace_back(vertex[0], vertex[1], vertex[2], 0);
    }
    tree->bvh.Build(tree->corners.data(), triangles);
    return tree;
}

extern "C" void tinybvh_free(Tree* tree) { delete tree; }

extern "C" size_t tinybvh_bytes(const Tree* tree) { return tree->bvh.usedBlocks * sizeof(BVH8_CPU::CacheLine); }

extern "C" void tinybvh_trace(const Tree* tree, const PlainRay* rays, size_t count, bool any_hit, float* answers) {
    for (size_t index = 0; index < count; index++) {
        const PlainRay& plain = rays[index];
        // Its constructor would scale the direction to length 1, and so change the unit of t.
        Ray ray{};
        ray.O = bvhvec3(plain.origin[0], plain.origin[1], plain.origin[2]);
        ray.D = bvhvec3(plain.direction[0], plain.direction[1], plain.direction[2]);
        ray.rD = tinybvh_rcp(ray.D);
        const float limit = ray.hit.t = tinybvh_min(plain.t_max, BVH_FAR);
        if (any_hit) {
            answers[index] = tree->bvh.IsOccluded(ray) ? 0 : INFINITY;
        } else {
            tree->bvh.Intersect(ray);
            answers[index] = ray.hit.t < limit ? ray.hit.t : INFINITY;
        }
    }
}
