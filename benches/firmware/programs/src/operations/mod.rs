//! Calls the public operations of both libraries on input that the compiler cannot see, and reports the stack that
//! each takes. What the linker keeps of this program is what a user's firmware may need.

mod bodies;
mod floats;
mod meshes;
mod trees;

use core::{hint::black_box, ops::ControlFlow};

use bvh_core::{Aabb, Ray, Scalar, Tree, storage::Storage};
use bvh_physics::{Body, BroadPhase};
use bvh_suite::board::Board;

pub use self::floats::run as floats;
use crate::machine::{Machine, report};

const BOXES: usize = 64;

/// A `static` of its own for each use.
#[macro_export]
macro_rules! arena {
    ($type:ty = $value:expr) => {{
        static mut ARENA: $type = $value;
        // SAFETY: each use runs once, so this is the only reference.
        unsafe { &mut *core::hint::black_box(&raw mut ARENA) }
    }};
}

/// Makes the program for a scalar, with any operations that only it has. A `static` cannot be generic, so this is
/// a macro.
#[macro_export]
macro_rules! operations {
    ($scalar:ty $(, $more:path)?) => {
        fn run(machine: &mut $crate::machine::Machine) -> Option<()> {
            use $crate::{arena, operations};

            macro_rules! with_capacity {
                ($name:literal, $capacity:literal) => {{
                    type Tree = bvh_core::inline_tree!($capacity, $scalar);
                    type Phase = bvh_physics::inline_broad_phase!($capacity, 4 * $capacity, $scalar);
                    let (tree, phase) = (arena!(Tree = Tree::new()), arena!(Phase = Phase::new()));
                    operations::with_capacity(machine, $name, tree, phase)
                }};
            }
            with_capacity!("small arenas", 16)?;
            with_capacity!("large arenas", 4096)?;
            $($more(machine)?;)?
            operations::run::<$scalar>(machine)
        }

        $crate::main!(run);
    };
}

/// Calls `operation`, and reports its stack under a name whose first word says which limit holds.
fn measure<T>(machine: &mut Machine, name: &str, mut operation: impl FnMut() -> T) -> Option<T> {
    let mut result = None;
    report(name, machine.stack_bytes(&mut || result = Some(operation()))?);
    black_box(result)
}

fn go_on<T>(found: T) -> ControlFlow<()> {
    black_box(found);
    black_box(ControlFlow::Continue(()))
}

/// A point with whole coordinates, made with no float operation.
fn point<S: Scalar>(coordinates: [usize; 3]) -> [S; 3] {
    black_box(coordinates).map(|count| (0..count).fold(S::ZERO, |sum, _| sum.saturating_add(S::ONE)))
}

fn ray<S: Scalar>() -> Ray<S> {
    black_box(Ray::new(point([0, 1, 1]), point([7, 0, 5])))
}

fn cube<S: Scalar>(number: usize) -> Aabb<S> {
    let corner = [number % 4, number / 4 % 4, number / 16];
    Aabb::new(point(corner), point(corner.map(|at| at + 1)))
}

/// Calls everything that both scalars have.
pub fn run<S: Scalar>(machine: &mut Machine) -> Option<()> {
    meshes::run::<S>(machine)?;
    trees::run::<S>(machine)?;
    bodies::run::<S>(machine)
}

/// The same edits, whatever the capacity.
pub fn with_capacity<S: Scalar>(
    machine: &mut Machine,
    name: &str,
    tree: &mut Tree<impl Storage, S>,
    phase: &mut BroadPhase<impl Storage, S>,
) -> Option<()> {
    let edits = || {
        for number in 0..black_box(15) {
            let handle = tree.insert(&cube(number), 0).ok()?;
            tree.update(handle, &cube(63 - number)).ok()?;
            phase.insert(&Body::new(cube(number), 0)).ok()?;
        }
        tree.rebuild();
        phase.update(|event| _ = go_on(event));
        Some(tree.view().pairs(|a, b| go_on((a, b))))
    };
    measure(machine, name, edits)?.map(drop)
}
