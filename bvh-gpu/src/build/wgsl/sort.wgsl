// One pass of a stable merge sort: sorted runs of `2^step` keys are merged in pairs. It compares keys, where a radix sort
// would need codes of a fixed length, so the order is exact at any scale.

// The most keys that a thread moves; the same as in `shape.rs`.
const MERGE_SHARE = 8u;

// Of the first `merged` keys of two runs, how many are from the left one: the merge path of Odeh and others (2012).
fn taken_from_left(first: u32, middle: u32, end: u32, merged: u32) -> u32 {
    var fewest = merged - min(merged, end - middle);
    var most = min(merged, middle - first);
    while fewest < most {
        let taken = (fewest + most) / 2;
        if compare(keys[middle + merged - 1 - taken], keys[first + taken]).is_before {
            most = taken;
        } else {
            fewest = taken + 1;
        }
    }
    return fewest;
}

@compute @workgroup_size(THREADS)
fn merge_runs(invocation: Invocation) {
    let run = 1u << settings.step;
    let share = min(MERGE_SHARE, 2 * run);
    let first_place = item_number(invocation) * share;
    if first_place >= settings.triangle_count || state.is_stopped != 0 {
        return;
    }
    let first = first_place & ~(2 * run - 1);
    let middle = min(first + run, settings.triangle_count);
    let end = min(middle + run, settings.triangle_count);
    var left = first + taken_from_left(first, middle, end, first_place - first);
    var right = middle + first_place - left;
    var left_key = keys[min(left, end - 1)];
    var right_key = keys[min(right, end - 1)];
    for (var place = first_place; place < min(first_place + share, end); place++) {
        if left == middle || (right < end && compare(right_key, left_key).is_before) {
            moved_keys[place] = right_key;
            right++;
            right_key = keys[min(right, end - 1)];
        } else {
            moved_keys[place] = left_key;
            left++;
            left_key = keys[min(left, end - 1)];
        }
    }
}
