//! Where a run's rays start: below the root, if they share their way down.
//!
//! Testing a node for all 64 rays at once costs as much as a dozen steps in flight. So the nodes that many of them
//! enter are opened here, and each ray takes off from its part of what is left: a *cut* through the tree. Rays that
//! leave one patch of a surface skip half their steps, and rays that miss never take off.

use fearless_simd::{f32x4, f32x16, i32x16, mask32x16, prelude::*};

use super::{
    run::{PACKET, PACKETS, Run, least_of_each, part},
    slot::LANE_BITS,
};
use crate::{
    math::float::power_of_two,
    mesh::query::answer::Answer,
    node::{LANES, Link, Node},
    probe::{PAD_PER_CELL, PAD_PER_DISTANCE, runs, widen},
    simd::each,
    walk::Hierarchy,
};

/// The most links in a cut.
pub(super) const CUT: usize = 16;
/// A node is opened if this many rays enter it.
const CROWD: u32 = 20;
/// One order of links suits all rays only if their origins are within this share of the tree's size.
const HUDDLE: f32 = 0.125;

pub(super) struct Cut {
    /// Farthest first.
    pub(super) links: [u32; CUT],
    /// No ray enters a link at a lesser depth than its key.
    pub(super) keys: [i32; CUT],
    /// For each half of the run, and each link: a bit for each ray that enters it.
    pub(super) entering: [[u32; CUT]; 2],
    pub(super) len: usize,
    /// The rays that enter any.
    pub(super) rays: u64,
}

/// A packet's rays for box tests: a position relative to the grid's centre times `run`, plus `offset`, is a depth.
#[derive(Clone, Copy)]
struct Lines<I: Simd> {
    run: [f32x16<I>; 3],
    /// The magnitudes of `run`.
    size: [f32x16<I>; 3],
    offset: [f32x16<I>; 3],
    start: f32x16<I>,
    end: f32x16<I>,
}

struct Opener<I: Simd> {
    packets: [Lines<I>; PACKETS],
    cell: [f32; 3],
    pad: f32,
    /// The longest side of the box around the origins.
    spread: f32,
}

impl<I: Simd> Opener<I> {
    #[inline(always)]
    fn new(hierarchy: &Hierarchy<'_>, run: &Run<I>, reach: f32) -> Self {
        let (grid, simd) = (hierarchy.grid, run.packets[0].tmin.simd);
        let cell = each!(axis in [0, 1, 2] => power_of_two(grid.exponent[axis]));
        let endless = f32x16::splat(simd, f32::INFINITY);
        let [mut least, mut negated_greatest] = [[endless; 3]; 2];
        let packets = each!(at in [0, 1, 2, 3] => {
            let (rays, speed) = (&run.packets[at], run.packets[at].speed());
            let valid = mask32x16::from_bitmask(simd, run.valid >> (at * PACKET));
            let run = each!(axis in [0, 1, 2] => runs(speed, rays.direction[axis]));
            let offset = each!(axis in [0, 1, 2] => {
                let to_centre = -rays.origin[axis] + grid.base[axis] as f32 * cell[axis];
                least[axis] = valid.select(least[axis].min(to_centre), least[axis]);
                negated_greatest[axis] = valid.select(negated_greatest[axis].min(-to_centre), negated_greatest[axis]);
                to_centre * run[axis]
            });
            Lines { run, size: each!(axis in [0, 1, 2] => run[axis].abs()), offset, start: rays.tmin * speed, end: rays.tmax * speed }
        });
        let [least, negated_greatest] =
            each!([x, y, z] in [least, negated_greatest] => least_of_each([x, y, z, z]));
        let distance = least.abs().max(negated_greatest.abs()).reduce_max();
        // Twice a single ray's padding, for the rounding of boxes' middles and half sides.
        let pad = 2.0 * (distance * PAD_PER_DISTANCE + power_of_two(grid.coarsest_exponent()) * PAD_PER_CELL)
            + reach;
        Self { packets, cell, pad, spread: -(least + negated_greatest).reduce_min() }
    }

    /// For each child: the rays that enter it, and a depth before which none does.
    #[inline(always)]
    fn open<A: Answer>(&self, node: &Node) -> ([u64; LANES], [i32; LANES]) {
        let simd = self.packets[0].start.simd;
        let sides = each!(axis in [0, 1, 2] => {
            let [min, negated_max] = each!(half in [0, 1] => widen(simd, &node.rows[axis][half]) * (0.5 * self.cell[axis]));
            [(min - negated_max).to_array(), (-(min + negated_max) + self.pad).to_array()]
        });
        // A child at a time, so that its numbers stay in registers.
        let (mut entering, mut keys) = ([0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            let sides = each!(axis in [0, 1, 2] => each!(side in [0, 1] => I::f32s::splat(simd, sides[axis][side][lane])));
            let mut nearest = I::f32s::splat(simd, f32::INFINITY);
            for (at, lines) in self.packets.iter().enumerate() {
                for register in 0..PACKET / I::f32s::LEN {
                    let [x, y, z] = each!(axis in [0, 1, 2] => {
                        let ([middle, half], size) = (sides[axis], part(&lines.size[axis], register));
                        let middle = middle.mul_add(part(&lines.run[axis], register), part(&lines.offset[axis], register));
                        [(-half).mul_add(size, middle), half.mul_add(size, middle)]
                    });
                    let entry = x[0].max(y[0]).max(z[0].max(part(&lines.start, register)));
                    let entered = entry.simd_le(x[1].min(y[1]).min(z[1].min(part(&lines.end, register))));
                    entering[lane] |= entered.to_bitmask() << (at * PACKET + register * I::f32s::LEN);
                    nearest = entered.select(nearest.min(entry), nearest);
                }
            }
            keys[lane] = if A::ANY { 0.0 } else { nearest.reduce_min() };
        }
        let keys = f32x4::load_array(simd, keys);
        (entering, keys.to_bits().cast_signed().max(0).to_array())
    }
}

impl Cut {
    /// `None` if no ray of `run` can come within `reach` of anything.
    #[inline(always)]
    pub(super) fn new<I: Simd, A: Answer>(
        hierarchy: &Hierarchy<'_>,
        run: &Run<I>,
        reach: f32,
    ) -> Option<Self> {
        let simd = run.packets[0].tmin.simd;
        let opener = Opener::new(hierarchy, run, reach);
        let root = hierarchy.nodes.get(hierarchy.root.index())?.union();
        let size = root.side(0).max(root.side(1)).max(root.side(2)) as f32 * opener.cell[0];
        let in_one_order = A::ANY || opener.spread < size * HUDDLE;

        // Crowded nodes wait in `crowded`; all else goes straight into the cut. Both have room for a stray write.
        let (mut crowded, mut kept) = ([(Link::EMPTY, 0, 0); 2 * CUT], [(Link::EMPTY, 0, 0); 2 * CUT]);
        crowded[0] = (hierarchy.root, 0, run.valid);
        let (mut waiting, mut len) = (1, 0);
        while waiting > 0 && waiting + len + LANES - 1 <= CUT {
            waiting -= 1;
            let (link, _, rays) = crowded[waiting % (2 * CUT)];
            let node = hierarchy.nodes.get(link.index())?;
            let (entering, keys) = opener.open::<A>(node);
            if !in_one_order {
                crowded[0].2 &= entering[0] | entering[1] | entering[2] | entering[3];
                waiting = 1;
                break;
            }
            each!(lane in [0, 1, 2, 3] => {
                let child = (node.links[lane], keys[lane], entering[lane] & rays);
                let is_crowded = child.0.is_node() & (child.2.count_ones() >= CROWD);
                (crowded[waiting % (2 * CUT)], kept[len % (2 * CUT)]) = (child, child);
                waiting += usize::from(is_crowded);
                len += usize::from(!is_crowded & (child.2 != 0) & (child.0 != Link::EMPTY));
            });
        }
        let all = kept.iter().take(len).chain(crowded.iter().take(waiting));

        // Ranks by key; of equal keys, the deeper link goes first.
        let mut keys = [i32::MIN; CUT];
        for (at, (key, child)) in keys.iter_mut().zip(all.clone()).enumerate() {
            *key = child.1 & !LANE_BITS | (CUT - at) as i32;
        }
        let every_key = i32x16::load_array(simd, keys);
        let mut cut =
            Self { links: [0; CUT], keys: [0; CUT], entering: [[0; CUT]; 2], len: len + waiting, rays: 0 };
        for (at, (&key, &(link, _, rays))) in keys.iter().zip(all).enumerate() {
            let rank =
                if A::ANY { at } else { every_key.simd_gt(key).to_bitmask().count_ones() as usize } % CUT;
            (cut.links[rank], cut.keys[rank]) = (link.0, key);
            (cut.entering[0][rank], cut.entering[1][rank]) = (rays as u32, (rays >> 32) as u32);
            cut.rays |= rays;
        }
        (cut.rays != 0).then_some(cut)
    }
}
