//! A tile of coherent rays takes one walk, behind a frustum: the large packets of Wald, Boulos and Shirley, "Ray Tracing Deformable
//! Scenes using Dynamic Bounding Volume Hierarchies" (2007). At a leaf, each subpacket of sixteen rays is tested against the
//! triangles that are within its own frustum.

use core::{cell::Cell, ops::ControlFlow};

use fearless_simd::prelude::*;

use super::{
    frustum::{PacketProbe, PacketSpace, SidePlanes},
    near_misses::BatchRecorder,
    subpacket::{AllWeights, SubPacket, intersect},
    tile::{SUBPACKET, SUBPACKETS, TILE, Tile, min_of_each},
};
use crate::{
    invariant::Invariant,
    math::{
        Number, Ray,
        float::{Shear, power_of_two},
    },
    mesh::{
        query::{answer::Answer, simd_leaf::load},
        view::MeshView,
    },
    simd::{each, vectorize},
    walk::StepCounter,
};

/// Work is counted in tests of a subpacket against a triangle.
const NODE_WORK: u32 = 1;
const LEAF_WORK: u32 = 3;

pub(super) enum Outcome {
    /// Answered, with so much work.
    Answered(u32),
    /// Not answered: it was taking far too long.
    Abandoned,
    /// Not answered: a ray is invalid, or the rays do not share their longest axis.
    Unsuited,
}

/// A quick look at a few directions, to spare scattered rays the setting up.
#[inline(always)]
pub(super) fn looks_coherent(rays: &[Ray; TILE]) -> bool {
    let first = rays[0].direction;
    [TILE - 1, TILE / 3, 2 * TILE / 3].into_iter().all(|other| {
        let other = rays[other].direction;
        first.dot(other) * first.dot(other).abs() > 0.8 * first.length_squared() * other.length_squared()
    })
}

/// The work that a packet may still do.
struct Budget(Cell<u32>);

impl Budget {
    #[inline(always)]
    fn add(&self, work: u32) -> bool {
        self.0.set(self.0.get().saturating_sub(work));
        self.0.get() > 0
    }
}

impl StepCounter for &Budget {
    #[inline(always)]
    fn node(self) -> bool {
        self.add(NODE_WORK)
    }

    #[inline(always)]
    fn items(self, _: usize) -> bool {
        self.add(LEAF_WORK)
    }
}

#[inline(always)]
pub(super) fn trace<I: Simd, A: Answer, const RECORDS: bool>(
    simd: I,
    view: &MeshView<'_>,
    (rays, tile): (&[Ray; TILE], &Tile<I>),
    answers: &mut [A; TILE],
    mut near_misses: BatchRecorder<'_, RECORDS>,
    (max_work, buffers): (u32, &mut AllWeights),
) -> Outcome {
    if tile.valid != u64::MAX {
        return Outcome::Unsuited;
    }
    let Shear { axes, sheared } = Shear::new(&rays[0]);
    let mut space = PacketSpace {
        axes,
        origin: sheared.origin,
        forward: 1_f32.copysign(sheared.direction_z),
        near: 0.0,
        far: 0.0,
        spread: 0.0,
        width: near_misses.width(),
    };
    let mut subpackets = each!(at in [0, 1, 2, 3] => match vectorize!(simd, SubPacket::new(&tile.subpackets[at], &space)) {
        Some(subpacket) => subpacket,
        None => return Outcome::Unsuited,
    });
    let mut spans = vectorize!(simd, fit(&mut space, view, &subpackets));
    let extents = each!(at in [0, 1, 2, 3] => vectorize!(simd, subpackets[at].extents(&space)));
    let planes = each!(at in [0, 1, 2, 3] => SidePlanes::new(extents[at], &space));
    let [a, b, c, d] = extents;
    let whole = [a[0].min(b[0]).min(c[0].min(d[0])), a[1].min(b[1]).min(c[1].min(d[1]))];

    let work = Budget(Cell::new(max_work));
    let mut frustum = PacketProbe::new(space, SidePlanes::new(whole, &space));
    _ = view.hierarchy.walk(
        &mut frustum,
        &work,
        #[inline(always)]
        |frustum, leaf, _| {
            let Some(corners) = load(simd, &view.triangles, leaf, axes) else {
                return ControlFlow::Break(());
            };
            let local = frustum.to_local(corners);
            // A bit for each triangle of each subpacket, so that one loop serves them all.
            let mut pairs = 0;
            for at in 0..SUBPACKETS {
                pairs |= (local.within(&planes[at], [spans[0][at], spans[1][at]]) & leaf.lanes()) << (8 * at);
            }
            if pairs == 0 {
                return ControlFlow::Continue(());
            }
            _ = work.add(pairs.count_ones());
            intersect::<I, A, RECORDS>(
                &mut subpackets,
                (&view.triangles, leaf, &corners),
                pairs,
                (rays, &mut near_misses),
                buffers,
            )
            .assert();
            let ends =
                -min_of_each(each!(at in [0, 1, 2, 3] => -subpackets[at].z_at(subpackets[at].nearest.t)))
                    - space.near;
            spans[1] = ends.to_array();
            frustum.end = ends.reduce_max().lesser(frustum.end);
            if frustum.end == f32::NEG_INFINITY { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    if !work.add(0) {
        return Outcome::Abandoned;
    }
    for (subpacket, answers) in subpackets.iter().zip(answers.as_chunks_mut::<SUBPACKET>().0) {
        subpacket.answer(&space, answers);
    }
    Outcome::Answered(max_work - work.0.get())
}

/// Sets `space`'s near and far z to where the rays can meet the tree, and gives each subpacket's starts and ends, from the near z.
#[inline(always)]
fn fit<I: Simd>(
    space: &mut PacketSpace,
    view: &MeshView<'_>,
    [a, b, c, d]: &[SubPacket<I>; SUBPACKETS],
) -> [[f32; SUBPACKETS]; 2] {
    let starts = min_of_each(each!(subpacket in [a, b, c, d] => subpacket.z_at(subpacket.tmin)));
    let ends = -min_of_each(each!(subpacket in [a, b, c, d] => -subpacket.z_at(subpacket.nearest.t)));
    let (near, far) = (starts.reduce_min(), ends.reduce_max());
    let [a, b, c, d] = each!(subpacket in [a, b, c, d] => {
        let [x, y, z] = each!(along in [0, 1, 2] => (subpacket.sheared.origin[along] - space.origin[along]).abs());
        x.max(y).max(z)
    });
    let spread = a.max(b).max(c.max(d));
    let (grid, axis) = (view.hierarchy.grid, space.axes[2] as usize);
    let cell = power_of_two(grid.exponent[axis]);
    let centre = (grid.base[axis] as f32 * cell - space.origin[2]) * space.forward;
    let spread = spread.reduce_max();
    // Half the grid, and far more than any rounding.
    let reach =
        (cell * 32768.0).max(power_of_two(grid.coarsest_exponent())) * 1.01 + (centre.abs() + spread) * 0.01;
    space.near = near.greater(centre - reach).lesser(centre + reach);
    space.spread = spread + space.near.abs();
    // The two are kept apart, so that the planes' slopes are not noise.
    space.far = far.lesser(centre + reach).greater(space.near + space.spread * 0.01 + cell);
    [(starts - space.near).to_array(), (ends - space.near).to_array()]
}
