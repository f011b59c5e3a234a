//! The pairs that the caller has vetoed and that still overlap, so that their ends go unreported too.
//!
//! Of a snapshot's table only the count is validated, so nothing here asserts: a damaged entry gives wrong events at worst.

use core::{fmt, ops::Deref};

use bytemuck::{Pod, Zeroable};

/// Room is made for so many pairs at a time, with one more entry to keep searches short.
pub(crate) const BLOCK: usize = 8;

/// More pairs were vetoed at a time than the broad phase has room for. The update is complete, but it has reported the
/// begins of those that did not fit, and their ends will follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TooManyVetoes {
    /// The `pairs` that would have been enough.
    pub needed: usize,
}

impl fmt::Display for TooManyVetoes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "some vetoed pairs were reported: the vetoes need room for {} pairs", self.needed)
    }
}

impl core::error::Error for TooManyVetoes {}

/// The bytes that name one of so many bodies, which are also the halfwords of an entry.
const fn width(bodies: usize) -> usize {
    1 + (bodies > 1 << 8) as usize + (bodies > 1 << 16) as usize
}

/// Zero until the set has its table, and from then on one more than its length.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct VetoCount(u32);

impl VetoCount {
    /// That of a table with nothing in it.
    pub(crate) const EMPTY_TABLE: Self = Self(1);

    #[inline(always)]
    pub(crate) fn has_table(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub(crate) fn get(self) -> usize {
        self.0.saturating_sub(1) as usize
    }

    /// The halfwords of the table, where there is room for so many `bodies` and `pairs`.
    #[inline(always)]
    pub(crate) fn table_len(self, bodies: usize, pairs: usize) -> usize {
        if self.has_table() { pairs / BLOCK * (BLOCK + 1) * width(bodies) } else { 0 }
    }
}

/// A hash set with linear probing, over a table that is borrowed for reading or for writing.
pub(crate) struct Vetoes<T> {
    pub(crate) count: VetoCount,
    table: T,
    width: usize,
    entries: usize,
}

/// Two slots with their bytes interleaved, the lower slot first. They differ, so zeros are no entry.
type Entry = [u16; 3];

const VACANT: Entry = [0; 3];

impl<T: Deref<Target = [u16]>> Vetoes<T> {
    /// `table` has the [length](VetoCount::table_len) for so many `bodies` and `pairs`.
    #[inline(always)]
    pub(crate) fn new(count: VetoCount, table: T, bodies: usize, pairs: usize) -> Self {
        let entries = if count.has_table() { pairs / BLOCK * (BLOCK + 1) } else { 0 };
        Self { count, table, width: width(bodies), entries }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.count.get()
    }

    #[inline(always)]
    pub(crate) fn capacity(&self) -> usize {
        self.entries / (BLOCK + 1) * BLOCK
    }

    #[inline(always)]
    pub(crate) fn contains(&self, pair: [u32; 2]) -> bool {
        self.len() != 0 && self.find(pair).is_some_and(|(entry, at)| self.get(at) == entry)
    }

    /// Every pair's slots.
    #[cfg(feature = "alloc")]
    pub(crate) fn pairs(&self) -> impl Iterator<Item = [u32; 2]> {
        let entries = (0..self.entries).map(|at| self.get(at)).filter(|&entry| entry != VACANT);
        entries.map(|entry| {
            let [a, b, c] = entry.map(u16::to_le_bytes);
            [0, 1].map(|side| u32::from_le_bytes([a[side], b[side], c[side], 0]))
        })
    }

    fn get(&self, at: usize) -> Entry {
        let mut entry = VACANT;
        let stored = self.table.iter().skip(at * self.width).take(self.width);
        entry.iter_mut().zip(stored).for_each(|(part, stored)| *part = *stored);
        entry
    }

    /// Where the search for an entry starts.
    fn home(&self, entry: Entry) -> usize {
        let mix = |hash: u32, part: u16| (hash.rotate_left(15) ^ u32::from(part)).wrapping_mul(0x9e37_79b9);
        ((u64::from(entry.into_iter().fold(0, mix)) * self.entries as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 < self.entries { at + 1 } else { 0 }
    }

    /// The pair's entry, and where that is or would go.
    fn find(&self, [a, b]: [u32; 2]) -> Option<(Entry, usize)> {
        let (low, high) = (a.min(b).to_le_bytes(), a.max(b).to_le_bytes());
        let entry = core::array::from_fn(|byte| u16::from_le_bytes([low[byte], high[byte]]));
        let mut at = self.home(entry);
        for _ in 0..self.entries {
            if [entry, VACANT].contains(&self.get(at)) {
                return Some((entry, at));
            }
            at = self.after(at);
        }
        None
    }
}

impl Vetoes<&mut [u16]> {
    /// Empties a table whose bytes were the cache's.
    pub(crate) fn clear(&mut self) {
        self.table.fill(0);
    }

    /// Adds a pair that is not there; false if there is no room.
    pub(crate) fn insert(&mut self, pair: [u32; 2]) -> bool {
        let has_room = self.len() < self.capacity();
        let Some((entry, at)) = has_room.then(|| self.find(pair)).flatten() else { return false };
        self.count.0 += 1;
        self.set(at, entry);
        true
    }

    /// Whether the pair was there.
    #[inline(always)]
    pub(crate) fn remove(&mut self, pair: [u32; 2]) -> bool {
        self.len() != 0 && self.take_out(pair)
    }

    /// Fills the hole with the later entries that may move back to it, so that no tombstone is needed.
    fn take_out(&mut self, pair: [u32; 2]) -> bool {
        let Some((_, mut hole)) = self.find(pair).filter(|&(entry, at)| self.get(at) == entry) else {
            return false;
        };
        self.count.0 -= 1;
        let mut at = hole;
        for _ in 1..self.entries {
            at = self.after(at);
            let Some(entry) = Some(self.get(at)).filter(|&entry| entry != VACANT) else { break };
            if at.wrapping_sub(self.home(entry)) >= at.wrapping_sub(hole) {
                self.set(hole, entry);
                hole = at;
            }
        }
        self.set(hole, VACANT);
        true
    }

    fn set(&mut self, at: usize, entry: Entry) {
        let stored = self.table.iter_mut().skip(at * self.width).take(self.width);
        stored.zip(entry).for_each(|(stored, part)| *stored = part);
    }
}
