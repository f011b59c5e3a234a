//! A run of rays that travel together takes one walk. At leaves, each *packet* of sixteen is tested against the
//! triangles that it may touch, one ray a lane.

use core::{cell::Cell, ops::ControlFlow};

use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};

use super::{
    frustum::{Frame, Frustum, Outline, Planes},
    run::{Columns, PACKET, PACKETS, RUN, Run, least_of_each},
};
use crate::{
    geometry::{Corners, Hit, Ray},
    kernel::{
        Crossing,
        triangle::{Aim, Shear, perpendicular},
    },
    mesh::{
        MeshView, Tag,
        leaf::{Answer, load, set_bits, used_lanes},
    },
    number::{Number, power_of_two},
    vector::each,
    walk::Watch,
};

/// The work that the same rays would take in flight, counted in tests of a packet against a triangle.
const FAIR_WORK: u32 = 400;
const NODE_WORK: u32 = 2;
const LEAF_WORK: u32 = 5;

pub(super) enum Outcome {
    /// Answered, faster than in flight.
    Cheap,
    /// Answered, but no faster.
    Costly,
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

#[derive(Clone, Copy)]
struct Packet<I: Simd> {
    aim: Aim<f32x16<I>>,
    tmin: f32x16<I>,
    /// The origins' depths.
    depth: f32x16<I>,
    nearest: Crossing<f32x16<I>>,
    tag: u32x16<I>,
    perpendicular: [f32x16<I>; 3],
}

impl<I: Simd> Packet<I> {
    /// `None` unless every ray has `frame`'s axes and direction.
    #[inline(always)]
    fn new(rays: &Columns<I>, frame: &Frame) -> Option<Self> {
        let (simd, Columns { tmin, tmax, .. }) = (rays.tmin.simd, *rays);
        let zero = f32x16::splat(simd, 0.0);
        let origin = each!(along in [0, 1, 2] => rays.origin[frame.axes[along] as usize]);
        let [x, y, z] = each!(along in [0, 1, 2] => rays.direction[frame.axes[along] as usize]);
        let suited = x.abs().simd_lt(z * frame.forward) & y.abs().simd_lt(z * frame.forward);
        suited.all_true().then_some(Self {
            aim: Aim { origin, slope: [x / z, y / z], speed: z },
            tmin,
            depth: (origin[2] - frame.origin[2]) * frame.forward,
            nearest: Crossing { t: tmax, u: zero, v: zero },
            tag: u32x16::splat(simd, Tag::NONE.0),
            perpendicular: [zero; 3],
        })
    }

    #[inline(always)]
    fn depth_at(&self, t: f32x16<I>) -> f32x16<I> {
        t.mul_add(self.aim.speed.abs(), self.depth)
    }

    #[inline(always)]
    fn outline(&self, frame: &Frame) -> Outline<I> {
        each!(depth in [frame.near, frame.far] => {
            let travel = (-self.depth + depth) * frame.forward;
            let x = self.aim.slope[0].mul_add(travel, self.aim.origin[0] - frame.origin[0]);
            let y = self.aim.slope[1].mul_add(travel, self.aim.origin[1] - frame.origin[1]);
            least_of_each([x, y, -x, -y])
        })
    }

    /// Takes in one triangle's hits.
    #[inline(always)]
    fn test<A: Answer>(&mut self, frame: &Frame, tag: Tag, corners: &Corners<f32>) {
        let simd = self.tmin.simd;
        let sighting = self.aim.sight(each!(at in [0, 1, 2] => each!(along in [0, 1, 2] => {
            f32x16::splat(simd, corners[at][frame.axes[along] as usize])
        })));
        let inside = !sighting.outside();
        if inside.all_false() {
            return;
        }
        let mut crossing = sighting.crossing(self.aim.speed);
        let doubtful = (inside & !sighting.trusted()).to_bitmask() as u32;
        if doubtful != 0 {
            crossing = self.settle(crossing, doubtful, frame, corners);
        }
        let Crossing { t, u, v } = crossing;
        let tag = u32x16::splat(simd, tag.0);
        let beats = t.simd_lt(self.nearest.t) | (t.simd_eq(self.nearest.t) & tag.simd_lt(self.tag));
        let wins: mask32x16<I> = inside & t.simd_ge(self.tmin) & beats;
        self.tag = wins.select(tag, self.tag);
        if A::ANY {
            self.nearest.t = wins.select(f32x16::splat(simd, f32::NEG_INFINITY), self.nearest.t);
            return;
        }
        let old = self.nearest;
        self.nearest =
            Crossing { t: wins.select(t, old.t), u: wins.select(u, old.u), v: wins.select(v, old.v) };
        let new = perpendicular(corners);
        self.perpendicular =
            each!(axis in [0, 1, 2] => wins.select(f32x16::splat(simd, new[axis]), self.perpendicular[axis]));
    }

    /// Does `lanes` again one at a time. A miss gets a `t` of NaN.
    #[cold]
    fn settle(
        &self,
        mut all: Crossing<f32x16<I>>,
        lanes: u32,
        frame: &Frame,
        corners: &Corners<f32>,
    ) -> Crossing<f32x16<I>> {
        for lane in set_bits(lanes).map(|lane| lane % PACKET) {
            let Aim { origin, slope, speed } = &self.aim;
            let aim = Aim {
                origin: origin.map(|all| all[lane]),
                slope: slope.map(|all| all[lane]),
                speed: speed[lane],
            };
            let one = Shear { axes: frame.axes, aim }.cross(corners).unwrap_or(Crossing {
                t: f32::NAN,
                u: 0.0,
                v: 0.0,
            });
            (all.t[lane], all.u[lane], all.v[lane]) = (one.t, one.u, one.v);
        }
        all
    }

    #[inline(always)]
    fn answer<A: Answer>(&self, lane: usize) -> A {
        let (tag, Crossing { t, u, v }, [x, y, z]) =
            (Tag(self.tag[lane]), &self.nearest, &self.perpendicular);
        let perpendicular = [x[lane], y[lane], z[lane]];
        let hit = Hit { t: t[lane], triangle: tag.triangle(), u: u[lane], v: v[lane], perpendicular };
        if tag == Tag::NONE { A::MISS } else { A::from_hit(hit) }
    }
}

/// Counts a bundle's work, and ends its walk when finishing would cost more than starting again in flight.
struct Work(Cell<u32>);

impl Work {
    #[inline(always)]
    fn add(&self, work: u32) -> bool {
        self.0.set(self.0.get() + work);
        self.0.get() < 3 * FAIR_WORK
    }
}

impl Watch for &Work {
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
pub(super) fn trace<I: Simd, A: Answer>(
    simd: I,
    view: &MeshView<'_>,
    first: &Ray,
    run: &Run<I>,
    answers: &mut [A; RUN],
) -> Outcome {
    if run.valid != u64::MAX {
        return Outcome::Unsuited;
    }
    let Shear { axes, aim } = Shear::new(first);
    let mut frame = Frame {
        axes,
        origin: aim.origin,
        forward: 1_f32.copysign(aim.speed),
        near: 0.0,
        far: 0.0,
        spread: 0.0,
    };
    let mut packets = each!(at in [0, 1, 2, 3] => match Packet::new(&run.packets[at], &frame) {
        Some(packet) => packet,
        None => return Outcome::Unsuited,
    });
    let mut spans = fit(&mut frame, view, &packets);
    let outlines = each!(at in [0, 1, 2, 3] => packets[at].outline(&frame));
    let planes = each!(at in [0, 1, 2, 3] => Planes::new(outlines[at], &frame));
    let axes = each!(along in [0, 1, 2] => axes[along] as usize);
    let [a, b, c, d] = outlines;
    let whole = [a[0].min(b[0]).min(c[0].min(d[0])), a[1].min(b[1]).min(c[1].min(d[1]))];

    let work = Work(Cell::new(0));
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
                    (framed.within(&planes[at], [spans[0][at], spans[1][at]]) & used_lanes(leaf)) << (8 * at);
            }
            if pairs == 0 {
                return ControlFlow::Continue(());
            }
            work.add(pairs.count_ones());
            for pair in set_bits(pairs) {
                if let Some((tag, corners)) = view.triangles.get(leaf, pair % 8) {
                    packets[pair / 8 % PACKETS].test::<A>(&frame, tag, &corners);
                }
            }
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
        for (lane, answer) in answers.iter_mut().enumerate() {
            *answer = packet.answer(lane);
        }
    }
    if work.0.get() < FAIR_WORK { Outcome::Cheap } else { Outcome::Costly }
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
        let [x, y, z] = each!(along in [0, 1, 2] => (packet.aim.origin[along] - frame.origin[along]).abs());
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
