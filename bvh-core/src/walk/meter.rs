//! Counting a query's work, and putting a limit on it.

use core::{cell::Cell, fmt};

/// Counts a query's steps: `()`, which costs nothing, or a `&`[`Meter`].
pub trait StepCounter: Copy {
    /// Whether it may count at all.
    const COUNTS: bool = true;

    /// Called before a node is tested; `false` ends the query.
    fn node(self) -> bool;
    /// Called before a leaf's `count` items are tested; `false` ends the query.
    fn items(self, count: usize) -> bool;
    /// The meter, if there is one, so that a query need be compiled only once for both.
    #[inline(always)]
    fn meter(&self) -> Option<&Meter> {
        None
    }
}

impl StepCounter for () {
    const COUNTS: bool = false;

    #[inline(always)]
    fn node(self) -> bool {
        true
    }

    #[inline(always)]
    fn items(self, _: usize) -> bool {
        true
    }
}

/// The work that queries did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Visits {
    /// Nodes tested.
    pub nodes: u64,
    /// Leaves reached.
    pub leaves: u64,
    /// Triangles or boxes tested.
    pub items: u64,
}

/// The budget was spent before the queries were done, so they have no answer. This is not a miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RanOut;

impl fmt::Display for RanOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the work budget ran out")
    }
}

impl core::error::Error for RanOut {}

/// Counts or limits the work of the queries on any view that is `metered` with it.
#[derive(Debug)]
pub struct Meter {
    visits: Cell<Visits>,
    budget: u64,
}

impl Meter {
    /// Runs `queries` and says what work they did.
    pub fn count<T>(queries: impl FnOnce(&Self) -> T) -> (T, Visits) {
        let meter = Self { visits: Cell::default(), budget: u64::MAX };
        (queries(&meter), meter.visits.get())
    }

    /// Runs `queries`, letting them test at most `budget` nodes and items in all.
    ///
    /// # Errors
    /// [`RanOut`] if that was not enough.
    pub fn limit<T>(budget: u32, queries: impl FnOnce(&Self) -> T) -> Result<T, RanOut> {
        let meter = Self { visits: Cell::default(), budget: budget.into() };
        let answer = queries(&meter);
        if meter.add(Visits::default()) { Ok(answer) } else { Err(RanOut) }
    }

    #[inline(always)]
    fn add(&self, more: Visits) -> bool {
        let Visits { nodes, leaves, items } = self.visits.get();
        let total =
            Visits { nodes: nodes + more.nodes, leaves: leaves + more.leaves, items: items + more.items };
        self.visits.set(total);
        total.nodes + total.items <= self.budget
    }
}

impl StepCounter for &Meter {
    #[inline(always)]
    fn node(self) -> bool {
        self.add(Visits { nodes: 1, leaves: 0, items: 0 })
    }

    #[inline(always)]
    fn items(self, count: usize) -> bool {
        self.add(Visits { nodes: 0, leaves: 1, items: count as u64 })
    }

    #[inline(always)]
    fn meter(&self) -> Option<&Meter> {
        Some(self)
    }
}

impl StepCounter for Option<&Meter> {
    #[inline(always)]
    fn node(self) -> bool {
        self.is_none_or(StepCounter::node)
    }

    #[inline(always)]
    fn items(self, count: usize) -> bool {
        self.is_none_or(|meter| meter.items(count))
    }

    #[inline(always)]
    fn meter(&self) -> Option<&Meter> {
        *self
    }
}
