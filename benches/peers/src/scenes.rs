//! The meshes that are compared on, and their rays.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bvh_cli::files;
use bvh_core::{Aabb, Mesh, Ray, Vec3};
use bvh_suite::{Camera, GeneratedMesh, MeshKind, RayKind, Stage, SurfacePoint};
use rivals::RayQuery;

use crate::options::{Options, parse_count};

const GENERATED: [&str; 7] =
    ["sphere:1k", "terrain:10k", "knot:100k", "soup:100k", "plain:100k", "room:250k", "terrain:1.2m"];

/// A mesh with a camera and a light.
pub struct Scene {
    pub name: String,
    pub mesh: rivals::Mesh,
    pub stage: Stage,
}

enum Source {
    Generated(String, GeneratedMesh),
    File(PathBuf),
}

/// The scenes that the options name, each loaded when its turn comes.
pub fn scenes(options: &Options) -> Result<impl Iterator<Item = Result<Scene>>> {
    let mut sources = Vec::new();
    for name in &options.scene {
        find(name, &mut sources).with_context(|| format!("scene {name}"))?;
    }
    Ok(sources.into_iter().map(|source| match source {
        Source::Generated(name, mesh) => Ok(Scene::generated(name, mesh)),
        Source::File(path) => Scene::load(&path, options),
    }))
}

fn find(name: &str, sources: &mut Vec<Source>) -> Result<()> {
    let (kind, size) = name.split_once(':').unwrap_or((name, "100k"));
    if name == "generated" {
        return GENERATED.iter().try_for_each(|name| find(name, sources));
    } else if let Some(kind) = MeshKind::named(kind) {
        sources.push(Source::Generated(name.into(), GeneratedMesh::new(kind, parse_count(size)?)));
    } else if std::fs::metadata(name)?.is_dir() {
        let before = sources.len();
        find_files(Path::new(name), sources)?;
        ensure!(sources.len() > before, "the folder holds no mesh file");
    } else {
        sources.push(Source::File(name.into()));
    }
    Ok(())
}

fn find_files(folder: &Path, sources: &mut Vec<Source>) -> Result<()> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let extension = path.extension().unwrap_or_default();
        if path.is_dir() {
            find_files(&path, sources)?;
        } else if files::EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            sources.push(Source::File(path));
        }
    }
    Ok(())
}

impl Scene {
    /// A generated mesh under the given name.
    pub fn generated(name: String, mesh: GeneratedMesh) -> Self {
        Self::new(name, mesh.vertices().collect(), mesh.triangles().collect(), mesh.stage())
    }

    fn load(path: &Path, options: &Options) -> Result<Self> {
        let files::TriangleMesh { vertices, triangles } = files::load_mesh(path)?;
        ensure!(!triangles.is_empty(), "{} has no triangles", path.display());
        // Exporters call every glTF file "scene", so there the folder is the name.
        let named = path.parent().filter(|_| path.file_stem().is_some_and(|stem| stem == "scene"));
        let name = named.unwrap_or(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut stage = Stage::framing(Aabb::around(vertices.iter().copied()));
        if let Some(camera) =
            options.camera.iter().find_map(|camera| camera.strip_prefix(&format!("{name}=")))
        {
            let numbers = camera.split(',').map(str::parse).collect::<Result<Vec<f32>, _>>().ok();
            let numbers = numbers.filter(|numbers| numbers.len() == 6).context("a camera is six numbers")?;
            stage.camera = Camera::new(Vec3::from_slice(&numbers), Vec3::from_slice(&numbers[3..]));
            // A light outside would reach nothing of an interior.
            stage.light = stage.camera.eye.lerp(stage.camera.target, 0.25) + Vec3::Y * stage.size() / 50.0;
        }
        Ok(Self::new(name, vertices, triangles, stage))
    }

    fn new(name: String, mut vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>, stage: Stage) -> Self {
        // Embree reads past the last vertex.
        vertices.reserve_exact(1);
        Self { name, mesh: rivals::Mesh { vertices, triangles }, stage }
    }

    /// The mesh as our library takes it.
    pub fn ours(&self) -> Result<Mesh<'_>> {
        Ok(Mesh::new(&self.mesh.vertices, &self.mesh.triangles)?)
    }

    /// Where the camera's rays hit the mesh.
    pub fn surface_points(&self, options: &Options) -> Result<Vec<SurfacePoint>> {
        let mesh = self.ours()?;
        let tree = bvh_core::MeshTree::from_mesh(&mesh, &Default::default())?;
        let view = tree.view(&mesh)?;
        let rays = self.stage.rays(RayKind::Camera, options.rays as usize, &[], options.seed);
        let point = |ray| view.closest_hit(&ray).map(|hit| SurfacePoint::new(&ray, hit.t, hit.normal()));
        let points: Vec<_> = rays.filter_map(point).collect();
        ensure!(!points.is_empty(), "the camera sees nothing of {}", self.name);
        Ok(points)
    }
}

/// One set of rays, as each side takes it.
pub struct RaySet {
    pub ours: Vec<Ray>,
    pub theirs: Vec<rivals::Ray>,
    pub query: RayQuery,
}

impl RaySet {
    /// The rays of one kind on a stage.
    pub fn new(stage: Stage, kind: RayKind, points: &[SurfacePoint], options: &Options) -> Self {
        let ours: Vec<Ray> = stage.rays(kind, options.rays as usize, points, options.seed).collect();
        let convert =
            |ray: &Ray| rivals::Ray { origin: ray.origin, direction: ray.direction, t_max: ray.tmax };
        let query = if kind.is_any_hit() { RayQuery::Any } else { RayQuery::Closest };
        Self { theirs: ours.iter().map(convert).collect(), ours, query }
    }
}
