//! The stream's leaf step, in three loops, each over what the one before has left: which triangles a ray passes through; where it
//! does; and what becomes of a hit. Only the last branches on the data.

use core::hint::select_unpredictable;

use fearless_simd::{f32x8, prelude::*};

use super::{
    queue::SLOTS,
    stacks::{bottom, slot_of},
    stream::Stream,
};
use crate::{
    invariant::Checked,
    math::{Crossing, float::Weights},
    mesh::{
        query::{
            answer::Answer,
            simd_leaf::{LaneHits, load, splat_shear},
        },
        triangles::{Lookup, Triangles},
    },
    node::Link,
    simd::{each, vectorize},
};

impl<I: Simd, const RECORDS: bool> Stream<'_, I, RECORDS> {
    #[inline(always)]
    pub(super) fn step_leaves<A: Answer>(&mut self, answers: &mut [A]) -> Checked {
        // Matched once, so that each loop is compiled for one layout.
        match self.view.triangles {
            Triangles::Packed(words, _) => {
                vectorize!(self.simd, self.step_leaves_in(&Triangles::Packed(words, Lookup::Scan), answers))
            }
            Triangles::Indexed(tags, mesh) => {
                vectorize!(self.simd, self.step_leaves_in(&Triangles::Indexed(tags, mesh), answers))
            }
        }
    }

    #[inline(always)]
    fn step_leaves_in<A: Answer>(&mut self, triangles: &Triangles<'_>, answers: &mut [A]) -> Checked {
        let len = core::mem::take(&mut self.buffers.at_leaf.len).min(SLOTS);
        self.buffers.stepped.len = len;
        let inside = self.project(triangles, len)?;
        let hits = self.cross(inside, answers)?;
        self.take_hits(triangles, hits, answers)
    }

    /// Counts the rays that pass through a triangle. All others are done with their leaves, or changes of grid.
    #[inline(always)]
    fn project(&mut self, triangles: &Triangles<'_>, len: usize) -> Checked<usize> {
        let (simd, mut kept, width) = (self.simd, 0, self.near_misses.width());
        for position in 0..len {
            let buffers = &mut *self.buffers;
            let (cursor, link) = (buffers.at_leaf.cursors[position], Link(buffers.at_leaf.links[position]));
            let Some(leaf) = link.as_leaf() else {
                core::hint::cold_path();
                self.buffers.stepped.cursors[position] = self.change_grid(cursor, link)?;
                continue;
            };
            let slot = &buffers.slots[slot_of(cursor)];
            let (sheared, axes) = splat_shear(simd, &slot.sheared);
            let projected = sheared.project_triangle(load(simd, triangles, leaf, axes)?);
            let weights = projected.weights;
            let inside = weights.inside() & leaf.lanes();
            let mut on_edge = 0;
            if RECORDS {
                let is_near = weights.not_within() & !projected.outside_by(f32x8::splat(simd, width));
                on_edge = is_near.to_bitmask() as u32 & leaf.lanes();
            }
            buffers.leaf_results.weights[kept % SLOTS] = each!([a, b, c] in [weights.corner_z, weights.products, weights.edges] => {
                [a.to_array(), b.to_array(), c.to_array()]
            });
            buffers.leaf_results.inside[kept % SLOTS] = [position as u8, inside as u8];
            buffers.stepped.cursors[position] = cursor - 1;
            kept += usize::from(inside != 0);
            if on_edge != 0 {
                self.near_misses.record(self.rays, slot.ray as usize, &self.view.triangles, leaf, on_edge);
            }
        }
        Some(kept)
    }

    /// Counts the rays that have hits to take or lanes to test again. One that wants any hit and has it is done.
    #[inline(always)]
    fn cross<A: Answer>(&mut self, len: usize, answers: &mut [A]) -> Checked<usize> {
        let (simd, buffers, mut kept) = (self.simd, &mut *self.buffers, 0);
        for (&[position, inside], rows) in
            buffers.leaf_results.inside.iter().zip(&buffers.leaf_results.weights).take(len)
        {
            let cursor = buffers.at_leaf.cursors[usize::from(position) % SLOTS];
            let slot = &buffers.slots[slot_of(cursor)];
            let [corner_z, products, edges] = each!(part in [0, 1, 2] => each!(at in [0, 1, 2] => f32x8::load_array_ref(simd, &rows[part][at])));
            let [direction_z, tmin, tmax] = each!(value in [slot.sheared[1][2], slot.sheared[0][3], slot.nearest.t] => f32x8::splat(simd, value));
            let LaneHits { crossing: Crossing { t, u, v }, hits, doubtful } = LaneHits::new(
                &Weights { corner_z, products, edges },
                inside.into(),
                direction_z,
                [tmin, tmax],
            );
            buffers.leaf_results.hits[kept % SLOTS] = [position, hits as u8, doubtful as u8, 0];
            if A::ANY {
                *answers.get_mut(slot.ray as usize)? = select_unpredictable(hits != 0, A::BLOCKED, A::MISS);
                buffers.stepped.cursors[usize::from(position) % SLOTS] =
                    select_unpredictable(hits != 0, bottom(slot_of(cursor)), cursor - 1);
                kept += usize::from((hits == 0) & (doubtful != 0));
            } else {
                buffers.leaf_results.crossings[kept % SLOTS] = [t.to_array(), u.to_array(), v.to_array()];
                kept += usize::from(hits | doubtful != 0);
            }
        }
        Some(kept)
    }

    #[inline(always)]
    fn take_hits<A: Answer>(&mut self, triangles: &Triangles<'_>, len: usize, answers: &mut [A]) -> Checked {
        let buffers = &mut *self.buffers;
        for (&[position, hits, doubtful, _], [t, u, v]) in
            buffers.leaf_results.hits.iter().zip(&buffers.leaf_results.crossings).take(len)
        {
            let position = usize::from(position) % SLOTS;
            let (cursor, leaf) =
                (buffers.at_leaf.cursors[position], Link(buffers.at_leaf.links[position]).as_leaf()?);
            let slot = &mut buffers.slots[slot_of(cursor)];
            let mut nearest = slot.nearest;
            if !A::ANY {
                nearest.take(triangles, leaf, hits.into(), Crossing { t, u, v });
            }
            if doubtful != 0 {
                let ray = self.rays.get(slot.ray as usize)?;
                nearest = nearest.retest(&self.view.triangles, leaf, doubtful.into(), ray);
            }
            (slot.nearest, *answers.get_mut(slot.ray as usize)?) = (nearest, nearest.answer(triangles));
            if !A::ANY {
                buffers.stepped.cursors[position] =
                    buffers.stacks.cull::<I, A>(self.simd, cursor, slot.shorten());
            } else if nearest.is_found() {
                buffers.stepped.cursors[position] = bottom(slot_of(cursor));
            }
        }
        Some(())
    }
}
