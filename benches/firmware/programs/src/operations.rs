//! Calls the public operations of both libraries on input that the compiler cannot see, and reports the stack that
//! each takes. What the linker keeps of this program is what a user's firmware may need.

use core::{hint::black_box, ops::ControlFlow};

use bvh_cli::suite::board::Board;
use bvh_core::{
    Aabb, Mesh, MeshTree, MeshView, Meter, Ray, Scalar, Tree,
    build::BuildOptions,
    image::{self, Aligned, ByteOrder},
    mesh,
    storage::Storage,
    tree,
};

use crate::machine::{Machine, report};

/// The vertices along a side of the mesh.
const SIDE: usize = 9;
const TRIANGLES: usize = 2 * (SIDE - 1) * (SIDE - 1);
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

/// Makes the program for a scalar. A `static` cannot be generic, so this is a macro.
#[macro_export]
macro_rules! operations {
    ($scalar:ty) => {
        fn run(machine: &mut $crate::machine::Machine) -> Option<()> {
            use bvh_core::inline_tree;
            use $crate::{arena, operations};

            type Small = inline_tree!(16, $scalar);
            type Large = inline_tree!(4096, $scalar);
            operations::with_capacity(machine, "small tree", arena!(Small = Small::new()))?;
            operations::with_capacity(machine, "large tree", arena!(Large = Large::new()))?;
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

/// Calls everything.
pub fn run<S: Scalar>(machine: &mut Machine) -> Option<()> {
    meshes::<S>(machine)?;
    let memory = arena!([u8; tree::bytes(BOXES)] = [0; _]);
    trees::<S>(machine, &mut Tree::lent(memory, black_box(BOXES)).ok()?)
}

fn meshes<S: Scalar>(machine: &mut Machine) -> Option<()> {
    let vertices: [_; SIDE * SIDE] = core::array::from_fn(|at| point::<S>([at % SIDE, at % 4, at / SIDE]));
    let triangles: [_; TRIANGLES] = core::array::from_fn(|at| {
        let corner = at / 2 + at / 2 / (SIDE - 1);
        [corner + 1, corner + SIDE, corner + at % 2 * (SIDE + 1)].map(|index| index as u16)
    });
    let mesh = Mesh::new(black_box(&vertices[..]), black_box(&triangles[..])).ok()?;
    let (storage, scratch) = (arena!([u8; 32 << 10] = [0; _]), arena!([u8; 64 << 10] = [0; _]));
    let (mut tree, options) = (MeshTree::lent(black_box(storage)), black_box(BuildOptions::FAST_TRACE));
    black_box((mesh::bytes(mesh.len(), &options), mesh::scratch_bytes(mesh.len(), &options)));
    measure(machine, "edit mesh build", || tree.build(&mesh, &options, black_box(scratch)))?.ok()?;
    let view = tree.view(&mesh).ok()?;

    let flash = &mut arena!(Aligned<[u8; 32 << 10]> = Aligned([0; _])).0;
    let len = measure(machine, "edit bake", || image::bake(&view, black_box(ByteOrder::Big), flash))?.ok()?;
    let flash = flash.get_mut(..len)?;
    image::set_byte_order(flash, black_box(ByteOrder::NATIVE)).ok()?;
    let view = measure(machine, "edit load", || image::load::<S>(flash))?.ok()?;
    mesh_queries(machine, &view)
}

fn mesh_queries<S: Scalar>(machine: &mut Machine, view: &MeshView<'_, S>) -> Option<()> {
    let ray = ray();
    black_box(measure(machine, "query closest hit", || view.closest_hit(&ray))??.normal());
    measure(machine, "query any hit", || view.any_hit(&ray))?;
    let metered = |meter: &Meter| (view.metered(meter).closest_hit(&ray), view.metered(meter).any_hit(&ray));
    measure(machine, "query with a budget", || Meter::limit(black_box(99), metered))?.ok()?;
    measure(machine, "query every triangle", || view.for_each_triangle(|_, corners| _ = go_on(corners)))
}

fn trees<S: Scalar>(machine: &mut Machine, tree: &mut Tree<impl Storage, S>) -> Option<()> {
    let boxes: [_; BOXES] = core::array::from_fn(cube::<S>);
    let (bounds, ray) = (cube(21), ray());
    measure(machine, "edit tree build", || tree.build(black_box(&boxes)))?.ok()?;
    let handle = tree.view().item_at(black_box(5))?.handle;
    measure(machine, "edit remove", || tree.remove(handle))?.ok()?;
    let handle = measure(machine, "edit insert", || tree.insert(&bounds, 5))?.ok()?;
    measure(machine, "edit update", || tree.update(handle, &cube(63)))?.ok()?;
    measure(machine, "edit refit", || tree.refit(black_box(&boxes)))?.ok()?;
    measure(machine, "edit refit moved", || tree.refit_moved(black_box(&[(handle, bounds)])))?.ok()?;
    measure(machine, "edit rebuild", || tree.rebuild())?;
    measure(machine, "edit compact", || tree.compact())?;
    measure(machine, "edit validate", || tree.validate())?.ok()?;

    let view = black_box(tree.view());
    measure(machine, "query get", || view.get(handle))?.ok()?;
    measure(machine, "query overlapping boxes", || view.overlapping(&bounds, |item| go_on(item)))?;
    measure(machine, "query along a ray", || view.along_ray(&ray, |item| go_on(item)))?;
    measure(machine, "query closest box", || view.closest_hit_with(&ray, |_, _| black_box(Some(S::ONE))))?;
    measure(machine, "query pairs", || view.pairs(|a, b| go_on((a, b))))?;
    measure(machine, "query pairs of two", || view.pairs_with(black_box(&view), |a, b| go_on((a, b))))?;
    measure(machine, "edit clear", || tree.clear())
}

/// The same edits, whatever the capacity.
pub fn with_capacity<S: Scalar>(
    machine: &mut Machine,
    name: &str,
    tree: &mut Tree<impl Storage, S>,
) -> Option<()> {
    let edits = || {
        for number in 0..black_box(15) {
            let handle = tree.insert(&cube(number), 0).ok()?;
            tree.update(handle, &cube(63 - number)).ok()?;
        }
        tree.rebuild();
        Some(tree.view().pairs(|a, b| go_on((a, b))))
    };
    measure(machine, name, edits)?.map(drop)
}
