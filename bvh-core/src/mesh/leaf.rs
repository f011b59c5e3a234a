//! An `f32` ray against all the triangles of a leaf at once.

use core::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, f32x8, prelude::*};

use super::{
    Mesh,
    triangles::{Tag, Triangles, packed_rows, tag_at},
};
use crate::{
    geometry::{Corners, Hit},
    kernel::{
        Crossing,
        triangle::{Axis, Shear},
    },
    node::{Leaf, MAX_LEAF},
};

/// What a query wants to know of a ray: `Option<Hit>` for the closest hit, `bool` for any hit.
pub(crate) trait Answer: Copy + Send {
    const ANY: bool;
    const MISS: Self;

    /// `hit` is called only if the answer needs it.
    fn from_hit(hit: impl FnOnce() -> Option<Hit>) -> Self;
}

impl Answer for Option<Hit> {
    const ANY: bool = false;
    const MISS: Self = None;

    #[inline(always)]
    fn from_hit(hit: impl FnOnce() -> Option<Hit>) -> Self {
        hit()
    }
}

impl Answer for bool {
    const ANY: bool = true;
    const MISS: Self = false;

    #[inline(always)]
    fn from_hit(_: impl FnOnce() -> Option<Hit>) -> Self {
        true
    }
}

/// The best hit so far. For any hit, only whether there is one is kept.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Nearest {
    pub(super) t: f32,
    tag: Tag,
    u: f32,
    v: f32,
    first: u32,
    count: u16,
    lane: u16,
}

impl Nearest {
    #[inline(always)]
    pub(super) fn within(tmax: f32) -> Self {
        Self { t: tmax, tag: Tag::NONE, ..Self::zeroed() }
    }

    #[inline(always)]
    fn new(Crossing { t, u, v }: Crossing<f32>, tag: Tag, leaf: Leaf, lane: usize) -> Self {
        Self { t, tag, u, v, first: leaf.first as u32, count: leaf.count as u16, lane: lane as u16 }
    }

    #[inline(always)]
    pub(super) fn is_found(&self) -> bool {
        self.tag != Tag::NONE
    }

    #[inline(always)]
    pub(super) fn answer<A: Answer>(&self, triangles: &Triangles<'_, f32>) -> A {
        if A::ANY {
            return select_unpredictable(self.is_found(), A::from_hit(|| None), A::MISS);
        }
        if !self.is_found() {
            return A::MISS;
        }
        A::from_hit(
            #[inline(always)]
            || {
                let leaf = Leaf { first: self.first as usize, count: self.count.into() };
                let (_, corners) = triangles.get(leaf, self.lane.into())?;
                Some(Hit::new(self.tag.triangle(), &corners, Crossing { t: self.t, u: self.u, v: self.v }))
            },
        )
    }

    #[inline(always)]
    fn is_beaten_by(&self, t: f32, tag: Tag) -> bool {
        (t < self.t) | ((t == self.t) & (tag < self.tag))
    }

    /// Takes in the hits of one leaf. With `EAGER` it does all the work whether or not the ray passes through a
    /// triangle: for rays in flight, where a wrong guess at that branch costs more than the work.
    #[inline(always)]
    pub(super) fn test_leaf<I: Simd, A: Answer, const EAGER: bool>(
        &mut self,
        simd: I,
        triangles: &Triangles<'_, f32>,
        leaf: Leaf,
        shear: &Shear,
        tmin: f32,
    ) -> Option<()> {
        let aim = shear.aim.splat::<I, f32x8<I>>(simd);
        let sighting = aim.sight(load(simd, triangles, leaf, shear.axes)?);
        let inside = !sighting.outside().to_bitmask() as u32 & ((1 << leaf.count) - 1);
        if !EAGER && inside == 0 {
            return Some(());
        }
        let trusted = sighting.trusted().to_bitmask() as u32;
        let Crossing { t, u, v } = sighting.crossing(aim.speed);
        let mut hits = inside & trusted & (t.simd_ge(tmin) & t.simd_le(self.t)).to_bitmask() as u32;
        if A::ANY {
            self.tag = select_unpredictable(hits != 0, Tag::whole(0), self.tag);
        } else if EAGER || hits != 0 {
            loop {
                let lane = hits.trailing_zeros() as usize % MAX_LEAF;
                let crossing = Crossing { t: t[lane], u: u[lane], v: v[lane] };
                let offer = Self::new(crossing, triangles.tag(leaf, lane)?, leaf, lane);
                let wins = (hits != 0) & self.is_beaten_by(offer.t, offer.tag);
                if EAGER {
                    *select_unpredictable(wins, &mut *self, &mut Self::zeroed()) = offer;
                } else if wins {
                    *self = offer;
                }
                hits &= hits.wrapping_sub(1);
                if hits == 0 {
                    break;
                }
            }
        }
        if inside & !trusted != 0 {
            *self = self.test_lanes(triangles, leaf, inside & !trusted, *shear, tmin);
        }
        Some(())
    }

    #[cold]
    fn test_lanes(
        mut self,
        triangles: &Triangles<'_, f32>,
        leaf: Leaf,
        lanes: u32,
        shear: Shear,
        tmin: f32,
    ) -> Self {
        for lane in set_bits(lanes) {
            if let Some((tag, corners)) = triangles.get(leaf, lane)
                && let Some(crossing) = shear.cross(&corners)
                && crossing.t >= tmin
                && self.is_beaten_by(crossing.t, tag)
            {
                self = Self::new(crossing, tag, leaf, lane);
            }
        }
        self
    }
}

/// The positions of the bits that are set, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// A leaf's triangles, one a lane, along `axes`. Lanes past its end hold anything.
#[inline(always)]
pub(crate) fn load<I: Simd>(
    simd: I,
    triangles: &Triangles<'_, f32>,
    leaf: Leaf,
    axes: [Axis; 3],
) -> Option<Corners<f32x8<I>>> {
    let gathered;
    let (rows, stride): (&[f32], usize) = match triangles {
        Triangles::Packed(words) => {
            (bytemuck::must_cast_slice(packed_rows(words, leaf)?), leaf.count.min(MAX_LEAF))
        }
        Triangles::Indexed(tags, mesh) => {
            gathered = gather(simd, tags, mesh, leaf)?;
            (gathered.as_flattened(), MAX_LEAF)
        }
    };
    let mut corners = [[f32x8::splat(simd, 0.0); 3]; 3];
    for (along, axis) in axes.into_iter().enumerate() {
        for (at, corner) in corners.iter_mut().enumerate() {
            let start = (3 * axis as usize + at) * stride;
            corner[along] = f32x8::from_slice(simd, rows.get(start..start + MAX_LEAF)?);
        }
    }
    Some(corners)
}

/// The rows that a packed leaf would have, from the caller's mesh.
#[inline(always)]
fn gather<I: Simd>(simd: I, tags: &[Tag], mesh: &Mesh<'_>, leaf: Leaf) -> Option<[[f32; MAX_LEAF]; 9]> {
    let mut indices = [[0; 3]; MAX_LEAF];
    for (lane, indices) in indices.iter_mut().enumerate() {
        // Lanes past the end repeat the last triangle, so that there is no branch on the count.
        *indices = mesh.vertex_indices(tag_at(tags, leaf.first + lane.min(leaf.count - 1))?.triangle())?;
    }
    let mut rows = [[0.0; MAX_LEAF]; 9];
    for at in 0..3 {
        let mut points = [f32x4::splat(simd, 0.0); MAX_LEAF];
        for (point, indices) in points.iter_mut().zip(&indices) {
            let start = indices[at] as usize * mesh.vertex_stride;
            *point = match mesh.coordinates.get(start..start + 4) {
                Some(padded) => f32x4::from_slice(simd, padded),
                None => {
                    core::hint::cold_path();
                    let &[x, y, z] = mesh.vertex(indices[at])?;
                    f32x4::load_array(simd, [x, y, z, 0.0])
                }
            };
        }
        let [a, b, c, d, e, f, g, h] = points;
        let [x, y, z, _] = crate::quads::columns([a.combine(e), b.combine(f), c.combine(g), d.combine(h)]);
        (rows[at], rows[3 + at], rows[6 + at]) = (x.to_array(), y.to_array(), z.to_array());
    }
    Some(rows)
}
