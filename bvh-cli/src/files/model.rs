//! What a mesh file holds, whatever its format.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::{limits, seams};

/// Indexed triangles. Every index is in range and every coordinate is a finite `f32` once rounded.
///
/// Files are read in double precision, so that coordinates round once, to whichever scalar is used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TriangleMesh<V = Vec3> {
    /// Positions.
    pub vertices: Vec<V>,
    /// Three indices into `vertices` for each triangle, in file order.
    pub triangles: Vec<[u32; 3]>,
}

impl<V: Copy> TriangleMesh<V> {
    /// An empty mesh with room for so many, or a refusal if memory is short.
    pub fn with_capacity(vertices: usize, triangles: usize) -> Result<Self> {
        let mut mesh = Self { vertices: Vec::new(), triangles: Vec::new() };
        let reserved =
            mesh.vertices.try_reserve_exact(vertices).and(mesh.triangles.try_reserve_exact(triangles));
        reserved.map(|()| mesh).context("the mesh does not fit in memory")
    }

    /// For each vertex, whether a triangle has it.
    fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.vertices.len()];
        self.triangles.as_flattened().iter().for_each(|&index| used[index as usize] = true);
        used
    }

    /// The vertices that triangles have.
    pub fn used_vertices(&self) -> impl Iterator<Item = V> {
        self.vertices.iter().zip(self.used()).filter(|pair| pair.1).map(|pair| *pair.0)
    }

    /// The corners of triangle number `triangle`.
    pub fn corners(&self, triangle: usize) -> [V; 3] {
        self.triangles[triangle].map(|index| self.vertices[index as usize])
    }

    /// The same triangles over converted vertices.
    pub fn map<W>(self, convert: impl FnMut(V) -> W) -> TriangleMesh<W> {
        TriangleMesh { vertices: self.vertices.into_iter().map(convert).collect(), triangles: self.triangles }
    }
}

impl TriangleMesh<DVec3> {
    /// The same triangles over vertices that are all distinct and all used.
    pub fn welded(&self) -> Self {
        Self::from_corners((0..self.triangles.len()).map(|triangle| self.corners(triangle)))
    }

    /// A mesh of these triangles in which equal corners share a vertex.
    pub fn from_corners(triangles: impl Iterator<Item = [DVec3; 3]>) -> Self {
        let mut vertices = Vec::new();
        let mut known = FxHashMap::default();
        let mut index_of = |corner: DVec3| {
            *known.entry(corner.to_array().map(f64::to_bits)).or_insert_with(|| {
                vertices.push(corner);
                vertices.len() as u32 - 1
            })
        };
        let triangles = triangles.map(|corners| corners.map(&mut index_of)).collect();
        Self { vertices, triangles }
    }

    /// Counts coordinates from `origin`. Unused vertices are put on a used one, where they widen no range.
    pub fn set_origin(&mut self, origin: DVec3) {
        let Some(&[first, ..]) = self.triangles.first() else { return };
        let (first_used, used) = (self.vertices[first as usize], self.used());
        for (vertex, is_used) in self.vertices.iter_mut().zip(used) {
            *vertex = if is_used { *vertex } else { first_used } - origin;
        }
    }

    /// Adds a transformed copy of `other`. Front faces stay front faces under a mirror.
    pub fn append(&mut self, other: &Self, transform: &DAffine3) -> Result<()> {
        let base = self.vertices.len();
        self.vertices.extend(other.vertices.iter().map(|&vertex| transform.transform_point3(vertex)));
        ensure!(
            self.vertices[base..].iter().all(|vertex| vertex.as_vec3().is_finite()),
            "a transform moves vertices beyond the range of f32"
        );
        let mirrored = transform.matrix3.determinant() < 0.0;
        self.triangles.extend(
            other.triangles.iter().map(|&[a, b, c]| {
                if mirrored { [a, c, b] } else { [a, b, c] }.map(|index| index + base as u32)
            }),
        );
        Ok(())
    }
}

/// One placement of a mesh in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// An index into [`Model::meshes`].
    pub mesh: usize,
    /// From the mesh's coordinates to the world's. It may be singular.
    pub transform: DAffine3,
}

/// What a file holds besides triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    /// Point primitives.
    pub points: u64,
    /// Line primitives.
    pub lines: u64,
    /// Faces with no corners.
    pub empty_faces: u64,
    /// Statements that are no part of the format.
    pub unknown: u64,
}

impl Skipped {
    /// The counts in words, unless all are zero.
    pub fn describe(&self) -> Option<String> {
        let parts: Vec<_> = [
            (self.points, "point"),
            (self.lines, "line"),
            (self.empty_faces, "empty face"),
            (self.unknown, "unknown statement"),
        ]
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
        .collect();
        (!parts.is_empty()).then(|| format!("skipped {}", parts.join(", ")))
    }
}

/// Meshes and their placements. Triangles are numbered through the instances, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// Each mesh once.
    pub meshes: Vec<TriangleMesh<DVec3>>,
    /// Where the meshes stand.
    pub instances: Vec<Instance>,
    /// What was passed over.
    pub skipped: Skipped,
    /// How many of the instances the file hides. They are kept, since collision meshes are often hidden.
    pub hidden: u64,
    /// The other files that the file names as holding its data.
    pub buffers: Vec<PathBuf>,
    /// The width of the gaps that rounding left between instances, before [`Self::set_origin`] brought them nearer.
    pub gap: f64,
}

impl From<TriangleMesh<DVec3>> for Model {
    fn from(mesh: TriangleMesh<DVec3>) -> Self {
        let instances = vec![Instance { mesh: 0, transform: DAffine3::IDENTITY }];
        Self { meshes: vec![mesh], instances, ..Self::default() }
    }
}

impl Model {
    /// The number of triangles, counting every instance.
    pub fn triangle_count(&self) -> u64 {
        self.total(&self.instances, |mesh| mesh.triangles.len())
    }

    /// The number of triangles, counting each mesh once.
    pub fn stored_triangles(&self) -> u64 {
        self.meshes.iter().map(|mesh| mesh.triangles.len() as u64).sum()
    }

    /// Counts the world's coordinates from `origin`, as [`TriangleMesh::set_origin`] does.
    pub fn set_origin(&mut self, origin: DVec3) {
        if origin != DVec3::ZERO {
            self.gap = self.gap.max(seams::written_gap(&self.instances));
        }
        let [of_meshes, of_instances] = match self.sole_mesh() {
            Some(_) => [origin, DVec3::ZERO],
            None => [DVec3::ZERO, origin],
        };
        self.meshes.iter_mut().for_each(|mesh| mesh.set_origin(of_meshes));
        self.instances.iter_mut().for_each(|instance| instance.transform.translation -= of_instances);
    }

    /// One mesh with every instance copied into place. Triangles keep their numbers.
    pub fn flatten(mut self) -> Result<TriangleMesh<DVec3>> {
        match self.sole_mesh() {
            Some(mesh) => Ok(self.meshes.swap_remove(mesh)),
            None => self.merged(&self.instances),
        }
    }

    /// [`Self::flatten`], borrowing where there is nothing to copy.
    pub fn flat(&self) -> Result<Cow<'_, TriangleMesh<DVec3>>> {
        match self.sole_mesh() {
            Some(mesh) => Ok(Cow::Borrowed(&self.meshes[mesh])),
            None => self.merged(&self.instances).map(Cow::Owned),
        }
    }

    /// One mesh with these instances copied into place, and welded where their rims meet.
    pub fn merged(&self, instances: &[Instance]) -> Result<TriangleMesh<DVec3>> {
        let triangles = limits::TRIANGLES.check(self.total(instances, |mesh| mesh.triangles.len()))?;
        let vertices = limits::VERTICES.check(self.total(instances, |mesh| mesh.vertices.len()))?;
        let mut flat = TriangleMesh::with_capacity(vertices, triangles)?;
        for instance in instances {
            flat.append(&self.meshes[instance.mesh], &instance.transform)?;
        }
        if instances.len() > 1 {
            self.weld_rims(instances, &mut flat.vertices);
        }
        Ok(flat)
    }

    fn sole_mesh(&self) -> Option<usize> {
        match self.instances[..] {
            [Instance { mesh, transform }] if transform == DAffine3::IDENTITY => Some(mesh),
            _ => None,
        }
    }

    fn total(&self, instances: &[Instance], count: impl Fn(&TriangleMesh<DVec3>) -> usize) -> u64 {
        instances.iter().map(|instance| count(&self.meshes[instance.mesh]) as u64).sum()
    }
}
