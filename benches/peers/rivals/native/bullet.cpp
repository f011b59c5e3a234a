// Bullet's btDbvtBroadphase, driven as btCollisionWorld drives it.
#include <btBulletCollisionCommon.h>

#include <vector>

#include "edit.h"

struct Bullet : Driver {
    btDefaultCollisionConfiguration configuration;
    btCollisionDispatcher dispatcher{&configuration};
    btDbvtBroadphase phase;
    std::vector<btBroadphaseProxy*> proxies;

    explicit Bullet(uint32_t bodies) : proxies(bodies) {}

    // Destroying a proxy scans every pair, so they are freed directly.
    ~Bullet() override {
        for (btBroadphaseProxy* proxy : proxies) btAlignedFree(proxy);
    }

    void step(const Edit* edits, size_t count) override {
        for (const Edit* edit = edits; edit != edits + count; edit++) {
            const btVector3 min(edit->min[0], edit->min[1], edit->min[2]);
            const btVector3 max(edit->max[0], edit->max[1], edit->max[2]);
            btBroadphaseProxy*& proxy = proxies[edit->id];
            if (edit->action == Action::Move) {
                phase.setAabb(proxy, min, max, &dispatcher);
            } else if (edit->action == Action::Remove) {
                phase.destroyProxy(proxy, &dispatcher);
                proxy = nullptr;
            } else {
                const bool fixed = edit->action == Action::InsertStatic;
                const int group = fixed ? btBroadphaseProxy::StaticFilter : btBroadphaseProxy::DefaultFilter;
                void* id = reinterpret_cast<void*>(uintptr_t(edit->id));
                proxy = phase.createProxy(min, max, BOX_SHAPE_PROXYTYPE, id, group, fixed ? ~group : ~0, &dispatcher);
            }
        }
        phase.calculateOverlappingPairs(&dispatcher);
    }

    void pairs(PairSink sink, void* context) override {
        const btBroadphasePairArray& pairs = phase.getOverlappingPairCache()->getOverlappingPairArray();
        const auto id = [](btBroadphaseProxy* proxy) { return uint32_t(uintptr_t(proxy->m_clientObject)); };
        for (int index = 0; index < pairs.size(); index++) {
            sink(context, id(pairs[index].m_pProxy0), id(pairs[index].m_pProxy1));
        }
    }
};

extern "C" Driver* bullet_new(uint32_t bodies) { return new Bullet(bodies); }
