// The walk's stack, in any stage: an entry for each of 32 levels, in each of two trees.

var<private> bvh_stack: array<u32, 64>;

fn bvh_store_entry(level: u32, entry: u32) {
    bvh_stack[level] = entry;
}

fn bvh_load_entry(level: u32) -> u32 {
    return bvh_stack[level];
}
