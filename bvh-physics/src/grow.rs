//! Moving a broad phase to storage of another size.

use alloc::vec::Vec;

use bvh_core::{
    Error, Scalar,
    storage::{ALIGN, Storage, copy, next_capacity},
};

use crate::{
    arena::{
        Arena, Contents, MAX_BODIES, MAX_PAIRS, Pair, State, bytes, pair_capacity, signature, signed_capacity,
    },
    body::Event,
    events::{self, erased, make_room_for_vetoes},
    invariant::{Checked, assert_done, asserted},
    update::CacheUse,
    validate,
    veto::TooManyVetoes,
};

/// Makes room for so many `bodies` and `pairs` in all. A capacity that has to grow at least doubles. Then adds the `spilled`
/// vetoes.
#[cold]
pub(crate) fn reserve<S: Scalar>(
    storage: &mut impl Storage,
    bodies: usize,
    pairs: usize,
    spilled: &[Pair],
) -> Result<(), Error> {
    let enough = |has, wanted, limit| if wanted > has { next_capacity(has, wanted, limit) } else { Ok(has) };
    let has = (storage.capacity(), pair_capacity(storage.bytes().len(), storage.capacity()));
    let (bodies, pairs) = (enough(has.0, bodies, MAX_BODIES)?, enough(has.1, pairs, MAX_PAIRS)?);
    if (bodies, pairs) != has
        && let Some(old) = asserted(storage.enlarge(bytes(bodies, pairs) - ALIGN, bodies))
    {
        assert_done(copy_to_larger::<S>(old.bytes(), has.0, storage.bytes_mut(), bodies, spilled));
    }
    Ok(())
}

/// [`events::update`], and then more room for pairs if the cache or the table of vetoes has overflowed.
#[inline]
pub(crate) fn update<S: Scalar>(
    storage: &mut impl Storage,
    veto: impl FnMut([u32; 2]) -> bool,
    report: impl FnMut(Event),
) -> Result<(), TooManyVetoes> {
    let (capacity, mut spilled) = (storage.capacity(), Vec::new());
    let pairs = pair_capacity(storage.bytes().len(), capacity);
    let spill = |pair| {
        let fits = pairs + spilled.len() < MAX_PAIRS;
        spilled.extend(fits.then_some(pair));
        fits
    };
    let (outcome, cache_use) =
        events::update::<S>(storage.bytes_mut(), capacity, erased!(veto), erased!(spill), erased!(report));
    if cache_use == CacheUse::Overflowed || !spilled.is_empty() {
        // A cache with no room for pairs still holds two for each body.
        let wanted = pairs + spilled.len().max(if cache_use == CacheUse::Fits { 0 } else { 2 * capacity });
        assert_done(reserve::<S>(storage, capacity, wanted.min(MAX_PAIRS), &spilled).ok());
    }
    outcome
}

/// Whether `snapshot` claims the capacities that `storage` has.
#[inline]
pub(crate) fn is_same_size(storage: &impl Storage, snapshot: &[u8]) -> bool {
    snapshot.len() == storage.bytes().len() && capacity_of(snapshot) == storage.capacity()
}

/// Growth signs the state, so a snapshot with no signature has never grown, and has no capacity.
#[inline]
fn capacity_of(snapshot: &[u8]) -> usize {
    State::read(snapshot).map_or(0, |state| signed_capacity(state.signature))
}

/// Takes on the size of `snapshot` and restores it, so that what follows is just as it was the first time.
#[cold]
pub(crate) fn restore<S: Scalar>(storage: &mut impl Storage, snapshot: &[u8]) -> Result<(), Error> {
    let capacity = capacity_of(snapshot);
    if capacity > MAX_BODIES
        || bytes(capacity, pair_capacity(snapshot.len(), capacity)) - ALIGN != snapshot.len()
    {
        return Err(Error::InvalidSnapshot);
    }
    let old = asserted(storage.enlarge(snapshot.len(), capacity)).ok_or(Error::InvalidSnapshot)?;
    validate::restore::<S>(storage.bytes_mut(), capacity, snapshot).inspect_err(|_| *storage = old)
}

/// `memory` is all zeros, and has no less room for bodies or pairs than `old`.
#[inline(never)]
pub(crate) fn copy_to_larger<S: Scalar>(
    old: &[u8],
    old_capacity: usize,
    memory: &mut [u8],
    capacity: usize,
    spilled: &[Pair],
) -> Checked {
    let old = Contents::<S>::from_bytes(old, old_capacity)?;
    let (old_cache, old_vetoes) = old.pairs()?;
    if old.state.vetoes.has_table() {
        make_room_for_vetoes::<S>(memory, capacity);
    }
    let (Arena { mut bodies, mut index, cache }, mut vetoes) = Arena::<S>::from_bytes(memory, capacity)?;
    // The table's size and its entries' width have changed, so each is hashed again. Only a damaged one can have too many.
    for pair in old_vetoes.pairs().chain(spilled.iter().copied()) {
        let _fits = vetoes.insert(pair);
    }
    *bodies.state =
        State { vetoes: vetoes.count, signature: signature::<S>(capacity), margin_halvings: 0, ..*old.state };
    copy(old.records, bodies.records);
    copy(old.fat_boxes, bodies.fat_boxes);
    copy(old.old_attributes, bodies.old_attributes);
    copy(old.pending, bodies.pending);
    copy(old_cache, cache);
    // Wider vetoes may leave the cache less room than it had.
    if old_cache.len() > cache.len() {
        bodies.forget_cache();
    }
    index.copy_from(&old.index)
}
