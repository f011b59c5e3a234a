//! The pairs that the caller has vetoed and that still overlap, so that their ends go unreported too.

/// A hash set with linear probing. An entry is two slots, the lower first, so zeros are no entry.
pub(crate) struct Vetoes<'a> {
    pub(crate) len: &'a mut u32,
    pub(crate) table: &'a mut [[u32; 2]],
}

const VACANT: [u32; 2] = [0; 2];

impl Vetoes<'_> {
    #[inline(always)]
    fn home(&self, [a, b]: [u32; 2]) -> usize {
        let hash = (a.wrapping_mul(0x85eb_ca6b).rotate_left(15) ^ b).wrapping_mul(0x9e37_79b9);
        ((u64::from(hash) * self.table.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 < self.table.len() { at + 1 } else { 0 }
    }

    /// The pair's entry, and where that is or would go.
    fn find(&self, [a, b]: [u32; 2]) -> Option<([u32; 2], usize)> {
        let entry = [a.min(b), a.max(b)];
        let mut at = self.home(entry);
        for _ in 0..self.table.len() {
            if [entry, VACANT].contains(self.table.get(at)?) {
                return Some((entry, at));
            }
            at = self.after(at);
        }
        None
    }

    #[inline(always)]
    pub(crate) fn contains(&self, pair: [u32; 2]) -> bool {
        *self.len != 0 && self.find(pair).is_some_and(|(entry, at)| self.table.get(at) == Some(&entry))
    }

    /// Adds a pair that is not there; false if there is no room.
    pub(crate) fn insert(&mut self, pair: [u32; 2]) -> bool {
        let has_room = (*self.len as usize) < self.table.len() - self.table.len() / 8;
        let Some((entry, at)) = self.find(pair).filter(|_| has_room) else { return false };
        *self.len += 1;
        self.table.get_mut(at).map(|vacancy| *vacancy = entry).is_some()
    }

    /// Whether the pair was there.
    #[inline(always)]
    pub(crate) fn remove(&mut self, pair: [u32; 2]) -> bool {
        *self.len != 0 && self.take_out(pair).is_some()
    }

    /// Closes the gap with the later entries that may move back to it.
    fn take_out(&mut self, pair: [u32; 2]) -> Option<()> {
        let (entry, mut gap) = self.find(pair)?;
        *self.table.get_mut(gap).filter(|found| **found == entry)? = VACANT;
        *self.len -= 1;
        let mut at = gap;
        for _ in 0..self.table.len() {
            at = self.after(at);
            let Some(&entry) = self.table.get(at).filter(|&&entry| entry != VACANT) else { break };
            if at.wrapping_sub(self.home(entry)) >= at.wrapping_sub(gap) {
                *self.table.get_mut(gap)? = core::mem::replace(self.table.get_mut(at)?, VACANT);
                gap = at;
            }
        }
        Some(())
    }
}
