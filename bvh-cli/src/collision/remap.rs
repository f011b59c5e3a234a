//! From a table's coordinates to the broad phase's.
//!
//! Whether boxes overlap depends only on the order of their faces along each axis. So where a scalar cannot span a
//! table, as with survey coordinates or sites far apart, the stretches of an axis that hold no face are left out. The
//! order is never reversed, so no pair is missed. The [`NarrowPhase`] tells apart faces that round to one value.
//!
//! [`NarrowPhase`]: super::exact::Referee

use bvh_core::image::ScalarKind;
use bvh_core::{Aabb, I16F16};
use glam::DVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Script;
use crate::files::Bounds;
use crate::scene::Coordinate;

/// An order-preserving map of each axis. The default is the identity.
#[derive(Default)]
pub(super) struct Remap {
    axes: [Option<Axis>; 3],
    /// Whether different faces may get the same coordinate.
    pub merges_faces: bool,
}

/// An axis divided into cells. The cells that hold a box face are packed side by side around zero.
struct Axis {
    /// A power of two, so that moving by cells rounds nothing.
    cell: f64,
    /// Where each cell starts, by [`Self::key`].
    starts: FxHashMap<u64, f64>,
    /// Less than 1 if the cells are too many for the scalar's range even so.
    scale: f64,
}

impl Remap {
    /// The map for the boxes of `script`.
    pub fn new(script: &Script) -> Self {
        match script.scalar {
            ScalarKind::Float => Self::fitting::<f32>(script),
            ScalarKind::Fixed => Self::fitting::<I16F16>(script),
        }
    }

    fn fitting<S: Coordinate>(script: &Script) -> Self {
        const SAMPLES: usize = 1024;
        let boxes =
            || script.frames().flat_map(|frame| frame.boxes().map(|(_, bounds)| *bounds).collect::<Vec<_>>());
        let (count, whole) =
            boxes().fold((0, Bounds::EMPTY), |(count, all), one| (count + 1, all.union(&one)));
        if S::KIND == ScalarKind::Fixed && whole.max_abs() <= S::MAX.to_f64() {
            return Self::default();
        }
        let mut sizes: Vec<f64> = boxes().step_by(count / SAMPLES + 1).map(|bounds| bounds.size()).collect();
        sizes.retain(|&size| size > 1e-30);
        sizes.sort_by(f64::total_cmp);
        let typical = sizes.get(sizes.len() / 2).copied().unwrap_or(1.0);
        let axes = [0, 1, 2].map(|axis| {
            let reach = whole.max[axis].max(-whole.min[axis]);
            let is_too_coarse = S::KIND == ScalarKind::Float && S::rounding_at(reach) > typical / 256.0;
            let faces = boxes().flat_map(|bounds| [bounds.min[axis], bounds.max[axis]]);
            (reach > S::MAX.to_f64() || is_too_coarse).then(|| Axis::new(faces, typical, S::MAX.to_f64()))
        });
        let remap = Self { axes, merges_faces: false };
        let is_kept = |corner| S::rounded(remap.point(corner)) == remap.point(corner);
        // Moving a cell rounds in `f64`. That can merge two of the table's numbers, but never two Q16.16 values.
        let may_lose = S::KIND == ScalarKind::Float && remap.axes.iter().any(Option::is_some);
        Self {
            merges_faces: may_lose || !boxes().all(|bounds| is_kept(bounds.min) && is_kept(bounds.max)),
            ..remap
        }
    }

    /// The library's box for one of the frames that the map was made for.
    pub fn place<S: Coordinate>(&self, bounds: &Bounds) -> Aabb<S> {
        let [min, max] = [bounds.min, bounds.max].map(|corner| self.point(corner).to_array().map(S::nearest));
        Aabb::new(min, max)
    }

    fn point(&self, point: DVec3) -> DVec3 {
        [0, 1, 2].map(|n| self.axes[n].as_ref().map_or(point[n], |axis| axis.place(point[n]))).into()
    }
}

impl Axis {
    fn new(faces: impl Iterator<Item = f64>, typical_size: f64, range: f64) -> Self {
        let mut this = Self {
            cell: (16.0 * typical_size).log2().ceil().exp2(),
            starts: FxHashMap::default(),
            scale: 1.0,
        };
        let keys: FxHashSet<u64> = faces.map(|face| this.key(face)).collect();
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable_by(|&a, &b| f64::from_bits(a).total_cmp(&f64::from_bits(b)));
        let half = keys.len().div_ceil(2) as f64;
        this.starts =
            keys.into_iter().enumerate().map(|(n, key)| (key, (n as f64 - half) * this.cell)).collect();
        this.scale = (range / (half * this.cell)).log2().floor().min(0.0).exp2();
        this
    }

    /// The bits of the coordinate at which the face's cell starts in the table. Adding zero turns −0 into 0.
    fn key(&self, face: f64) -> u64 {
        ((face / self.cell).floor() * self.cell + 0.0).to_bits()
    }

    fn place(&self, face: f64) -> f64 {
        let key = self.key(face);
        (self.starts[&key] + (face - f64::from_bits(key))) * self.scale
    }
}
