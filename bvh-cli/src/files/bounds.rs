//! Boxes in double precision, and the exact one around a model.

use glam::{DAffine3, DVec3};

use super::Model;

/// A closed box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The minimum corner.
    pub min: DVec3,
    /// The maximum corner.
    pub max: DVec3,
}

impl Bounds {
    /// The box around no point.
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    /// The smallest box that holds all of `points`.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, point| all.union(&Self { min: point, max: point }))
    }

    /// The smallest box that holds both.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether the two overlap or touch.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.min.max(other.min).cmple(self.max.min(other.max)).bitmask() == 0b111
    }

    /// The longest side.
    pub fn size(&self) -> f64 {
        (self.max - self.min).max_element()
    }

    /// The greatest magnitude of a coordinate.
    pub fn max_abs(&self) -> f64 {
        self.min.abs().max(self.max.abs()).max_element()
    }

    /// The eight corners. Bit `n` of a corner's position says which end of axis `n` it is at.
    pub fn corners(&self) -> [DVec3; 8] {
        std::array::from_fn(|n| DVec3::select([1, 2, 4].map(|bit| n & bit != 0).into(), self.max, self.min))
    }

    /// The box around this one once it is transformed. It holds each transformed point even after rounding.
    #[must_use]
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        let ends = |axis: usize| [self.min, self.max].map(|end| transform.matrix3.col(axis) * end[axis]);
        let [x, y, z] = [0, 1, 2].map(ends);
        let sum = |pick: fn(DVec3, DVec3) -> DVec3| {
            pick(x[0], x[1]) + pick(y[0], y[1]) + pick(z[0], z[1]) + transform.translation
        };
        Self { min: sum(DVec3::min), max: sum(DVec3::max) }
    }
}

impl Model {
    /// The smallest box around all triangles. Vertices that none uses do not count.
    pub fn bounds(&self) -> Bounds {
        let mut clouds: Vec<Cloud> =
            self.meshes.iter().map(|mesh| Cloud::new(mesh.used_vertices().collect())).collect();
        let mut bounds = Bounds::EMPTY;
        // A prime stride, so that a row of instances does not widen the box with every one.
        let count = self.instances.len() as u64;
        for instance in (0..count).map(|n| &self.instances[(n * 2_147_483_647 % count) as usize]) {
            clouds[instance.mesh].widen(&mut bounds, &instance.transform);
        }
        bounds
    }
}

/// A lazily built median-split tree over a mesh's vertices. Subtrees that cannot widen the bounds are skipped, so
/// that thousands of instances do not each transform every vertex.
struct Cloud {
    bounds: Bounds,
    points: Vec<DVec3>,
    halves: Vec<Cloud>,
    is_scanned: bool,
}

impl Cloud {
    fn new(points: Vec<DVec3>) -> Self {
        Self { bounds: Bounds::around(points.iter().copied()), points, halves: Vec::new(), is_scanned: false }
    }

    fn widen(&mut self, bounds: &mut Bounds, transform: &DAffine3) {
        const FEW: usize = 32;
        if bounds.union(&self.bounds.transformed(transform)) == *bounds {
            return;
        }
        if std::mem::replace(&mut self.is_scanned, true) && self.points.len() > FEW {
            let (mut low, axis) =
                (std::mem::take(&mut self.points), (self.bounds.max - self.bounds.min).max_position());
            let middle = low.len() / 2;
            low.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis]));
            self.halves = vec![Self::new(low[..middle].to_vec()), Self::new(low[middle..].to_vec())];
        }
        *bounds =
            bounds.union(&Bounds::around(self.points.iter().map(|&point| transform.transform_point3(point))));
        self.halves.iter_mut().for_each(|half| half.widen(bounds, transform));
    }
}
