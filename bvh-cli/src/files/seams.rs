//! The gaps that rounding has left between a model's instances.
//!
//! The library closes those between instances. Where instances are copied into one mesh, their rims are welded here.

use std::hash::BuildHasher;

use glam::DVec3;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Bounds, Instance, Model, TriangleMesh};

/// Edges meet within this many units in the last place of an `f32`, as in the library...
const ULPS: f64 = 8.0;
/// ...but not across more than this share of an instance's size.
const MAX_SHARE: f64 = 1.0 / 16.0;
/// Translations count as rounded to `f32` only if this many distinct ones fill its mantissa, as few do by chance.
const MIN_FULL_PRECISION_VALUES: usize = 8;

/// The widest gap between edges that were meant to meet, and were rounded to `f32` at this distance from zero.
fn gap_at(distance: f64) -> f64 {
    ULPS * f64::from((distance as f32).next_up() - distance as f32)
}

fn bits(point: DVec3) -> [u64; 3] {
    (point + 0.0).to_array().map(f64::to_bits)
}

/// The widest gap that the exporter can have left by rounding the instances' translations to `f32`; zero if they do not
/// look rounded. Moving the origin does not narrow such a gap.
pub(super) fn written_gap(instances: &[Instance]) -> f64 {
    let places = instances.iter().flat_map(|instance| instance.transform.translation.to_array());
    // JSON has either the exact value or the shortest decimal for it.
    let is_float =
        |value: f64| f64::from(value as f32) == value || (value as f32).to_string().parse() == Ok(value);
    let farthest = places.clone().map(f64::abs).fold(0.0, f64::max);
    let is_full = |value: &f64| {
        value.abs() > farthest / 4.0
            && (value * 4.0).fract() != 0.0
            && !(*value as f32).to_bits().is_multiple_of(16)
    };
    let mut full: Vec<u64> = places.clone().filter(is_full).map(f64::to_bits).collect();
    full.sort_unstable();
    full.dedup();
    if full.len() >= MIN_FULL_PRECISION_VALUES && places.clone().all(is_float) {
        gap_at(farthest)
    } else {
        0.0
    }
}

/// The boundary vertices: those on edges that only one triangle has. Vertices at the same position count as one.
fn rim(mesh: &TriangleMesh<DVec3>) -> Vec<usize> {
    let point = |vertex: usize| bits(mesh.vertices[vertex]);
    let hashes: Vec<u64> =
        (0..mesh.vertices.len()).map(|vertex| FxBuildHasher.hash_one(point(vertex))).collect();
    // XOR of the hashes of each vertex's neighbours. An edge that two triangles share adds its hash twice, and cancels.
    let mut neighbours = vec![0; hashes.len()];
    for &[a, b, c] in &mesh.triangles {
        for [own, next, last] in
            [[a, b, c], [b, c, a], [c, a, b]].map(|corners| corners.map(|at| at as usize))
        {
            neighbours[own] ^= hashes[next] ^ hashes[last];
        }
    }
    let mut by_point = FxHashMap::<_, u64>::default();
    for vertex in (0..hashes.len()).filter(|&vertex| neighbours[vertex] != 0) {
        *by_point.entry(point(vertex)).or_default() ^= neighbours[vertex];
    }
    let is_on_rim = |vertex: &usize| by_point.get(&point(*vertex)).is_some_and(|&left| left != 0);
    (0..hashes.len()).filter(is_on_rim).collect()
}

impl Model {
    /// Moves each vertex on the rim of an instance onto that of an earlier one, if only rounding has parted them. `vertices`
    /// are those of `instances`, copied into place.
    pub(super) fn weld_rims(&self, instances: &[Instance], vertices: &mut [DVec3]) {
        let (mut rims, mut rest, mut parts) = (vec![None; self.meshes.len()], vertices, Vec::new());
        for instance in instances {
            let mesh = &self.meshes[instance.mesh];
            let own = rest.split_off_mut(..mesh.vertices.len()).unwrap_or_default();
            if !rims[instance.mesh].get_or_insert_with(|| rim(mesh)).is_empty() {
                let bounds = Bounds::around(own.iter().copied());
                let gap =
                    gap_at(bounds.max_abs().max(bounds.size())).max(self.gap).min(bounds.size() * MAX_SHARE);
                parts.push((instance.mesh, own, gap));
            }
        }
        // One weld distance serves all. The upper quartile suits far instances, and ignores outliers such as a sky.
        let mut gaps: Vec<f64> = parts.iter().map(|part| part.2).collect();
        gaps.sort_by(f64::total_cmp);
        let Some(&gap) = gaps.get(gaps.len() * 3 / 4).filter(|&&gap| gap > 0.0) else { return };
        // A spatial hash whose cells are so much wider than the gap that most points need to search only their own.
        let cell = |point: DVec3| (point / (16.0 * gap) + 0.37).to_array().map(|x| x.floor() as i64);
        let mut known = FxHashMap::<[i64; 3], Vec<DVec3>>::default();
        for (mesh, own, _) in parts {
            let rim = rims[mesh].as_deref().unwrap_or_default();
            for &vertex in rim {
                let (point, [low, high]) = (own[vertex], [-gap, gap].map(|step| cell(own[vertex] + step)));
                let cells = (low[0]..=high[0]).flat_map(|x| {
                    (low[1]..=high[1]).flat_map(move |y| (low[2]..=high[2]).map(move |z| [x, y, z]))
                });
                own[vertex] = cells
                    .filter_map(|cell| known.get(&cell))
                    .flatten()
                    .copied()
                    .find(|other| other.distance(point) <= gap)
                    .unwrap_or(point);
            }
            for point in rim.iter().map(|&vertex| own[vertex]) {
                let near = known.entry(cell(point)).or_default();
                if near.iter().all(|other| other.distance(point) > gap) {
                    near.push(point);
                }
            }
        }
    }
}
