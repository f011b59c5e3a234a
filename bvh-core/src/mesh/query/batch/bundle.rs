//! A run of rays that travel together takes one walk. At leaves, each *packet* of sixteen is tested against the
//! triangles that it may touch, one ray a lane.

use core::{cell::Cell, ops::ControlFlow};

use fearless_simd::prelude::*;

use super::{
    frustum::{Frame, Frustum, Planes},
    notes::Notes,
    packet::{AllWeights, Packet, meet},
    run::{PACKET, PACKETS, RUN, Run, least_of_each},
};
use crate::{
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

/// Work is counted in tests of a packet against a triangle.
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
pub(super) fn looks_coherent(rays: &[Ray; RUN]) -> bool {
    let first = rays[0].direction;
    [RUN - 1, RUN / 3, 2 * RUN / 3].into_iter().all(|other| {
        let other = rays[other].direction;
        first.dot(other) * first.dot(other).abs() > 0.8 * first.length_squared() * other.length_squared()
    })
}

/// The work that a bundle may still do.
struct Work(Cell<u32>);

impl Work {
    #[inline(always)]
    fn add(&self, work: u32) -> bool {
        self.0.set(self.0.get().saturating_sub(work));
        self.0.get() > 0
    }
}

impl StepCounter for &Work {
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
pub(super) fn trace<I: Simd, A: Answer, const NOTES: bool>(
    simd: I,
    view: &MeshView<'_>,
    (rays, run): (&[Ray; RUN], &Run<I>),
    answers: &mut [A; RUN],
    mut notes: Notes<'_, NOTES>,
    (most_work, room): (u32, &mut AllWeights),
) -> Outcome {
    if run.valid != u64::MAX {
        return Outcome::Unsuited;
    }
    let Shear { axes, sheared } = Shear::new(&rays[0]);
    let mut frame = Frame {
        axes,
        origin: sheared.origin,
        forward: 1_f32.copysign(sheared.direction_z),
        near: 0.0,
        far: 0.0,
        spread: 0.0,
        width: notes.width(),
    };
    let mut packets = each!(at in [0, 1, 2, 3] => match vectorize!(simd, Packet::new(&run.packets[at], &frame)) {
        Some(packet) => packet,
        None => return Outcome::Unsuited,
    });
    let mut spans = vectorize!(simd, fit(&mut frame, view, &packets));
    let outlines = each!(at in [0, 1, 2, 3] => vectorize!(simd, packets[at].outline(&frame)));
    let planes = each!(at in [0, 1, 2, 3] => Planes::new(outlines[at], &frame));
    let [a, b, c, d] = outlines;
    let whole = [a[0].min(b[0]).min(c[0].min(d[0])), a[1].min(b[1]).min(c[1].min(d[1]))];

    let work = Work(Cell::new(most_work));
    let mut frustum = Frustum::new(frame, Planes::new(whole, &frame));
    view.hierarchy.walk(
        &mut frustum,
        &work,
        #[inline(always)]
        |frustum, leaf, _| {
            let Some(corners) = load(simd, &view.triangles, leaf, axes) else {
                return ControlFlow::Break(());
            };
            let framed = frustum.frame(corners);
            // A bit for each triangle of each packet, so that one loop serves them all.
            let mut pairs = 0;
            for at in 0..PACKETS {
                pairs |=
                    (framed.within(&planes[at], [spans[0][at], spans[1][at]]) & leaf.lanes()) << (8 * at);
            }
            if pairs == 0 {
                return ControlFlow::Continue(());
            }
            work.add(pairs.count_ones());
            meet::<I, A, NOTES>(
                &mut packets,
                (&view.triangles, leaf, &corners),
                pairs,
                (rays, &mut notes),
                room,
            );
            let ends =
                -least_of_each(each!(at in [0, 1, 2, 3] => -packets[at].depth_at(packets[at].nearest.t)))
                    - frame.near;
            spans[1] = ends.to_array();
            frustum.end = ends.reduce_max().lesser(frustum.end);
            if frustum.end == f32::NEG_INFINITY { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    if !work.add(0) {
        return Outcome::Abandoned;
    }
    for (packet, answers) in packets.iter().zip(answers.as_chunks_mut::<PACKET>().0) {
        packet.answer(&frame, answers);
    }
    Outcome::Answered(most_work - work.0.get())
}

/// Sets `frame`'s depths to where the rays can meet the tree, and gives each packet's starts and ends, from the near depth.
#[inline(always)]
fn fit<I: Simd>(
    frame: &mut Frame,
    view: &MeshView<'_>,
    [a, b, c, d]: &[Packet<I>; PACKETS],
) -> [[f32; PACKETS]; 2] {
    let starts = least_of_each(each!(packet in [a, b, c, d] => packet.depth_at(packet.tmin)));
    let ends = -least_of_each(each!(packet in [a, b, c, d] => -packet.depth_at(packet.nearest.t)));
    let (near, far) = (starts.reduce_min(), ends.reduce_max());
    let [a, b, c, d] = each!(packet in [a, b, c, d] => {
        let [x, y, z] = each!(along in [0, 1, 2] => (packet.sheared.origin[along] - frame.origin[along]).abs());
        x.max(y).max(z)
    });
    let spread = a.max(b).max(c.max(d));
    let (grid, axis) = (view.hierarchy.grid, frame.axes[2] as usize);
    let cell = power_of_two(grid.exponent[axis]);
    let centre = (grid.base[axis] as f32 * cell - frame.origin[2]) * frame.forward;
    let spread = spread.reduce_max();
    // Half the grid, and far more than any rounding.
    let reach =
        (cell * 32768.0).max(power_of_two(grid.coarsest_exponent())) * 1.01 + (centre.abs() + spread) * 0.01;
    frame.near = near.greater(centre - reach).lesser(centre + reach);
    frame.spread = spread + frame.near.abs();
    // The depths are kept apart, so that the planes' slopes are not noise.
    frame.far = far.lesser(centre + reach).greater(frame.near + frame.spread * 0.01 + cell);
    [(starts - frame.near).to_array(), (ends - frame.near).to_array()]
}
