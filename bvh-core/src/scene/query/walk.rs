//! The instances whose boxes a ray enters, about nearest first.

use fearless_simd::Simd;

use crate::{
    math::Ray,
    probe::{Key, Probes, RayProbe, Slab, flow, is_ordinary},
    simd::dispatch,
    walk::{Hierarchy, Meter},
};

pub(super) trait Walker {
    /// `visit` takes an instance's index and its key. It gives the ray's `tmax` from then on, or `None` to stop.
    fn walk(self, ray: &Ray, visit: impl FnMut(usize, Key) -> Option<f32>);
}

/// For an ordinary ray, in a tree with no instance off its grid. It is compiled into its caller.
pub(super) struct OnGrid<'a, I> {
    simd: I,
    hierarchy: &'a Hierarchy<'a>,
}

impl<'a, I: Simd> OnGrid<'a, I> {
    #[inline(always)]
    pub(super) fn new(simd: I, hierarchy: &'a Hierarchy<'a>, is_on_grid: bool, ray: &Ray) -> Option<Self> {
        (is_on_grid && is_ordinary(simd, ray)).then_some(Self { simd, hierarchy })
    }
}

impl<I: Simd> Walker for OnGrid<'_, I> {
    #[inline(always)]
    fn walk(self, ray: &Ray, mut visit: impl FnMut(usize, Key) -> Option<f32>) {
        _ = self.hierarchy.walk(
            &mut Slab::<_, false>::on(self.simd, ray),
            (),
            #[inline(always)]
            |probe, leaf, key| {
                let Some(tmax) = visit(leaf.first, key) else { return flow(Some(())) };
                probe.set_tmax(tmax);
                flow(None)
            },
        );
    }
}

/// For any ray and tree. It is compiled once.
pub(super) struct Anywhere<'a> {
    pub(super) hierarchy: &'a Hierarchy<'a>,
    pub(super) is_on_grid: bool,
    pub(super) meter: Option<&'a Meter>,
}

type Visit<'a> = &'a mut dyn FnMut(usize, Key) -> Option<f32>;

impl Walker for Anywhere<'_> {
    #[inline(always)]
    fn walk(self, ray: &Ray, mut visit: impl FnMut(usize, Key) -> Option<f32>) {
        match self.meter {
            None if self.is_on_grid => walk_on_grid(self.hierarchy, ray, &mut visit),
            meter => walk_anywhere(self.hierarchy, ray, meter, &mut visit),
        }
    }
}

fn walk_on_grid(hierarchy: &Hierarchy<'_>, ray: &Ray, visit: Visit<'_>) {
    dispatch!(
        simd => match OnGrid::new(simd, hierarchy, true, ray) {
            Some(walker) => walker.walk(ray, visit),
            None => walk_anywhere(hierarchy, ray, None, visit),
        },
        basic => walk_anywhere(hierarchy, ray, None, visit)
    );
}

fn walk_anywhere(hierarchy: &Hierarchy<'_>, ray: &Ray, meter: Option<&Meter>, visit: Visit<'_>) {
    if ray.is_valid() {
        _ = hierarchy.walk(&mut <f32 as Probes>::OpenProbe::new(ray, [0.0; 3]), meter, |probe, leaf, key| {
            flow(visit(leaf.first, key).map(|tmax| probe.shorten(tmax)).is_none().then_some(()))
        });
    }
}
