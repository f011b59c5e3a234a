//! Where a tile's rays start in the stream: below the root, if they share their way down. This is the entry-point search of
//! Reshetov, Soupikov and Hurley, "Multi-Level Ray Tracing Algorithm" (2005).
//!
//! Testing a node for all 64 rays at once costs as much as a dozen steps of the stream. So the nodes that many of them enter are
//! opened here, and each ray starts from those of the remaining children that it enters. Rays that leave one patch of a surface
//! skip half their steps, and rays that miss never start.

use fearless_simd::{f32x4, f32x16, i32x16, mask32x16, prelude::*};

use super::{
    slot::LANE_BITS,
    tile::{SUBPACKET, SUBPACKETS, Tile, min_of_each, part},
};
use crate::{
    invariant::Invariant,
    math::float::power_of_two,
    mesh::query::answer::Answer,
    node::{LANES, Link, Node},
    probe::{inverse_slopes, padding, widen},
    simd::each,
    walk::Hierarchy,
};

/// The most that a tile may have.
pub(super) const MAX_ENTRY_POINTS: usize = 16;
/// A node is opened if this many rays enter it.
const MIN_RAYS_TO_OPEN: u32 = 20;
/// One order of links suits all rays only if their origins are within this share of the tree's size.
const MAX_ORIGIN_SPREAD: f32 = 0.125;

pub(super) struct EntryPoints {
    /// Farthest first.
    pub(super) links: [u32; MAX_ENTRY_POINTS],
    /// No ray enters a link at a lesser z than its key.
    pub(super) keys: [i32; MAX_ENTRY_POINTS],
    /// For each half of the tile, and each link: a bit for each ray that enters it.
    pub(super) entering: [[u32; MAX_ENTRY_POINTS]; 2],
    pub(super) len: usize,
    /// The rays that enter any.
    pub(super) rays: u64,
}

/// A subpacket's rays for box tests: a position relative to the grid's centre times `inverse`, plus `offset`, is a z.
#[derive(Clone, Copy)]
struct Slabs<I: Simd> {
    inverse: [f32x16<I>; 3],
    /// The magnitudes of `inverse`.
    abs_inverse: [f32x16<I>; 3],
    offset: [f32x16<I>; 3],
    start: f32x16<I>,
    end: f32x16<I>,
}

struct TileSlabs<I: Simd> {
    subpackets: [Slabs<I>; SUBPACKETS],
    cell: [f32; 3],
    pad: f32,
    /// The longest side of the box around the origins.
    spread: f32,
}

impl<I: Simd> TileSlabs<I> {
    #[inline(always)]
    fn new(hierarchy: &Hierarchy<'_>, tile: &Tile<I>, reach: f32) -> Self {
        let (grid, simd) = (hierarchy.grid, tile.subpackets[0].tmin.simd);
        let cell = each!(axis in [0, 1, 2] => power_of_two(grid.exponent[axis]));
        let endless = f32x16::splat(simd, f32::INFINITY);
        let [mut min, mut negated_max] = [[endless; 3]; 2];
        let subpackets = each!(at in [0, 1, 2, 3] => {
            let (rays, speed) = (&tile.subpackets[at], tile.subpackets[at].speed());
            let valid = mask32x16::from_bitmask(simd, tile.valid >> (at * SUBPACKET));
            let inverse = each!(axis in [0, 1, 2] => inverse_slopes(speed, rays.direction[axis]));
            let offset = each!(axis in [0, 1, 2] => {
                let to_centre = -rays.origin[axis] + grid.base[axis] as f32 * cell[axis];
                min[axis] = valid.select(min[axis].min(to_centre), min[axis]);
                negated_max[axis] = valid.select(negated_max[axis].min(-to_centre), negated_max[axis]);
                to_centre * inverse[axis]
            });
            Slabs { inverse, abs_inverse: each!(axis in [0, 1, 2] => inverse[axis].abs()), offset, start: rays.tmin * speed, end: rays.tmax * speed }
        });
        let [min, negated_max] = each!([x, y, z] in [min, negated_max] => min_of_each([x, y, z, z]));
        let distance = min.abs().max(negated_max.abs()).reduce_max();
        // Twice a single ray's padding, for the rounding of boxes' middles and half sides.
        let pad = padding(2.0 * distance, 2.0 * power_of_two(grid.coarsest_exponent()), reach);
        Self { subpackets, cell, pad, spread: -(min + negated_max).reduce_min() }
    }

    /// For each child: the rays that enter it, and a z before which none does.
    #[inline(always)]
    fn open<A: Answer>(&self, node: &Node) -> ([u64; LANES], [i32; LANES]) {
        let simd = self.subpackets[0].start.simd;
        let sides = each!(axis in [0, 1, 2] => {
            let [min, negated_max] = each!(half in [0, 1] => widen(simd, &node.rows[axis][half]) * (0.5 * self.cell[axis]));
            [(min - negated_max).to_array(), (-(min + negated_max) + self.pad).to_array()]
        });
        // A child at a time, so that its numbers stay in registers.
        let (mut entering, mut keys) = ([0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            let sides = each!(axis in [0, 1, 2] => each!(side in [0, 1] => I::f32s::splat(simd, sides[axis][side][lane])));
            let mut nearest = I::f32s::splat(simd, f32::INFINITY);
            for (at, slabs) in self.subpackets.iter().enumerate() {
                for register in 0..SUBPACKET / I::f32s::LEN {
                    let [x, y, z] = each!(axis in [0, 1, 2] => {
                        let ([middle, half], abs_inverse) = (sides[axis], part(&slabs.abs_inverse[axis], register));
                        let middle = middle.mul_add(part(&slabs.inverse[axis], register), part(&slabs.offset[axis], register));
                        [(-half).mul_add(abs_inverse, middle), half.mul_add(abs_inverse, middle)]
                    });
                    let entry = x[0].max(y[0]).max(z[0].max(part(&slabs.start, register)));
                    let entered = entry.simd_le(x[1].min(y[1]).min(z[1].min(part(&slabs.end, register))));
                    entering[lane] |= entered.to_bitmask() << (at * SUBPACKET + register * I::f32s::LEN);
                    nearest = entered.select(nearest.min(entry), nearest);
                }
            }
            keys[lane] = if A::ANY { 0.0 } else { nearest.reduce_min() };
        }
        let keys = f32x4::load_array(simd, keys);
        (entering, keys.to_bits().cast_signed().max(0).to_array())
    }
}

impl EntryPoints {
    /// `None` if no ray of `tile` can come within `reach` of anything.
    #[inline(always)]
    pub(super) fn new<I: Simd, A: Answer>(
        hierarchy: &Hierarchy<'_>,
        tile: &Tile<I>,
        reach: f32,
    ) -> Option<Self> {
        let simd = tile.subpackets[0].tmin.simd;
        let slabs = TileSlabs::new(hierarchy, tile, reach);
        let root = hierarchy.nodes.get(hierarchy.root.index()).asserted()?.union();
        let size = root.longest_side() as f32 * slabs.cell[0];
        let in_one_order = A::ANY || slabs.spread < size * MAX_ORIGIN_SPREAD;

        // Both lists are written with no branch, so they have room for an entry that does not count.
        let (mut to_open, mut kept) =
            ([(Link::EMPTY, 0, 0); 2 * MAX_ENTRY_POINTS], [(Link::EMPTY, 0, 0); 2 * MAX_ENTRY_POINTS]);
        to_open[0] = (hierarchy.root, 0, tile.valid);
        let (mut waiting, mut len) = (1, 0);
        while waiting > 0 && waiting + len + LANES - 1 <= MAX_ENTRY_POINTS {
            waiting -= 1;
            let (link, _, rays) = to_open[waiting % (2 * MAX_ENTRY_POINTS)];
            let node = hierarchy.nodes.get(link.index()).asserted()?;
            let (entering, keys) = slabs.open::<A>(node);
            if !in_one_order {
                to_open[0].2 &= entering[0] | entering[1] | entering[2] | entering[3];
                waiting = 1;
                break;
            }
            each!(lane in [0, 1, 2, 3] => {
                let child = (node.links[lane], keys[lane], entering[lane] & rays);
                let is_opened = child.0.is_node() & (child.2.count_ones() >= MIN_RAYS_TO_OPEN);
                (to_open[waiting % (2 * MAX_ENTRY_POINTS)], kept[len % (2 * MAX_ENTRY_POINTS)]) = (child, child);
                waiting += usize::from(is_opened);
                len += usize::from(!is_opened & (child.2 != 0) & (child.0 != Link::EMPTY));
            });
        }
        let all = kept.iter().take(len).chain(to_open.iter().take(waiting));

        // Ranks by key; of equal keys, the deeper link goes first.
        let mut keys = [i32::MIN; MAX_ENTRY_POINTS];
        for (at, (key, child)) in keys.iter_mut().zip(all.clone()).enumerate() {
            *key = child.1 & !LANE_BITS | (MAX_ENTRY_POINTS - at) as i32;
        }
        let every_key = i32x16::load_array(simd, keys);
        let mut entry_points = Self {
            links: [0; MAX_ENTRY_POINTS],
            keys: [0; MAX_ENTRY_POINTS],
            entering: [[0; MAX_ENTRY_POINTS]; 2],
            len: len + waiting,
            rays: 0,
        };
        for (at, (&key, &(link, _, rays))) in keys.iter().zip(all).enumerate() {
            let rank = if A::ANY { at } else { every_key.simd_gt(key).to_bitmask().count_ones() as usize }
                % MAX_ENTRY_POINTS;
            (entry_points.links[rank], entry_points.keys[rank]) = (link.0, key);
            (entry_points.entering[0][rank], entry_points.entering[1][rank]) =
                (rays as u32, (rays >> 32) as u32);
            entry_points.rays |= rays;
        }
        (entry_points.rays != 0).then_some(entry_points)
    }
}
