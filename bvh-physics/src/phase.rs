//! The broad phase over its storage.

use core::{fmt, marker::PhantomData};

#[cfg(feature = "alloc")]
use bvh_core::storage::Heap;
use bvh_core::{
    Aabb, Error, Flaw, Scalar,
    storage::{ALIGN, Growth, Inline, Lent, Storage, aligned},
};
use bytemuck::must_cast;

#[cfg(feature = "alloc")]
use crate::grow;
use crate::{
    arena::{Bodies, MAX_BODIES, State, bytes, pair_capacity, signature},
    body::{Body, Event, Filter, Handle, Kind, Pairing},
    edit,
    events::{self, Flow, erased},
    invariant::{assert_done, asserted},
    validate::{self, is_margin},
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

impl<const BODIES: usize, const BYTES: usize, S> Default for BroadPhase<Inline<BODIES, BYTES>, S> {
    fn default() -> Self {
        Self::new()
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
impl<S> BroadPhase<Heap, S> {
    /// An empty broad phase on the heap, for `bodies` or [`MAX_BODIES`] if that is less. See [`bytes`] for `pairs`. It grows
    /// only by [`Self::reserve`], whereas the [default](Self::default) one grows by itself.
    pub fn with_capacity(bodies: usize, pairs: usize) -> Self {
        Self { storage: Heap::new(bytes(bodies, pairs) - ALIGN, bodies.min(MAX_BODIES)), scalar: PhantomData }
    }

    /// Makes room for `more_bodies` and `more_pairs` than it holds, at least doubling a capacity that must grow. It may be
    /// called at any time. Handles, pairs, vetoes, edits and settings all stay as they are.
    ///
    /// # Errors
    /// [`Error::Full`] beyond [`MAX_BODIES`] or [`MAX_PAIRS`](crate::MAX_PAIRS).
    pub fn reserve(&mut self, more_bodies: usize, more_pairs: usize) -> Result<(), Error>
    where
        S: Scalar,
    {
        // The cache may hold more than its share, in the room that packing borrows.
        let held = |state: State| (state.cached as usize).min(self.pair_capacity()).max(state.vetoes.get());
        let pairs = self.state().map_or(0, held).saturating_add(more_pairs);
        let bodies = self.len().saturating_add(more_bodies);
        grow::reserve::<S>(&mut self.storage, bodies, pairs, &[])
    }
}

#[cfg(feature = "alloc")]
impl<S> Default for BroadPhase<Heap, S> {
    /// An empty broad phase that grows by itself: for bodies as they are inserted, and for pairs and vetoes at the end of an
    /// update that had too little room.
    fn default() -> Self {
        Self { storage: Self::with_capacity(0, 0).storage.growing(), scalar: PhantomData }
    }
}

impl<M: Storage, S: Scalar> fmt::Debug for BroadPhase<M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BroadPhase")
            .field("len", &self.len())
            .field("capacity", &self.capacity())
            .field("pair_capacity", &self.pair_capacity())
            .finish_non_exhaustive()
    }
}

impl<M: Storage, S: Scalar> BroadPhase<M, S> {
    /// The most bodies that fit.
    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    /// The pairs that there is room for; see [`bytes`].
    pub fn pair_capacity(&self) -> usize {
        pair_capacity(self.storage.bytes().len(), self.capacity())
    }

    /// The number of bodies.
    pub fn len(&self) -> usize {
        self.state().map_or(0, |state| state.slots.used() as usize)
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
        if self.grows() && self.len() == self.capacity() && body.bounds.is_valid() {
            self.make_room(1)?;
        }
        self.bodies()?.insert(body)
    }

    /// Adds all of `bodies` or none, and writes their handles to the front of `handles`.
    ///
    /// # Errors
    /// [`Error::Full`], [`Error::OutputTooShort`] or [`Error::InvalidBox`].
    pub fn insert_all(&mut self, bodies: &[Body<S>], handles: &mut [Handle]) -> Result<(), Error> {
        if !self.grows() && bodies.len() > self.capacity().saturating_sub(self.len()) {
            return Err(Error::Full { capacity: self.capacity() });
        }
        let handles =
            handles.get_mut(..bodies.len()).ok_or(Error::OutputTooShort { needed: bodies.len() })?;
        if let Some(body) = bodies.iter().find(|body| !body.bounds.is_valid()) {
            return Err(Error::InvalidBox { item: body.value });
        }
        self.make_room(bodies.len())?;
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
    #[cfg_attr(precompiled, inline(never))]
    #[cfg_attr(not(precompiled), inline)]
    pub fn set_bounds(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        let capacity = self.storage.capacity();
        edit::set_bounds(self.storage.bytes_mut(), capacity, handle, bounds)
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
        self.set_bounds(handle, &edit::swept(bounds, displacement.into()))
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

    /// Sets the contact margin: every box that is given from now on is widened by `margin` on each side, so that bodies
    /// pair when they are twice that apart. The default is zero.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] if it is negative or not finite.
    pub fn set_margin(&mut self, margin: S) -> Result<(), Error> {
        if !is_margin(margin) {
            return Err(Error::InvalidShape);
        }
        let signature = signature::<S>(self.capacity());
        self.configure(|state| (state.contact_margin, state.signature) = (must_cast(margin), signature));
        Ok(())
    }

    /// Chooses how the boxes that are given from now on are stored.
    pub fn set_pairing(&mut self, pairing: Pairing) {
        self.configure(|state| state.stores_candidates = u8::from(pairing == Pairing::Candidates));
    }

    /// Limits the bodies that one update handles only to keep later ones fast. Events do not depend on it, but
    /// their order does. The default is `u32::MAX`.
    pub fn set_upkeep_budget(&mut self, bodies: u32) {
        self.configure(|state| state.inverted_budget = !bodies);
    }

    /// Hands `report` each pair that has begun or ended since the last update.
    ///
    /// Every end follows a begin. Where a body was removed and another inserted with the same value, the first's
    /// ends come before the second's begins.
    #[inline]
    pub fn update(&mut self, report: impl FnMut(Event)) {
        // With no veto it cannot fail.
        assert_done(self.update_asking(|_| false, report).ok());
    }

    /// [Updates](Self::update), but first asks `veto` about the values of each pair that would begin. A vetoed
    /// pair has no events and is not listed for as long as it overlaps; see [`Self::set_filter`] to ask again.
    ///
    /// From the first call on, part of the room for pairs is kept for vetoes.
    ///
    /// # Errors
    /// [`TooManyVetoes`] if more are vetoed at a time than the [room for pairs](Self::pair_capacity). One that grows by
    /// itself gives this only beyond [`MAX_PAIRS`](crate::MAX_PAIRS).
    pub fn update_with(
        &mut self,
        veto: impl FnMut([u32; 2]) -> bool,
        report: impl FnMut(Event),
    ) -> Result<(), TooManyVetoes> {
        let capacity = self.capacity();
        events::make_room_for_vetoes::<S>(self.storage.bytes_mut(), capacity);
        self.update_asking(veto, report)
    }

    #[inline(always)]
    fn update_asking(
        &mut self,
        veto: impl FnMut([u32; 2]) -> bool,
        report: impl FnMut(Event),
    ) -> Result<(), TooManyVetoes> {
        #[cfg(feature = "alloc")]
        if self.grows() {
            return grow::update::<S>(&mut self.storage, veto, report);
        }
        let (capacity, memory) = (self.capacity(), self.storage.bytes_mut());
        events::update::<S>(memory, capacity, erased!(veto), erased!(|_| false), erased!(report)).0
    }

    /// Hands `visit` the values of each pair that has begun and not ended. It searches afresh. Edits since the last update do
    /// not count; [`View::pairs`] sees those.
    ///
    /// `visit` may return nothing. If it returns a [`ControlFlow`](core::ops::ControlFlow), the search stops when it
    /// breaks, and gives the value that it broke with.
    pub fn pairs<F: Flow>(&self, mut visit: impl FnMut([u32; 2]) -> F) -> F::Output {
        let mut output = F::Output::default();
        let is_last = |values| visit(values).flow().map_break(|value| output = value).is_break();
        events::list_pairs::<S>(self.storage.bytes(), self.capacity(), erased!(is_last));
        output
    }

    /// The bodies, borrowed for queries, which see every edit at once.
    #[inline]
    pub fn view(&self) -> View<'_, S> {
        View::new(self.storage.bytes(), self.storage.capacity())
    }

    /// The whole state, edits since the last update included, in the target's byte order.
    pub fn snapshot(&self) -> &[u8] {
        self.storage.bytes()
    }

    /// Goes back to a [snapshot](Self::snapshot) of a broad phase with the same capacities and scalar. Handles
    /// are valid again as they were then. One that grows by itself takes on the snapshot's capacities, so it can go back to
    /// before it grew. To go back to before a `reserve` on any other, keep a clone.
    ///
    /// It [validates](Self::validate) the snapshot first, where that lies. One that does not start at a multiple of
    /// eight bytes can only be checked once it has been copied, so if that is damaged, the broad phase is left empty.
    ///
    /// # Errors
    /// [`Error::InvalidSnapshot`] if it is of another capacity, scalar or byte order, or breaks a rule.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        let capacity = self.capacity();
        #[cfg(feature = "alloc")]
        if self.grows() && !grow::is_same_size(&self.storage, snapshot) {
            return grow::restore::<S>(&mut self.storage, snapshot);
        }
        validate::restore::<S>(self.storage.bytes_mut(), capacity, snapshot)
    }

    /// Checks that the index is sound and holds each body once, in a box that encloses it, and that the lists of slots and
    /// of pairs name only slots that exist. It takes linear time.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        validate::validate::<S>(self.storage.bytes(), self.capacity())
    }

    /// Known at compile time for storage that never does, so no code for growth is linked.
    #[inline(always)]
    fn grows(&self) -> bool {
        self.storage.may_grow(Growth::Automatic)
    }

    /// Makes room for `_more` bodies, if it grows by itself.
    #[inline(always)]
    fn make_room(&mut self, _more: usize) -> Result<(), Error> {
        #[cfg(feature = "alloc")]
        if self.grows() {
            let bodies = self.len().saturating_add(_more);
            return grow::reserve::<S>(&mut self.storage, bodies, 0, &[]);
        }
        Ok(())
    }

    #[inline(always)]
    fn state(&self) -> Option<State> {
        asserted(State::read(self.storage.bytes()))
    }

    #[inline(always)]
    fn bodies(&mut self) -> Result<Bodies<'_>, Error> {
        let capacity = self.storage.capacity();
        edit::bodies(self.storage.bytes_mut(), capacity)
    }

    fn configure(&mut self, change: impl FnOnce(&mut State)) {
        if let Ok(bodies) = self.bodies() {
            change(bodies.state);
        }
    }
}
