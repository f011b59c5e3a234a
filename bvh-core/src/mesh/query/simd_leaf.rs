//! An `f32` ray against all the triangles of a leaf at once.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x8, prelude::*};

use super::answer::Answer;
use crate::{
    invariant::{Checked, Invariant},
    math::{
        Corners, Crossing, Hit, Ray,
        float::{Axis, MissRecorder, Real, Shear, ShearedRay, Weights},
    },
    mesh::triangles::{PACKED_PADDING, Tag, Triangles, packed_rows, tag_at},
    node::{Leaf, Link, MAX_LEAF},
    simd::{baseline, each, lanes_where, set_bits, shuffle, spread},
};

/// A [`Shear`] along the ray's own axes: the origin and `tmin`; the two slopes, the speed, and the number of the longest
/// world axis.
pub(super) type ShearQuads = [[f32; 4]; 2];

/// [`Shear::new`] as [`ShearQuads`], from the two halves of a ray in each quad.
#[inline(always)]
pub(super) fn shear_quads<I: Simd, V: SimdFloat<I, Element = f32>>(origin: V, direction: V) -> [V; 2] {
    let (simd, [x, y, z]) = (origin.token(), each!(axis in [0, 1, 2] => spread(direction, axis)));
    let (y_leads, z_leads) = (y.abs().simd_gt(x.abs()), z.abs().simd_gt(x.abs().max(y.abs())));
    let lead = z_leads.select(z, y_leads.select(y, x));
    let [own_origin, own_direction] = each!(world in [origin, direction] => {
        z_leads.select(world, y_leads.select(shuffle(world, [2, 0, 1, 3]), shuffle(world, [1, 2, 0, 3])))
    });
    let [along_x, along_y, along_z] = each!(longest in [0, 1, 2] => V::splat(simd, f32::from_bits(longest)));
    let axes = z_leads.select(along_z, y_leads.select(along_y, along_x));
    let slopes = lanes_where::<I, V>(simd, [true, true, false, false]).select(own_direction / lead, lead);
    [own_origin, lanes_where::<I, V>(simd, [false, false, false, true]).select(axes, slopes)]
}

/// One ray for all the triangles of a leaf, and its axes.
#[inline(always)]
pub(super) fn splat_shear<I: Simd>(simd: I, quads: &ShearQuads) -> (ShearedRay<f32x8<I>>, [Axis; 3]) {
    let [x, y, z, slope_x, slope_y, direction_z] =
        each!(at in [0, 1, 2, 4, 5, 6] => f32x8::splat(simd, quads.as_flattened()[at]));
    (
        ShearedRay { origin: [x, y, z], slope: [slope_x, slope_y], direction_z },
        Shear::AXES[quads[1][3].to_bits() as usize % 4],
    )
}

/// What some rays make of some triangles, one pair a lane.
pub(super) struct LaneHits<V> {
    pub(super) crossing: Crossing<V>,
    /// The lanes that hit within their limits.
    pub(super) hits: u32,
    /// The lanes that must be done again, more exactly.
    pub(super) doubtful: u32,
}

impl<V: Real> LaneHits<V> {
    /// `inside` has the lanes where a ray passes through a triangle.
    #[inline(always)]
    pub(super) fn new<I: Simd>(
        weights: &Weights<V>,
        inside: u32,
        direction_z: V,
        [tmin, tmax]: [V; 2],
    ) -> Self
    where
        V: SimdFloat<I, Element = f32>,
    {
        let crossing = weights.crossing(direction_z);
        let trusted = weights.trusted(crossing.t, tmin, direction_z).to_bitmask() as u32;
        let within = (crossing.t.simd_ge(tmin) & crossing.t.simd_le(tmax)).to_bitmask() as u32;
        Self { crossing, hits: inside & trusted & within, doubtful: inside & !trusted }
    }
}

/// The best hit so far.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct BestHit {
    pub(super) t: f32,
    tag: Tag,
    weights: [f32; 2],
    leaf: Link,
    lane: u32,
}

impl BestHit {
    #[inline(always)]
    pub(super) fn within(tmax: f32) -> Self {
        Self { t: tmax, tag: Tag::NONE, ..Self::zeroed() }
    }

    #[inline(always)]
    pub(super) fn is_found(&self) -> bool {
        self.tag != Tag::NONE
    }

    #[inline(always)]
    fn offer(
        &mut self,
        triangles: &Triangles<'_>,
        leaf: Leaf,
        lane: usize,
        Crossing { t, u, v }: Crossing<f32>,
    ) {
        if let Some(tag) = triangles.tag(leaf, lane)
            && (t < self.t || (t == self.t && tag < self.tag))
        {
            *self =
                Self { t, tag, weights: [u, v], leaf: Link::leaf(leaf.first, leaf.count), lane: lane as u32 };
        }
    }

    /// Offers the lanes of `leaf` that are in `hits`.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        triangles: &Triangles<'_>,
        leaf: Leaf,
        hits: u32,
        Crossing { t, u, v }: Crossing<&[f32; MAX_LEAF]>,
    ) {
        for lane in set_bits(hits).map(|lane| lane % MAX_LEAF) {
            self.offer(triangles, leaf, lane, Crossing { t: t[lane], u: u[lane], v: v[lane] });
        }
    }

    /// Tests the `doubtful` lanes of `leaf` one at a time, and offers their hits.
    #[cold]
    pub(super) fn retest(mut self, triangles: &Triangles<'_>, leaf: Leaf, doubtful: u32, ray: &Ray) -> Self {
        let shear = Shear::new(ray);
        for lane in set_bits(doubtful) {
            if let Some((_, corners)) = triangles.get(leaf, lane)
                && let Some(crossing) = shear.cross(&corners).filter(|crossing| crossing.t >= ray.tmin)
            {
                self.offer(triangles, leaf, lane, crossing);
            }
        }
        self
    }

    #[inline(always)]
    pub(super) fn answer<A: Answer>(&self, triangles: &Triangles<'_>) -> A {
        let Self { t, weights: [u, v], .. } = *self;
        match self.leaf.as_leaf().and_then(|leaf| triangles.get(leaf, self.lane as usize)) {
            Some((tag, corners)) => A::from_hit(Hit::new(tag.triangle(), &corners, Crossing { t, u, v })),
            None => A::MISS,
        }
    }
}

/// Shows `recorder` some `lanes` of `leaf`.
#[cold]
#[inline(never)]
pub(super) fn record_near_misses(
    triangles: &Triangles<'_>,
    leaf: Leaf,
    lanes: u32,
    ray: &Ray,
    recorder: &mut impl MissRecorder<f32>,
) {
    let line = Shear::new(ray);
    for (_, corners) in set_bits(lanes).filter_map(|lane| triangles.get(leaf, lane)) {
        recorder.record(&line, &corners, ray.tmin, ray.tmax);
    }
}

/// A leaf's triangles, one a lane, along three world `axes`. Lanes past its end hold anything.
#[inline(always)]
pub(crate) fn load<I: Simd>(
    simd: I,
    triangles: &Triangles<'_>,
    leaf: Leaf,
    axes: [Axis; 3],
) -> Checked<Corners<f32x8<I>>> {
    let gathered;
    let (rows, stride): (&[f32; PACKED_PADDING], usize) = match triangles {
        Triangles::Packed(words, _) => {
            (bytemuck::must_cast_ref(packed_rows(words, leaf).asserted()?), leaf.count.min(MAX_LEAF))
        }
        Triangles::Indexed(tags, mesh) => {
            let rows = mesh
                .cast()
                .gather(
                    simd,
                    leaf.count,
                    #[inline(always)]
                    |lane| tag_at(tags, leaf.first + lane),
                )
                .asserted()?
                .rows();
            gathered = each!(row in [0, 1, 2, 3, 4, 5, 6, 7, 8, 8] => rows[row].to_array());
            (bytemuck::must_cast_ref(&gathered), MAX_LEAF)
        }
    };
    let starts = each!(along in [0, 1, 2] => (3 * stride * axes[along] as usize).min(6 * MAX_LEAF));
    Some(each!(at in [0, 1, 2] => each!(along in [0, 1, 2] => {
        let start = starts[along] + at * stride;
        f32x8::from_slice(simd, rows.get(start..start + MAX_LEAF)?)
    })))
}

/// The lanes that `line` may come within `width` of. Not in line, where a caller that is not optimised would give each of its vectors a stack slot.
pub(super) fn lanes_within(line: &Shear, width: f32, triangles: &Triangles<'_>, leaf: Leaf) -> Checked<u32> {
    let simd = baseline();
    let projected =
        line.sheared.splat::<_, f32x8<_>>(simd).project_triangle(load(simd, triangles, leaf, line.axes)?);
    let outside = if width == 0.0 {
        projected.weights.outside()
    } else {
        projected.outside_by(f32x8::splat(simd, width))
    };
    Some(!outside.to_bitmask() as u32 & leaf.lanes())
}
