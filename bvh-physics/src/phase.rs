//! The broad phase over its storage.

use core::marker::PhantomData;

use bvh_core::{
    Aabb, Error, Flaw, Scalar,
    storage::{ALIGN, Inline, Lent, Storage, aligned},
};
use bytemuck::must_cast;

use crate::{
    arena::{Arena, Bodies, Contents, MAX_BODIES, State, bytes, signature},
    body::{Body, Change, Event, Filter, Handle, Kind, Pairing},
    bounds::{Bounds, Xyz},
    edit,
    index::Meeting,
    validate::{is_signed, validate},
    veto::TooManyVetoes,
    view::View,
};

/// The type of a [`BroadPhase`] with inline storage for a number of bodies and pairs, and optionally a scalar.
#[macro_export]
macro_rules! inline_broad_phase {
    ($bodies:expr, $pairs:expr) => { $crate::inline_broad_phase!($bodies, $pairs, f32) };
    ($bodies:expr, $pairs:expr, $scalar:ty) => {
        $crate::BroadPhase<
            $crate::storage::Inline<{ $bodies }, { $crate::bytes($bodies, $pairs) - $crate::storage::ALIGN }>,
            $scalar,
        >
    };
}

/// Bodies, and the pairs of them whose boxes overlap.
///
/// Edits take constant time. [`Self::update`] does the work, and tells which pairs began and ended.
#[derive(Clone)]
pub struct BroadPhase<M, S = f32> {
    storage: M,
    scalar: PhantomData<S>,
}

impl<const BODIES: usize, const BYTES: usize, S> BroadPhase<Inline<BODIES, BYTES>, S> {
    /// An empty broad phase, all zeros. [`inline_broad_phase!`] names its type.
    #[allow(clippy::new_without_default, reason = "`Default` would invite passing an arena by value")]
    pub const fn new() -> Self {
        const {
            assert!(
                BODIES <= MAX_BODIES && BYTES + ALIGN >= bytes(BODIES, 0),
                "too few bytes for so many bodies"
            )
        }
        Self { storage: Inline::EMPTY, scalar: PhantomData }
    }
}

impl<'a, S> BroadPhase<Lent<'a>, S> {
    /// An empty broad phase in `memory`, which [`bytes`] sizes.
    ///
    /// # Errors
    /// [`Error::StorageTooSmall`], or [`Error::Full`] beyond [`MAX_BODIES`].
    pub fn lent(memory: &'a mut [u8], bodies: usize, pairs: usize) -> Result<Self, Error> {
        if bodies > MAX_BODIES {
            return Err(Error::Full { capacity: MAX_BODIES });
        }
        let needed = bytes(bodies, pairs);
        let memory = memory.get_mut(..needed).and_then(|memory| aligned(memory).get_mut(..needed - ALIGN));
        Ok(Self {
            storage: Lent::new(memory.ok_or(Error::StorageTooSmall { needed })?, bodies),
            scalar: PhantomData,
        })
    }
}

#[cfg(feature = "alloc")]
impl<S> BroadPhase<bvh_core::storage::Heap, S> {
    /// An empty broad phase on the heap, for `bodies` or [`MAX_BODIES`] if that is less. See [`bytes`] for `pairs`.
    pub fn with_capacity(bodies: usize, pairs: usize) -> Self {
        let storage = bvh_core::storage::Heap::new(bytes(bodies, pairs) - ALIGN, bodies.min(MAX_BODIES));
        Self { storage, scalar: PhantomData }
    }
}

impl<M: Storage, S: Scalar> BroadPhase<M, S> {
    /// The most bodies that fit.
    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    /// The number of bodies.
    pub fn len(&self) -> usize {
        self.contents().map_or(0, |contents| contents.state.bodies as usize)
    }

    /// Whether there are no bodies.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a body.
    ///
    /// # Errors
    /// [`Error::Full`], or [`Error::InvalidBox`] naming its value.
    #[inline]
    pub fn insert(&mut self, body: &Body<S>) -> Result<Handle, Error> {
        self.bodies()?.insert(body)
    }

    /// Adds all of `bodies` or none, and writes their handles to the front of `handles`.
    ///
    /// # Errors
    /// [`Error::Full`], [`Error::OutputTooShort`] or [`Error::InvalidBox`].
    pub fn insert_all(&mut self, bodies: &[Body<S>], handles: &mut [Handle]) -> Result<(), Error> {
        if bodies.len() > self.capacity().saturating_sub(self.len()) {
            return Err(Error::Full { capacity: self.capacity() });
        }
        let handles =
            handles.get_mut(..bodies.len()).ok_or(Error::OutputTooShort { needed: bodies.len() })?;
        if let Some(body) = bodies.iter().find(|body| !body.bounds.is_valid()) {
            return Err(Error::InvalidBox { item: body.value });
        }
        let mut slots = self.bodies()?;
        bodies.iter().zip(handles).try_for_each(|(body, handle)| slots.insert(body).map(|new| *handle = new))
    }

    /// Takes a body out, and gives its value. Its pairs end at the next update, and its room is free at once.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    #[inline]
    pub fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        self.bodies()?.remove(handle)
    }

    /// Moves or teleports a body, which wakes it. The box that it already has changes nothing.
    ///
    /// # Errors
    /// [`Error::StaleHandle`], or [`Error::InvalidBox`] naming the body's value.
    #[inline]
    pub fn set_bounds(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        let (capacity, bounds) = (self.capacity(), Bounds::of(bounds));
        match edit::nudge(self.storage.bytes_mut(), capacity, handle, &bounds) {
            Some(()) => Ok(()),
            None => self.set_any_bounds(handle, bounds.min, bounds.max),
        }
    }

    #[inline(never)]
    fn set_any_bounds(&mut self, handle: Handle, min: Xyz<S>, max: Xyz<S>) -> Result<(), Error> {
        self.bodies()?.set_bounds(handle, &Bounds { min, max })
    }

    /// Gives a fast body the box that `bounds` sweeps over `displacement`, so that it pairs with all on its way.
    ///
    /// # Errors
    /// As [`Self::set_bounds`].
    pub fn set_swept(
        &mut self,
        handle: Handle,
        bounds: &Aabb<S>,
        displacement: impl Into<[S; 3]>,
    ) -> Result<(), Error> {
        let (start, by) = (Bounds::of(bounds), Xyz::new(displacement.into()));
        let end = Bounds { min: start.min.plus(by), max: start.max.plus(by) }.to_aabb();
        let swept = if bounds.is_valid() && end.is_valid() { bounds.union(&end) } else { Aabb::empty() };
        self.set_bounds(handle, &swept)
    }

    /// Changes what a body pairs with. The veto is asked again about all of its pairs, even if the filter is the
    /// same, so call this when a joint is made or broken.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn set_filter(&mut self, handle: Handle, filter: Filter) -> Result<(), Error> {
        self.bodies()?.set_filter(handle, filter)
    }

    /// Makes a body dynamic, static or asleep.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn set_kind(&mut self, handle: Handle, kind: Kind) -> Result<(), Error> {
        self.bodies()?.set_kind(handle, kind)
    }

    /// Subtracts `origin` from every box. A pair that the rounding makes or breaks is reported as after any move.
    ///
    /// # Errors
    /// [`Error::InvalidBox`] naming a body that would leave the scalar's range.
    pub fn shift_origin(&mut self, origin: impl Into<[S; 3]>) -> Result<(), Error> {
        self.bodies()?.shift_origin(origin.into())
    }

    /// Widens every box that is given from now on by `margin` on each side, so that bodies pair when they are
    /// twice that apart. The default is zero.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] if it is negative or not finite.
    pub fn set_margin(&mut self, margin: S) -> Result<(), Error> {
        if !(S::ZERO <= margin && margin <= S::MAX) {
            return Err(Error::InvalidShape);
        }
        let signature = signature::<S>(self.capacity());
        self.configure(|state| (state.margin, state.signature) = (must_cast(margin), signature));
        Ok(())
    }

    /// Chooses how the boxes that are given from now on are stored.
    pub fn set_pairing(&mut self, pairing: Pairing) {
        self.configure(|state| state.is_loose = u8::from(pairing == Pairing::Candidates));
    }

    /// Limits the bodies that one update handles only to keep later ones fast. Events do not depend on it, but
    /// their order does. The default is `u32::MAX`.
    pub fn set_upkeep_budget(&mut self, bodies: u32) {
        self.configure(|state| state.upkeep.inverted_budget = !bodies);
    }

    /// Hands `report` each pair that has begun or ended since the last update.
    ///
    /// Every end follows a begin. Where a body was removed and another inserted with the same value, the first's
    /// ends come before the second's begins.
    #[inline]
    pub fn update(&mut self, report: impl FnMut(Event)) {
        // With no veto it cannot fail.
        _ = self.update_asking(|_| false, report);
    }

    /// [Updates](Self::update), but first asks `veto` about the values of each pair that would begin. A vetoed
    /// pair has no events and is not listed for as long as it overlaps; see [`Self::set_filter`] to ask again.
    ///
    /// From the first call on, part of the room for pairs is kept for vetoes.
    ///
    /// # Errors
    /// [`TooManyVetoes`] if more are vetoed at a time than the `pairs` that the storage was sized for.
    pub fn update_with(
        &mut self,
        veto: impl FnMut([u32; 2]) -> bool,
        report: impl FnMut(Event),
    ) -> Result<(), TooManyVetoes> {
        self.make_room_for_vetoes();
        self.update_asking(veto, report)
    }

    #[inline(never)]
    fn make_room_for_vetoes(&mut self) -> Option<()> {
        let capacity = self.capacity();
        Arena::<S>::cut(self.storage.bytes_mut(), capacity)?.1.claim().then_some(())?;
        let (mut arena, mut vetoes) = Arena::<S>::cut(self.storage.bytes_mut(), capacity)?;
        vetoes.clear();
        arena.bodies.forget_cache();
        Some(())
    }

    #[inline(always)]
    fn update_asking(
        &mut self,
        mut veto: impl FnMut([u32; 2]) -> bool,
        mut report: impl FnMut(Event),
    ) -> Result<(), TooManyVetoes> {
        let capacity = self.capacity();
        let Some((mut arena, mut vetoes)) = Arena::<S>::cut(self.storage.bytes_mut(), capacity) else {
            return Ok(());
        };
        let (mut overridden, mut most) = (0, 0);
        arena.update(&mut |batch| {
            for pair in batch {
                let was_told = pair.was_pair & !vetoes.remove(pair.slots);
                let mut is_told = pair.is_pair && !veto(pair.values);
                if pair.is_pair && !is_told && !vetoes.insert(pair.slots) {
                    (is_told, overridden) = (true, overridden + 1);
                    most = most.max(vetoes.len().saturating_add(overridden));
                }
                if was_told != is_told {
                    report(Event {
                        change: if is_told { Change::Begin } else { Change::End },
                        values: pair.values,
                    });
                }
            }
        });
        let needed = most.max(vetoes.len().saturating_add(overridden));
        if overridden == 0 { Ok(()) } else { Err(TooManyVetoes { needed }) }
    }

    /// Hands `visit` the values of each pair that has begun and not ended. Edits since the last update do not
    /// count. It searches afresh, and changes nothing.
    pub fn pairs(&mut self, mut visit: impl FnMut([u32; 2])) {
        let capacity = self.capacity();
        let Some((mut arena, vetoes)) = Arena::<S>::cut(self.storage.bytes_mut(), capacity) else { return };
        let past = arena.bodies.past();
        arena.index.mark_all();
        arena.index.search(Meeting::All, &mut |pairs| {
            for &[a, b] in pairs {
                if let Some(values) = past.pair::<S>(a, b).filter(|_| !vetoes.contains([a, b])) {
                    visit(values);
                }
            }
        });
    }

    /// The bodies, borrowed for queries, which see every edit at once.
    #[inline]
    pub fn view(&self) -> View<'_, S> {
        View::new(self.contents())
    }

    /// The whole state, edits since the last update included, in the target's byte order.
    pub fn snapshot(&self) -> &[u8] {
        self.storage.bytes()
    }

    /// Goes back to a [snapshot](Self::snapshot) of a broad phase with the same capacities and scalar. Handles
    /// are valid again as they were then.
    ///
    /// It [validates](Self::validate) the snapshot first, where that lies. One that does not start at a multiple of
    /// eight bytes can only be checked once it has been copied, so if that is damaged, the broad phase is left empty.
    ///
    /// # Errors
    /// [`Error::InvalidSnapshot`] if it is of another capacity, scalar or byte order, or breaks a rule.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        let (capacity, is_aligned) = (self.capacity(), snapshot.as_ptr().addr().is_multiple_of(8));
        if snapshot.len() != self.snapshot().len()
            || !is_signed::<S>(snapshot, capacity)
            || (is_aligned && validate::<S>(snapshot, capacity).is_err())
        {
            return Err(Error::InvalidSnapshot);
        }
        self.storage.bytes_mut().iter_mut().zip(snapshot).for_each(|(byte, saved)| *byte = *saved);
        if !is_aligned && self.validate().is_err() {
            self.storage.bytes_mut().fill(0);
            return Err(Error::InvalidSnapshot);
        }
        Ok(())
    }

    /// Checks that the index is sound and holds each body once, in a box that encloses it. It takes linear time.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        validate::<S>(self.storage.bytes(), self.capacity())
    }

    #[inline(always)]
    fn contents(&self) -> Option<Contents<'_, S>> {
        Contents::cut(self.storage.bytes(), self.capacity())
    }

    /// Every constructor makes sure of the bytes, so this never fails.
    #[inline(always)]
    fn bodies(&mut self) -> Result<Bodies<'_>, Error> {
        let capacity = self.capacity();
        Bodies::cut(self.storage.bytes_mut(), capacity).ok_or(Error::Full { capacity: 0 })
    }

    fn configure(&mut self, change: impl FnOnce(&mut State)) {
        if let Ok(bodies) = self.bodies() {
            change(bodies.state);
        }
    }
}
