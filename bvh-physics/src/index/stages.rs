//! From pairs of clusters to pairs of items, in three stages: the items of a cluster that overlap a group's
//! box; each of those against the whole group at once; and the item numbers of those that overlap.
//!
//! Each stage fills a buffer for the next with no branch on what it finds. The order of the pairs depends neither
//! on the buffers' sizes nor on the vector level.

use bvh_core::{
    Number,
    config::SMALL_STACK,
    simd::{SET_BITS, is_plain, level},
};
use fearless_simd::{prelude::*, u16x8, u64x2};

use super::{CLUSTER_SIZE, Cluster, ClusterInfo, cluster::each_lane};
use crate::invariant::asserted;

/// The entries after which a buffer is emptied. A visit's number must fit a byte.
const BATCH: usize = if SMALL_STACK { 4 } else { 64 };

/// Takes pairs of items: marked ones, and the ones that each overlaps.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[[u32; 2]]);

/// A group, and the lanes of a cluster that it is to meet.
#[derive(Clone, Copy)]
pub(super) struct Visit<'a> {
    pub(super) info: &'a ClusterInfo,
    pub(super) group: &'a Cluster,
    pub(super) other: &'a Cluster,
    pub(super) lanes: u16,
    /// Those of them that are in the group itself. Each meets only the ones before it.
    pub(super) own: u16,
}

/// Entries with a lane's number in their low four bits. One more cluster's lanes fit after a [`BATCH`].
struct Buffer([u16; BATCH + CLUSTER_SIZE]);

impl Buffer {
    /// Adds `prefix` with each lane of `mask`, after `len` entries, and gives the new length.
    #[inline(always)]
    fn add<I: Simd>(&mut self, simd: I, len: usize, prefix: u16, mask: u16) -> usize {
        let (mut len, prefix) = (len % BATCH, prefix << 4);
        if is_plain(simd) {
            for lane in each_lane(mask) {
                self.0[len.min(BATCH + CLUSTER_SIZE - 1)] = prefix | lane as u16;
                len += 1;
            }
            return len;
        }
        let (prefix, [low, high]) = (u16x8::splat(simd, prefix), mask.to_le_bytes());
        let lanes = |byte: u8| {
            u64x2::splat(simd, u64::from_ne_bytes(SET_BITS[usize::from(byte)])).to_bytes().widen().0
        };
        (lanes(low) | prefix).store_slice(&mut self.0[len..][..8]);
        (lanes(high) | prefix | 8).store_slice(&mut self.0[len + low.count_ones() as usize..][..8]);
        len + mask.count_ones() as usize
    }

    #[inline(always)]
    fn entries(&self, len: usize) -> &[u16] {
        &self.0[..len.min(BATCH + CLUSTER_SIZE)]
    }
}

pub(super) struct Stages<'a> {
    visits: [Visit<'a>; BATCH],
    waiting: usize,
    /// Boxes tested against a cluster.
    pub(super) tests: u32,
    sink: Sink<'a>,
}

impl<'a> Stages<'a> {
    /// `filler` is any visit, for the entries that are not in use.
    #[inline(always)]
    pub(super) fn new(filler: Visit<'a>, sink: Sink<'a>) -> Self {
        Self { visits: [filler; BATCH], waiting: 0, tests: 0, sink }
    }

    #[inline(always)]
    pub(super) fn push<S: Number>(&mut self, visit: Visit<'a>) {
        self.visits[self.waiting % BATCH] = visit;
        self.waiting += usize::from((visit.lanes != 0) & (visit.info.marked != 0));
        if self.waiting == BATCH {
            self.flush::<S>();
        }
    }

    #[inline(never)]
    pub(super) fn flush<S: Number>(&mut self) {
        fearless_simd::dispatch!(level(), simd => self.run::<S, _>(simd));
    }

    #[inline(always)]
    fn run<S: Number, I: Simd>(&mut self, simd: I) {
        let (mut nearby, mut pairs) = (Buffer([0; _]), Buffer([0; _]));
        let waiting = core::mem::take(&mut self.waiting).min(BATCH);
        let (mut next, mut pair_count, mut tests) = (0, 0, waiting);
        while next < waiting {
            let mut count = 0;
            while count < BATCH && next < waiting {
                let Visit { info, other, lanes, .. } = self.visits[next];
                count = nearby.add(
                    simd,
                    count,
                    next as u16,
                    other.overlapping::<S, I>(simd, &info.bounds, lanes),
                );
                next += 1;
            }
            tests += count;
            for &entry in nearby.entries(count) {
                let (Visit { info, group, other, own, .. }, lane) = (
                    self.visits[usize::from(entry) / CLUSTER_SIZE % BATCH],
                    usize::from(entry) % CLUSTER_SIZE,
                );
                let wanted = info.marked & (own & 1 << lane).wrapping_sub(1);
                let mask = group.overlapping::<S, I>(simd, &other.bounds(lane), wanted);
                pair_count = pairs.add(simd, pair_count, entry, mask);
                if pair_count >= BATCH {
                    self.hand_on(pairs.entries(core::mem::take(&mut pair_count)));
                }
            }
        }
        self.hand_on(pairs.entries(pair_count));
        self.tests = self.tests.saturating_add(tests as u32);
    }

    /// Each entry is a visit's number, a lane of its other cluster and a lane of its group.
    #[inline(never)]
    fn hand_on(&mut self, entries: &[u16]) {
        let mut items = [[0; 2]; BATCH + CLUSTER_SIZE];
        for (pair, &entry) in items.iter_mut().zip(entries) {
            let entry = usize::from(entry);
            let Visit { group, other, .. } = self.visits[entry / (CLUSTER_SIZE * CLUSTER_SIZE) % BATCH];
            *pair = [group.items[entry % CLUSTER_SIZE], other.items[entry / CLUSTER_SIZE % CLUSTER_SIZE]];
        }
        (self.sink)(asserted(items.get(..entries.len())).unwrap_or_default());
    }
}
