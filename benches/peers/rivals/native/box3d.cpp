// Box3D's broad phase cannot be called without its world, so this takes the same steps on its own trees and hash
// set: enlarge the boxes that left their margin, query them, drop the pairs that parted, rebuild what was enlarged.
#include <box3d/collision.h>
extern "C" {
#include "table.h"
}

#include <algorithm>
#include <utility>
#include <vector>

#include "edit.h"

struct Box3d : Driver {
    struct Body {
        b3AABB fat;
        int proxy;
        bool present, fixed, moved;
    };
    b3DynamicTree fixed_tree = b3DynamicTree_Create(16), moving_tree = b3DynamicTree_Create(16);
    b3HashSet known = b3CreateSet(32);
    std::vector<Body> bodies;
    std::vector<uint32_t> moved;
    std::vector<std::pair<uint32_t, uint32_t>> current;
    uint32_t searcher = 0;

    explicit Box3d(uint32_t count) : bodies(count) {}

    ~Box3d() override {
        b3DynamicTree_Destroy(&fixed_tree);
        b3DynamicTree_Destroy(&moving_tree);
        b3DestroySet(&known);
    }

    static b3AABB grown(const Edit& edit, float margin) {
        return {{edit.min[0] - margin, edit.min[1] - margin, edit.min[2] - margin},
                {edit.max[0] + margin, edit.max[1] + margin, edit.max[2] + margin}};
    }

    static bool found(int, uint64_t id, void* context) {
        Box3d& self = *static_cast<Box3d*>(context);
        const bool others_turn = self.bodies[id].moved && id <= self.searcher;
        if (!others_turn && !b3AddKey(&self.known, b3ShapePairKey(id, self.searcher, 0))) {
            self.current.emplace_back(id, self.searcher);
        }
        return true;
    }

    void apply(const Edit& edit) {
        Body& body = bodies[edit.id];
        if (edit.action == Action::Remove) {
            b3DynamicTree_DestroyProxy(body.fixed ? &fixed_tree : &moving_tree, body.proxy);
            body.present = false;
            return;
        }
        if (edit.action == Action::Move && b3AABB_Contains(body.fat, grown(edit, 0))) return;
        body.fat = grown(edit, B3_MAX_AABB_MARGIN);
        if (edit.action == Action::Move) {
            b3DynamicTree_EnlargeProxy(&moving_tree, body.proxy, body.fat);
        } else {
            body.present = true;
            body.fixed = edit.action == Action::InsertStatic;
            body.proxy = b3DynamicTree_CreateProxy(body.fixed ? &fixed_tree : &moving_tree, body.fat, 1, edit.id);
        }
        if (!body.fixed && !std::exchange(body.moved, true)) moved.push_back(edit.id);
    }

    void step(const Edit* edits, size_t count) override {
        const bool first = b3DynamicTree_GetProxyCount(&moving_tree) == 0;
        std::for_each(edits, edits + count, [this](const Edit& edit) { apply(edit); });
        if (first) b3DynamicTree_Rebuild(&fixed_tree, true);
        if (moved.empty()) return;
        std::erase_if(current, [this](auto pair) {
            const Body &a = bodies[pair.first], &b = bodies[pair.second];
            const bool parted = !a.present || !b.present || !b3AABB_Overlaps(a.fat, b.fat);
            return parted && b3RemoveKey(&known, b3ShapePairKey(pair.first, pair.second, 0));
        });
        b3DynamicTree_Rebuild(&moving_tree, first);
        for (uint32_t id : moved) {
            searcher = id;
            b3DynamicTree_Query(&fixed_tree, bodies[id].fat, 1, false, found, this);
            b3DynamicTree_Query(&moving_tree, bodies[id].fat, 1, false, found, this);
        }
        for (uint32_t id : moved) bodies[id].moved = false;
        moved.clear();
    }

    void pairs(PairSink sink, void* context) override {
        for (auto [a, b] : current) sink(context, a, b);
    }
};

extern "C" Driver* box3d_new(uint32_t bodies) { return new Box3d(bodies); }
