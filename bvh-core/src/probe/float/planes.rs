//! The inside of some planes against a node, as in frustum culling.

use fearless_simd::{f32x4, i32x4, prelude::*};
use glam::Vec3;

use super::slab::widen;
use crate::{
    math::{
        Plane,
        float::{Placement, Triple, Triple64, power_of_two, triple},
    },
    node::{Grid, Node, UNBOUNDED},
    probe::{Key, Lanes},
    simd::baseline,
};

/// The rounding of a height, as a fraction of the magnitudes of its terms.
const ROUNDING: f32 = power_of_two(-21);

/// The key of a child that is inside all of `planes`, if there is one.
#[inline]
pub(crate) fn inside_all(planes: &[Plane]) -> Option<Key> {
    (planes.len() <= 32).then(|| ((1_u64 << planes.len()) - 1) as Key)
}

/// Narrows `mask` to the children that are not wholly outside a plane. Bit `i` of a key says that the child is wholly
/// inside plane `i`, which is then not tested again below it: plane masking.
pub(crate) fn cull(
    planes: &[Plane],
    placement: Option<&Placement>,
    grid: &Grid,
    node: &Node,
    Lanes { mut mask, keys: [key, ..] }: Lanes,
) -> Lanes {
    let simd = baseline();
    // The minimum and the negated maximum along each axis.
    let Triple(sides) = triple!(axis => {
        let (cell, base) = (power_of_two(grid.exponent[axis]), grid.base[axis] as f32);
        [(0, base), (1, -base)].map(|(half, base)| {
            let codes = widen(simd, &node.rows[axis][half]);
            codes.simd_le(f32::from(UNBOUNDED)).select(f32x4::splat(simd, f32::MIN), (codes + base) * cell)
        })
    });
    let mut keys = i32x4::splat(simd, key);
    for (at, plane) in planes.iter().enumerate() {
        let bit: Key = if at < 32 { 1 << at } else { 0 };
        if key & bit != 0 {
            continue;
        }
        let (normal, offset, slack) = match placement {
            None => (plane.normal, plane.offset, 0.0),
            Some(placement) => (
                placement.linear.transpose() * plane.normal,
                (Triple64::new(plane.normal).dot(Triple64::new(placement.translation))
                    + f64::from(plane.offset)) as f32,
                plane.normal.abs().dot(placement.slack(0.0)),
            ),
        };
        // The least height over the box, and the greatest one negated; each is lowered by its own rounding.
        let [min, negated_max] = [1.0_f32, -1.0].map(|sign| {
            let facing: Vec3 = normal * sign;
            let Triple([x, y, z]) =
                triple!(axis => sides[axis][usize::from(facing[axis] < 0.0)] * facing[axis].abs());
            let error = (x.abs() + y.abs() + z.abs() + offset.abs()) * ROUNDING + (slack + f32::MIN_POSITIVE);
            x + y + z + offset * sign - error
        });
        mask &= !negated_max.simd_gt(0.0).to_bitmask() as u32;
        keys = min.simd_ge(0.0).select(keys | bit, keys);
        if mask == 0 {
            break;
        }
    }
    Lanes { mask, keys: keys.to_array() }
}
