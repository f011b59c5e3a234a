//! An `f32` ray against all the triangles of a leaf at once.

use fearless_simd::prelude::*;

use super::triangles::{Tag, Triangles, packed_rows};
use crate::{
    geometry::{Corners, Hit},
    kernel::{
        Crossing,
        triangle::{Aim, Shear},
    },
    node::{Leaf, MAX_LEAF},
};

/// The best hit so far.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    crossing: Crossing<f32>,
    tag: Tag,
    leaf: Leaf,
    lane: usize,
}

impl Nearest {
    const NONE: Tag = Tag(u32::MAX);

    #[inline(always)]
    pub(super) fn within(tmax: f32) -> Self {
        Self {
            crossing: Crossing { t: tmax, u: 0.0, v: 0.0 },
            tag: Self::NONE,
            leaf: Leaf { first: 0, count: 0 },
            lane: 0,
        }
    }

    #[inline(always)]
    pub(super) fn is_found(&self) -> bool {
        self.tag != Self::NONE
    }

    #[inline(always)]
    pub(super) fn t(&self) -> f32 {
        self.crossing.t
    }

    #[inline(always)]
    pub(super) fn hit(&self, triangles: &Triangles<'_, f32>) -> Option<Hit> {
        let (tag, corners) = triangles.get(self.leaf, self.lane)?;
        Some(Hit::new(tag.triangle(), &corners, self.crossing))
    }

    #[inline(always)]
    fn offer(&mut self, other: Self) {
        if other.t() < self.t() || (other.t() == self.t() && other.tag < self.tag) {
            *self = other;
        }
    }

    #[inline(always)]
    pub(super) fn test_leaf<I: Simd, V: SimdFloat<I, Element = f32>, const ANY: bool>(
        &mut self,
        simd: I,
        triangles: &Triangles<'_, f32>,
        leaf: Leaf,
        shear: &Shear,
        tmin: f32,
    ) -> Option<()> {
        let splat = |value: f32| V::splat(simd, value);
        let Aim { origin, slope, speed } = shear.aim;
        let aim = Aim {
            origin: [splat(origin[0]), splat(origin[1]), splat(origin[2])],
            slope: [splat(slope[0]), splat(slope[1])],
            speed: splat(speed),
        };
        let count = leaf.count.min(MAX_LEAF);
        for first_lane in (0..MAX_LEAF).step_by(V::LEN).take_while(|&lane| lane == 0 || lane < count) {
            let sighting = aim.sight(load::<I, V>(simd, triangles, leaf, first_lane, shear)?);
            let used = ((1_u64 << count) - 1) >> first_lane & ((1 << V::LEN) - 1);
            let inside = !sighting.outside().to_bitmask() & used;
            if inside == 0 {
                continue;
            }
            let trusted = sighting.trusted().to_bitmask();
            let Crossing { t, u, v } = sighting.crossing(aim.speed);
            let mut hits = inside & trusted & (t.simd_ge(tmin) & t.simd_le(self.t())).to_bitmask();
            while hits != 0 {
                let at = hits.trailing_zeros() as usize % V::LEN;
                let (crossing, lane) = (Crossing { t: t[at], u: u[at], v: v[at] }, first_lane + at);
                if ANY {
                    self.tag = Tag(0);
                    return Some(());
                }
                self.offer(Self { crossing, tag: triangles.tag(leaf, lane)?, leaf, lane });
                hits &= hits - 1;
            }
            if inside & !trusted != 0 {
                *self = self.test_lanes(triangles, leaf, (inside & !trusted) << first_lane, shear, tmin);
            }
        }
        Some(())
    }

    #[cold]
    fn test_lanes(
        mut self,
        triangles: &Triangles<'_, f32>,
        leaf: Leaf,
        lanes: u64,
        shear: &Shear,
        tmin: f32,
    ) -> Self {
        for lane in (0..leaf.count).filter(|lane| lanes >> lane & 1 == 1) {
            if let Some((tag, corners)) = triangles.get(leaf, lane)
                && let Some(crossing) = shear.cross(&corners).filter(|crossing| crossing.t >= tmin)
            {
                self.offer(Self { crossing, tag, leaf, lane });
            }
        }
        self
    }
}

/// A leaf's triangles from `first_lane` on, along the ray's axes. Lanes past its end hold anything.
#[inline(always)]
fn load<I: Simd, V: SimdFloat<I, Element = f32>>(
    simd: I,
    triangles: &Triangles<'_, f32>,
    leaf: Leaf,
    first_lane: usize,
    shear: &Shear,
) -> Option<Corners<V>> {
    let [x, y, z] = shear.axes;
    let mut gathered = [0.0; 10 * MAX_LEAF];
    let (rows, stride): (&[f32; 10 * MAX_LEAF], usize) = match triangles {
        Triangles::Packed(words) => {
            (bytemuck::must_cast_ref(packed_rows(words, leaf)?), leaf.count.min(MAX_LEAF))
        }
        Triangles::Indexed(..) => {
            for lane in first_lane..leaf.count.min(first_lane + V::LEN) {
                let corners = triangles.get(leaf, lane)?.1;
                for row in 0..9 {
                    gathered[row * MAX_LEAF + lane % MAX_LEAF] = corners[row % 3][row / 3];
                }
            }
            (&gathered, MAX_LEAF)
        }
    };
    let row = |row: usize| V::from_slice(simd, &rows[row * stride + first_lane..][..V::LEN]);
    let corner = |at: usize| [row(3 * x as usize + at), row(3 * y as usize + at), row(3 * z as usize + at)];
    Some([corner(0), corner(1), corner(2)])
}
