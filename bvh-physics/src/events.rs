//! Pairs as the caller sees them: what the update finds, less what is vetoed.

use core::ops::ControlFlow;

use bvh_core::Scalar;

use crate::{
    arena::{Arena, Contents, Pair},
    body::{Change, Event},
    invariant::{Checked, assert_done, asserted},
    record::LastUpdate,
    update::CacheUse,
    veto::{TooManyVetoes, VetoCount},
};

/// Passes a closure on as `&mut dyn` in a debug profile; `precompile.rs` says why.
#[cfg(precompiled)]
macro_rules! erased {
    ($closure:expr) => {
        &mut { $closure } as &mut dyn FnMut(_) -> _
    };
}
#[cfg(not(precompiled))]
macro_rules! erased {
    ($closure:expr) => {
        $closure
    };
}
pub(crate) use erased;

/// What a closure gives to [`BroadPhase::pairs`](crate::BroadPhase::pairs): `()`, or a [`ControlFlow`] to stop early.
pub trait Flow: sealed::Sealed {
    /// What `pairs` then gives: `()`, or the value that the closure broke with, if it did.
    type Output: Default;

    /// Breaks with the output, or goes on.
    fn flow(self) -> ControlFlow<Self::Output>;
}

impl Flow for () {
    type Output = ();

    #[inline(always)]
    fn flow(self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl<B> Flow for ControlFlow<B> {
    type Output = Option<B>;

    #[inline(always)]
    fn flow(self) -> ControlFlow<Option<B>> {
        self.map_break(Some)
    }
}

/// For a closure that only panics.
impl Flow for sealed::Never {
    type Output = ();

    fn flow(self) -> ControlFlow<()> {
        self
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl Sealed for Never {}
    impl<B> Sealed for core::ops::ControlFlow<B> {}

    /// `!`, which stable Rust can name only as what a function returns.
    pub type Never = <fn() -> ! as Returns>::Output;
    pub trait Returns {
        type Output;
    }
    impl<T> Returns for fn() -> T {
        type Output = T;
    }
}

/// Gives the vetoes their share of the cache's room, unless they have it.
#[inline(never)]
pub(crate) fn make_room_for_vetoes<S: Scalar>(memory: &mut [u8], capacity: usize) {
    let mut claim = || -> Checked {
        let state = Arena::<S>::from_bytes(memory, capacity)?.0.bodies.state;
        if !state.vetoes.has_table() {
            state.vetoes = VetoCount::EMPTY_TABLE;
            let (mut arena, mut vetoes) = Arena::<S>::from_bytes(memory, capacity)?;
            vetoes.clear();
            arena.bodies.forget_cache();
        }
        Some(())
    };
    assert_done(claim());
}

/// Updates, and reports the events. A vetoed pair that the table has no room for is offered to `spill`, and is reported
/// after all if that gives false. A pair is not looked up again in the update that vetoes it.
#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline(always))]
pub(crate) fn update<S: Scalar>(
    memory: &mut [u8],
    capacity: usize,
    mut veto: impl FnMut([u32; 2]) -> bool,
    mut spill: impl FnMut(Pair) -> bool,
    mut report: impl FnMut(Event),
) -> (Result<(), TooManyVetoes>, CacheUse) {
    let Some((mut arena, mut vetoes)) = asserted(Arena::<S>::from_bytes(memory, capacity)) else {
        return (Ok(()), CacheUse::Fits);
    };
    let (mut overridden, mut max_vetoed) = (0, 0);
    let cache_use = arena.update(&mut |batch| {
        for pair in batch {
            let was_told = pair.was_pair & !vetoes.remove(pair.slots);
            let mut is_told = pair.is_pair && !veto(pair.values);
            if pair.is_pair && !is_told && !vetoes.insert(pair.slots) && !spill(pair.slots) {
                (is_told, overridden) = (true, overridden + 1);
                max_vetoed = max_vetoed.max(vetoes.len().saturating_add(overridden));
            }
            if was_told != is_told {
                report(Event {
                    change: if is_told { Change::Begin } else { Change::End },
                    values: pair.values,
                });
            }
        }
    });
    arena.bodies.state.vetoes = vetoes.count;
    let needed = max_vetoed.max(vetoes.len().saturating_add(overridden));
    (if overridden == 0 { Ok(()) } else { Err(TooManyVetoes { needed }) }, cache_use)
}

/// Hands `is_last` the values of each pair that has begun and not ended, until it gives true. The index changes only in an
/// update, so it still holds those pairs.
#[cfg_attr(precompiled, inline(never))]
pub(crate) fn list_pairs<S: Scalar>(
    memory: &[u8],
    capacity: usize,
    mut is_last: impl FnMut([u32; 2]) -> bool,
) {
    let Some(contents) = asserted(Contents::<S>::from_bytes(memory, capacity)) else { return };
    let Some((_, vetoes)) = asserted(contents.pairs()) else { return };
    let Contents { state, records, old_attributes, index, .. } = contents;
    let last_update = LastUpdate { records, old_attributes, frame: state.frame };
    let _stopped = index.pairs(&index.tree, (), |[a, b]| match last_update.pair::<S>(a, b) {
        Some(values) if !vetoes.contains([a, b]) && is_last(values) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
}
