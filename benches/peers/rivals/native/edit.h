// What the broad-phase drivers share with src/lib.rs and src/native.rs.
#pragma once
#include <cstddef>
#include <cstdint>

enum class Action : uint32_t { InsertStatic, InsertDynamic, Move, Remove };

struct Edit {
    Action action;
    uint32_t id;
    float min[3], max[3];
};

using PairSink = void (*)(void* context, uint32_t a, uint32_t b);

struct Driver {
    virtual ~Driver() = default;
    virtual void step(const Edit* edits, size_t count) = 0;
    virtual void pairs(PairSink sink, void* context) = 0;
};

// Both drivers carry these, and the linker keeps one copy.
#define SHARED extern "C" __attribute__((weak))
SHARED void driver_step(Driver* driver, const Edit* edits, size_t count) { driver->step(edits, count); }
SHARED void driver_pairs(Driver* driver, PairSink sink, void* context) { driver->pairs(sink, context); }
SHARED void driver_free(Driver* driver) { delete driver; }
