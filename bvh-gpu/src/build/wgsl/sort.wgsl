// One pass of a stable radix sort, least significant digit first: count, scan and scatter. A digit has eight bits, so a
// workgroup has a thread for each value.
//
// A stopped build sorts too. Its keys are the last build's, which are in order and so stay where they are.

const DIGITS = THREADS;
const MASK_WORDS = THREADS / 32;

var<workgroup> digit_counts: array<atomic<u32>, DIGITS>;
var<workgroup> sums: array<u32, THREADS>;
// For each digit, where its next key goes, and a bit for each thread that holds such a key in this round.
var<workgroup> next_places: array<u32, DIGITS>;
var<workgroup> holders: array<array<atomic<u32>, DIGITS>, MASK_WORDS>;

fn digit_of(key: Key) -> u32 {
    return (select(key.low, key.high, settings.step >= 3) >> (settings.step % 3 * 8)) % DIGITS;
}

fn block_count() -> u32 {
    return (settings.triangle_count + BLOCK - 1) / BLOCK;
}

// A digit has an entry for each block, and then one for its total.
fn histogram_entry(digit: u32, block: u32) -> u32 {
    return digit * (block_count() + 1) + block;
}

// The sum of the values of all earlier threads, by Hillis and Steele's scan.
fn sum_before(thread: u32, value: u32) -> u32 {
    var sum = value;
    for (var reach = 1u; reach < THREADS; reach *= 2) {
        sums[thread] = sum;
        workgroupBarrier();
        if thread >= reach {
            sum += sums[thread - reach];
        }
        workgroupBarrier();
    }
    return sum - value;
}

// A workgroup counts the digits of a block.
@compute @workgroup_size(THREADS)
fn count_digits(invocation: Invocation) {
    let block = group_number(invocation.group, invocation.groups);
    atomicStore(&digit_counts[invocation.thread], 0u);
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        let item = block * BLOCK + round * THREADS + invocation.thread;
        if item < settings.triangle_count {
            atomicAdd(&digit_counts[digit_of(keys[item])], 1u);
        }
    }
    workgroupBarrier();
    if block < block_count() {
        histograms[histogram_entry(invocation.thread, block)] = atomicLoad(&digit_counts[invocation.thread]);
    }
}

// A workgroup turns one digit's count in each block into its count in all earlier blocks.
@compute @workgroup_size(THREADS)
fn scan_digits(invocation: Invocation) {
    let digit = group_number(invocation.group, invocation.groups);
    let blocks = select(0, block_count(), digit < DIGITS);
    let share = (blocks + THREADS - 1) / THREADS;
    let first = histogram_entry(digit, invocation.thread * share);
    let end = min(first + share, histogram_entry(digit, blocks));
    var own = 0u;
    for (var entry = first; entry < end; entry++) {
        own += histograms[entry];
    }
    var sum = sum_before(invocation.thread, own);
    for (var entry = first; entry < end; entry++) {
        let count = histograms[entry];
        histograms[entry] = sum;
        sum += count;
    }
    if invocation.thread == THREADS - 1 && digit < DIGITS {
        histograms[histogram_entry(digit, blocks)] = sum;
    }
}

// A workgroup moves the keys of a block. Among equal digits, earlier rounds and then earlier threads come first.
@compute @workgroup_size(THREADS)
fn scatter(invocation: Invocation) {
    let block = group_number(invocation.group, invocation.groups);
    let thread = invocation.thread;
    for (var word = 0u; word < MASK_WORDS; word++) {
        atomicStore(&holders[word][thread], 0u);
    }
    workgroupBarrier();
    let in_lower_digits = sum_before(thread, histograms[histogram_entry(thread, block_count())]);
    next_places[thread] = in_lower_digits + histograms[histogram_entry(thread, min(block, block_count()))];
    let bit = 1u << (thread % 32);
    for (var round = 0u; round < ROUNDS; round++) {
        let item = block * BLOCK + round * THREADS + thread;
        let key = keys[min(item, settings.triangle_count - 1)];
        let digit = digit_of(key);
        if item < settings.triangle_count {
            atomicOr(&holders[thread / 32][digit], bit);
        }
        workgroupBarrier();
        var place = next_places[digit] + countOneBits(atomicLoad(&holders[thread / 32][digit]) & (bit - 1));
        for (var word = 0u; word < thread / 32; word++) {
            place += countOneBits(atomicLoad(&holders[word][digit]));
        }
        if item < settings.triangle_count {
            moved_keys[place] = key;
        }
        workgroupBarrier();
        var moved = 0u;
        for (var word = 0u; word < MASK_WORDS; word++) {
            moved += countOneBits(atomicExchange(&holders[word][thread], 0u));
        }
        next_places[thread] += moved;
        workgroupBarrier();
    }
}
