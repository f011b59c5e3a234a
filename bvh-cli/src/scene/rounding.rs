//! The precision that a source's triangles lose when they are rounded to a scalar.

use bvh_core::I16F16;
use bvh_core::image::ScalarKind;
use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{Coordinate, Source, show_point};
use crate::files::{Bounds, Instance, Model};
use crate::output;
use crate::report::Unit;

/// Rounding by more than this is worth a warning. It is half a centimetre, in metres.
pub(crate) const COARSE: f64 = 0.005;

/// The counts are estimates if instances share many triangles.
#[derive(Default)]
pub(super) struct Rounding {
    /// Triangles whose corners move by more than a sixteenth of their size.
    pub distorted: u64,
    /// Those, and small triangles that lie where queries are rounded coarsely.
    blurred: u64,
    /// The most that a position at one of them moves.
    blur: f64,
    /// Triangles two of whose corners become one.
    pub collapsed: u64,
    is_out_of_range: bool,
}

impl Rounding {
    pub fn of(model: &Model, scalar: ScalarKind) -> Self {
        match scalar {
            ScalarKind::Float => Self::to::<f32>(model),
            ScalarKind::Fixed => Self::to::<I16F16>(model),
        }
    }

    /// Samples the instances, so that the cost follows the stored triangles and not the instanced ones.
    fn to<S: Coordinate>(model: &Model) -> Self {
        let stride = model.triangle_count().div_ceil(model.stored_triangles().max(1 << 16)) as usize;
        let of_instance = |instance: &Instance| {
            let (mesh, transform) = (&model.meshes[instance.mesh], &instance.transform);
            let is_placed = *transform != DAffine3::IDENTITY;
            let at = |index: u32| {
                let vertex = mesh.vertices[index as usize];
                if is_placed { transform.transform_point3(vertex) } else { vertex }
            };
            let of_run = |run: &[[u32; 3]]| {
                let mut this = Self::default();
                for group in run.chunks(stride) {
                    let [a, b, c] = [at(group[0][0]), at(group[0][1]), at(group[0][2])];
                    // A triangle whose sides are all longer than `safe` cannot be distorted, blurred or collapsed.
                    let length = |vector: DVec3| vector.abs().element_sum();
                    let safe = 8192.0 * S::rounding_at(length(a));
                    if (length(a - b) < safe) | (length(b - c) < safe) | (length(c - a) < safe) {
                        this.count::<S>([a, b, c], group.len() as u64);
                    }
                }
                this
            };
            mesh.triangles.par_chunks(stride << 14).map(of_run).reduce(Self::default, Self::and)
        };
        let all = model.instances.par_iter().map(of_instance).reduce(Self::default, Self::and);
        // The build refuses such a scene, which is message enough.
        if all.is_out_of_range { Self::default() } else { all }
    }

    fn and(self, other: Self) -> Self {
        Self {
            distorted: self.distorted + other.distorted,
            blurred: self.blurred + other.blurred,
            blur: self.blur.max(other.blur),
            collapsed: self.collapsed + other.collapsed,
            is_out_of_range: self.is_out_of_range || other.is_out_of_range,
        }
    }

    fn count<S: Coordinate>(&mut self, corners @ [a, b, c]: [DVec3; 3], weight: u64) {
        let ([d, e, f], bounds) = (corners.map(S::rounded), Bounds::around(corners));
        let moved = (a - d).abs().max((b - e).abs()).max((c - f).abs()).max_element();
        let (size, blur) = (bounds.size(), S::rounding_at(bounds.max_abs()));
        self.is_out_of_range |= bounds.max_abs() > S::LIMIT.to_f64() + 1.0;
        let is_distorted = moved > size / 16.0;
        self.collapsed += weight * u64::from((d == e || e == f || f == d) && a != b && b != c && c != a);
        if size > 0.0 && (is_distorted || blur > COARSE.max(size / 1024.0)) {
            self.distorted += weight * u64::from(is_distorted);
            self.blurred += weight;
            self.blur = self.blur.max(blur);
        }
    }

    /// Whether all that is lost are a few specks, such as exporters leave in most meshes.
    pub fn is_negligible(&self, triangles: u64) -> bool {
        self.blur < 1e-4 && self.blurred <= triangles / 20
    }

    pub fn warn(&self, source: &Source, scalar: ScalarKind) {
        let cure = match scalar {
            ScalarKind::Float => "they are too small for their distance from it",
            ScalarKind::Fixed => "scale the scene up, or use f32",
        };
        if self.blurred > 0 {
            output::tell(format_args!(
                "{}: {scalar} loses detail of {} triangle(s), rounding by up to {} about the origin {}; {cure}",
                source.name,
                Unit::Count.format(self.blurred as f64),
                Unit::Number.format(self.blur),
                show_point(source.origin)
            ));
        }
    }
}

/// The most that rounding moves a coordinate of a model whose meshes are not transformed.
pub(super) fn largest_rounding(model: &Model, scalar: ScalarKind) -> f64 {
    let rounded = if scalar == ScalarKind::Fixed { I16F16::rounded } else { f32::rounded };
    let vertices = model.meshes.iter().flat_map(|mesh| mesh.used_vertices());
    vertices.fold(DVec3::ZERO, |max, vertex| max.max((vertex - rounded(vertex)).abs())).max_element()
}
