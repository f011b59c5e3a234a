//! Polygons, gathered while a file is read and cut into triangles once all vertices are known.

use anyhow::Result;
use earcut::Earcut;
use glam::DVec3;

use super::{Model, Skipped, TriangleMesh, limits};

/// Vertices and the polygons over them.
#[derive(Default)]
pub(super) struct Polygons {
    pub vertices: Vec<DVec3>,
    pub skipped: Skipped,
    /// Each polygon as a fan around its first corner.
    triangles: Vec<[u32; 3]>,
    /// The first triangle and the triangle count of each fan that has several.
    fans: Vec<(u32, u32)>,
}

impl Polygons {
    /// Adds a face. The reader must have checked its indices by the time it calls [`Self::finish`].
    pub fn push(&mut self, corners: &[u32]) -> Result<()> {
        match *corners {
            [] => self.skipped.empty_faces += 1,
            [_] => self.skipped.points += 1,
            [_, _] => self.skipped.lines += 1,
            [a, b, c] => self.triangles.push([a, b, c]),
            [first, ref rest @ ..] => {
                self.fans.push((self.triangles.len() as u32, rest.len() as u32 - 1));
                self.triangles.extend(rest.windows(2).map(|edge| [first, edge[0], edge[1]]));
            }
        }
        limits::TRIANGLES.check(self.triangles.len() as u64).map(drop)
    }

    /// The mesh, with n − 2 triangles for each polygon of n corners, wound as the polygon is.
    pub fn finish(self) -> Result<Model> {
        let Self { vertices, mut skipped, mut triangles, fans } = self;
        limits::VERTICES.check(vertices.len() as u64)?;
        let at = |index: u32| vertices[index as usize];
        let mut earcut = Earcut::new();
        for (first, count) in fans {
            let fan = &mut triangles[first as usize..][..count as usize];
            let normal: DVec3 = fan.iter().map(|&triangle| area_vector(triangle.map(at))).sum();
            // A fan covers its polygon exactly unless one of its triangles folds back.
            if fan.iter().any(|&triangle| area_vector(triangle.map(at)).dot(normal) < 0.0) {
                recut(fan, normal, at, &mut earcut)?;
            }
        }
        if triangles.is_empty() {
            skipped.points = skipped.points.max(vertices.len() as u64);
        }
        Ok(Model { skipped, ..TriangleMesh { vertices, triangles }.into() })
    }
}

fn area_vector([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

/// Replaces the fan of a concave polygon with as many triangles that stay inside it.
fn recut(
    fan: &mut [[u32; 3]],
    normal: DVec3,
    at: impl Fn(u32) -> DVec3,
    earcut: &mut Earcut<f64>,
) -> Result<()> {
    let corners: Vec<u32> =
        fan[0][..2].iter().copied().chain(fan.iter().map(|triangle| triangle[2])).collect();
    let count = limits::CONCAVE_CORNERS.check(corners.len() as u64)?;
    let axis = normal.abs().max_position();
    let outline = corners.iter().map(|&corner| [at(corner)[(axis + 1) % 3], at(corner)[(axis + 2) % 3]]);
    let mut ears: Vec<u32> = Vec::new();
    earcut.earcut(outline, &[], &mut ears);

    let mut used = vec![false; count];
    let mut cut = Vec::with_capacity(fan.len());
    for &ear in ears.as_chunks::<3>().0 {
        ear.iter().for_each(|&corner| used[corner as usize] = true);
        let [a, b, c] = ear.map(|corner| corners[corner as usize]);
        cut.push(if area_vector([a, b, c].map(&at)).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] });
    }
    // Earcut drops corners that lie in line. Slivers join them again, so that neighbours leave no crack.
    let Some(start) = used.iter().position(|&used| used) else { return Ok(()) };
    let mut anchor = start;
    for corner in (start..start + count).map(|corner| corner % count) {
        if used[corner] {
            anchor = corner;
        } else {
            cut.push([corners[anchor], corners[corner], corners[(corner + 1) % count]]);
        }
    }
    cut.resize(fan.len(), [corners[0]; 3]);
    fan.copy_from_slice(&cut);
    Ok(())
}
