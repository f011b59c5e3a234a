//! Sixteen rays of a packet, one a lane, against the triangles of a leaf.

use core::hint::black_box;

use fearless_simd::{f32x8, f32x16, prelude::*, u32x16};

use super::{
    frustum::{Extents, PacketSpace},
    near_misses::BatchRecorder,
    tile::{RayLanes, SUBPACKET, SUBPACKETS, TILE, lanes_of, min_of_each, part},
};
use crate::{
    invariant::Checked,
    math::{
        Corners, Crossing, Hit, Ray,
        float::{Axis, Shear, ShearedRay, Weights, perpendicular},
    },
    mesh::{
        query::answer::Answer,
        triangles::{Tag, Triangles},
    },
    node::{Leaf, MAX_LEAF},
    simd::{each, set_bits},
};

/// Room for the [`Weights`] of every ray of a tile with every triangle of a leaf.
pub(super) type AllWeights = [f32; 9 * TILE * MAX_LEAF];

#[derive(Clone, Copy)]
pub(super) struct SubPacket<I: Simd> {
    pub(super) sheared: ShearedRay<f32x16<I>>,
    pub(super) tmin: f32x16<I>,
    /// The origins' z.
    z: f32x16<I>,
    pub(super) nearest: Crossing<f32x16<I>>,
    tag: u32x16<I>,
    /// Along the space's axes.
    perpendicular: [f32x16<I>; 3],
}

impl<I: Simd> SubPacket<I> {
    /// `None` unless every ray has `space`'s axes and direction.
    #[inline(always)]
    pub(super) fn new(rays: &RayLanes<I>, space: &PacketSpace) -> Option<Self> {
        let (simd, RayLanes { tmin, tmax, .. }) = (rays.tmin.simd, *rays);
        let zero = f32x16::splat(simd, 0.0);
        let origin = each!(along in [0, 1, 2] => rays.origin[space.axes[along] as usize]);
        let [x, y, z] = each!(along in [0, 1, 2] => rays.direction[space.axes[along] as usize]);
        let suited = x.abs().simd_lt(z * space.forward) & y.abs().simd_lt(z * space.forward);
        suited.all_true().then_some(Self {
            sheared: ShearedRay { origin, slope: [x / z, y / z], direction_z: z },
            tmin,
            z: (origin[2] - space.origin[2]) * space.forward,
            nearest: Crossing { t: tmax, u: zero, v: zero },
            tag: u32x16::splat(simd, Tag::NONE.0),
            perpendicular: [zero; 3],
        })
    }

    #[inline(always)]
    pub(super) fn z_at(&self, t: f32x16<I>) -> f32x16<I> {
        t.mul_add(self.sheared.direction_z.abs(), self.z)
    }

    #[inline(always)]
    pub(super) fn extents(&self, space: &PacketSpace) -> Extents<I> {
        each!(z in [space.near, space.far] => {
            let travel = (-self.z + z) * space.forward;
            let x = self.sheared.slope[0].mul_add(travel, self.sheared.origin[0] - space.origin[0]);
            let y = self.sheared.slope[1].mul_add(travel, self.sheared.origin[1] - space.origin[1]);
            min_of_each([x, y, -x, -y])
        })
    }

    /// Takes in the hits of one `register` of rays on a triangle, whose `corners` are along the space's axes.
    #[inline(always)]
    fn take<A: Answer>(
        &mut self,
        register: usize,
        weights: &Weights<I::f32s>,
        tag: Tag,
        corners: &Corners<f32>,
    ) {
        let (simd, lanes) = (self.tmin.simd, lanes_of::<I>(register));
        let (direction_z, tmin) = (part(&self.sheared.direction_z, register), part(&self.tmin, register));
        let (inside, mut crossing) = (!weights.outside(), weights.crossing(direction_z));
        let doubtful = (inside & !weights.trusted(crossing.t, tmin, direction_z)).to_bitmask() as u32;
        if doubtful != 0 {
            crossing = self.retest(crossing, lanes.start, doubtful, &{ *corners });
        }
        // Hidden, or each load and store become one masked store, which is very slow on AMD's processors.
        let (old, Crossing { t, u, v }) = (black_box(&*self), crossing);
        let (old_t, old_tag) =
            (part(&old.nearest.t, register), I::u32s::from_slice(simd, &old.tag.as_slice()[lanes.clone()]));
        let beats = t.simd_lt(old_t) | (t.simd_eq(old_t) & old_tag.simd_gt(tag.0));
        let won = inside & t.simd_ge(part(&old.tmin, register)) & beats;
        let tag = won.select(I::u32s::splat(simd, tag.0), old_tag);
        let t = won.select(if A::ANY { I::f32s::splat(simd, f32::NEG_INFINITY) } else { t }, old_t);
        if !A::ANY {
            let new = perpendicular(corners);
            let [x, y, z] = each!(along in [0, 1, 2] => {
                won.select(I::f32s::splat(simd, new[along]), part(&old.perpendicular[along], register))
            });
            let (u, v) = (
                won.select(u, part(&old.nearest.u, register)),
                won.select(v, part(&old.nearest.v, register)),
            );
            let ([all_x, all_y, all_z], Crossing { u: all_u, v: all_v, .. }) =
                (&mut self.perpendicular, &mut self.nearest);
            each!((all, new) in [(all_x, x), (all_y, y), (all_z, z), (all_u, u), (all_v, v)] => {
                new.store_slice(&mut all.as_mut_slice()[lanes.clone()]);
            });
        }
        t.store_slice(&mut self.nearest.t.as_mut_slice()[lanes.clone()]);
        tag.store_slice(&mut self.tag.as_mut_slice()[lanes]);
    }

    /// Does the `doubtful` lanes from `start` again, one at a time. A miss gets a `t` of NaN.
    #[cold]
    fn retest(
        &self,
        mut all: Crossing<I::f32s>,
        start: usize,
        doubtful: u32,
        corners: &Corners<f32>,
    ) -> Crossing<I::f32s> {
        for at in set_bits(doubtful).map(|at| at % I::f32s::LEN) {
            let (ShearedRay { origin, slope, direction_z }, lane) = (&self.sheared, (start + at) % SUBPACKET);
            let sheared = ShearedRay {
                origin: origin.map(|all| all[lane]),
                slope: slope.map(|all| all[lane]),
                direction_z: direction_z[lane],
            };
            let one = Shear { axes: [Axis::X, Axis::Y, Axis::Z], sheared }.cross(corners);
            let Crossing { t, u, v } = one.unwrap_or(Crossing { t: f32::NAN, u: 0.0, v: 0.0 });
            (all.t.as_mut_slice()[at], all.u.as_mut_slice()[at], all.v.as_mut_slice()[at]) = (t, u, v);
        }
        all
    }

    #[inline(always)]
    pub(super) fn answer<A: Answer>(&self, space: &PacketSpace, answers: &mut [A; SUBPACKET]) {
        // The axes are a rotation, which this one undoes.
        let [x, y, z] =
            each!(axis in [0, 1, 2] => &self.perpendicular[(axis + 3 - space.axes[0] as usize) % 3]);
        for (lane, answer) in answers.iter_mut().enumerate() {
            let (tag, Crossing { t, u, v }) = (Tag(self.tag[lane]), &self.nearest);
            let perpendicular = [x[lane], y[lane], z[lane]];
            let hit = Hit {
                t: t[lane],
                triangle: tag.triangle(),
                u: u[lane],
                v: v[lane],
                passage: None,
                perpendicular,
            };
            *answer = if tag == Tag::NONE { A::MISS } else { A::from_hit(hit) };
        }
    }
}

/// Tests `subpackets` against `leaf`, whose `corners` are along their axes. Bit `8 * subpacket + triangle` of `pairs` is
/// set for those that may meet. The first loop has no branch, and leaves the second only what has a ray inside.
#[inline(always)]
pub(super) fn intersect<I: Simd, A: Answer, const RECORDS: bool>(
    subpackets: &mut [SubPacket<I>; SUBPACKETS],
    (triangles, leaf, corners): (&Triangles<'_>, Leaf, &Corners<f32x8<I>>),
    pairs: u32,
    (rays, near_misses): (&[Ray], &mut BatchRecorder<'_, RECORDS>),
    buffers: &mut AllWeights,
) -> Checked {
    const MAX_KEPT: usize = TILE * MAX_LEAF / 4;
    let (simd, width) = (corners[0][0].simd, I::f32s::LEN);
    let rows_of = |kept: usize| {
        let start = kept % (TILE * MAX_LEAF / width) * 9 * width;
        start..start + 9 * width
    };
    let (mut kept, mut len) = ([[0_u8; 2]; MAX_KEPT], 0);
    // How far an edge function may be beyond zero. A ray sees a triangle's sides as at most twice as long as they are.
    let mut bands = [0.0; MAX_LEAF];
    if RECORDS {
        let [a, b, c] = *corners;
        let [x, y, z] =
            each!(axis in [0, 1, 2] => a[axis].max(b[axis]).max(c[axis]) - a[axis].min(b[axis]).min(c[axis]));
        bands = ((x + y + z + z) * near_misses.width()).to_array();
    }
    for pair in set_bits(pairs) {
        let ShearedRay { origin: [x, y, z], slope: [slope_x, slope_y], direction_z } =
            &subpackets[pair / MAX_LEAF % SUBPACKETS].sheared;
        for register in 0..SUBPACKET / width {
            let [x, y, z, slope_x, slope_y, direction_z] =
                each!(all in [x, y, z, slope_x, slope_y, direction_z] => part(all, register));
            let triangle = each!(at in [0, 1, 2] => each!(along in [0, 1, 2] => I::f32s::splat(simd, corners[at][along][pair % MAX_LEAF])));
            let weights = ShearedRay { origin: [x, y, z], slope: [slope_x, slope_y], direction_z }
                .project_triangle(triangle)
                .weights;
            let (rows, all) =
                (&mut buffers[rows_of(len)], [weights.corner_z, weights.products, weights.edges]);
            each!(row in [0, 1, 2, 3, 4, 5, 6, 7, 8] => all[row / 3][row % 3].store_slice(&mut rows[row * width..][..width]));
            kept[len % MAX_KEPT] = [pair as u8, register as u8];
            len += usize::from(!weights.beyond(I::f32s::splat(simd, bands[pair % MAX_LEAF])).all_true());
        }
    }
    for (at, &[pair, register]) in kept.iter().enumerate().take(len) {
        let (rows, pair) = (&buffers[rows_of(at)], usize::from(pair));
        let [corner_z, products, edges] = each!(part in [0, 3, 6] => {
            each!(row in [part, part + 1, part + 2] => I::f32s::from_slice(simd, &rows[row * width..][..width]))
        });
        let triangle =
            each!(at in [0, 1, 2] => each!(along in [0, 1, 2] => corners[at][along][pair % MAX_LEAF]));
        let (weights, tag) = (Weights { corner_z, products, edges }, triangles.tag(leaf, pair % MAX_LEAF)?);
        if RECORDS {
            let band = I::f32s::splat(simd, bands[pair % MAX_LEAF]);
            for lane in set_bits((weights.not_within() & !weights.beyond(band)).to_bitmask() as u32) {
                let at = pair / MAX_LEAF * SUBPACKET + usize::from(register) * width + lane;
                near_misses.record(rays, at, triangles, leaf, 1 << (pair % MAX_LEAF));
            }
        }
        subpackets[pair / MAX_LEAF % SUBPACKETS].take::<A>(register.into(), &weights, tag, &triangle);
    }
    Some(())
}
